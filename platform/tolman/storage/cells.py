"""Finished cells on disk, shared between studies: one JSON file each, named by the cell's hash.

A stretch of pre-training also has a checkpoint, in a folder that can be deleted by itself. So
has each class that was passed to `tolman.run`, for `study.agent`.
"""

import hashlib
import json
import pickle
from pathlib import Path

from pydantic import TypeAdapter

from tolman.core.cell import Cell, Outcome
from tolman.core.snapshot import Snapshot
from tolman.errors import InputError
from tolman.storage.files import write_atomically

FORMAT = 1
_OUTCOME = TypeAdapter(Outcome)

SYNC_SECONDS = 0.05
"""A quicker cell is not flushed to the disk. If a power cut damages it, it is run again."""


def read_cell(path: Path) -> Outcome | None:
    """None if the file is damaged."""
    try:
        stored = json.loads(path.read_bytes())
        if (found := stored["format"]) <= FORMAT:
            return _OUTCOME.validate_python(stored["outcome"])
    except (ValueError, KeyError, TypeError):
        return None
    raise InputError(
        f"the stored cell {path} has format {found}, and this Tolman reads up to {FORMAT}. "
        "Upgrade Tolman, or choose another output_dir"
    )


class Store:
    def __init__(self, output_dir: Path) -> None:
        self.root, self.checkpoints = output_dir / "cells", output_dir / "checkpoints"
        self.classes = output_dir / "classes"
        self.damaged: set[Path] = set()

    def get(self, cell: Cell) -> Outcome | None:
        """The stored outcome. A damaged file counts as none, so its cell is run again."""
        if not (path := self._path(cell)).exists():
            return None
        if (outcome := read_cell(path)) is None or outcome.failed:
            self.damaged.add(path)
            return None
        return outcome

    def put(self, cell: Cell, outcome: Outcome) -> None:
        """Store a result. Failures are not stored, so their cells run again next time."""
        fields = dict(vars(outcome))
        assert not fields.pop("published"), "a later study would take it for its own"
        if not outcome.failed:
            if checkpoint := fields.pop("checkpoint"):
                _write_checked(self.checkpoints / cell.key, checkpoint)
            stored = {"format": FORMAT, "cell": cell.description, "outcome": fields}
            text = json.dumps(stored, default=vars)
            write_atomically(self._path(cell), text, sync=outcome.seconds > SYNC_SECONDS)

    def checkpoint(self, stretch: Cell) -> bytes | None:
        """The pickled agent after this stretch. A damaged file counts as none."""
        return self._read_checked(self.checkpoints / stretch.key)

    def put_snapshot(self, snapshot: Snapshot) -> None:
        _write_checked(self.classes / snapshot.digest, pickle.dumps(snapshot))

    def snapshot(self, digest: str) -> Snapshot | None:
        """The class with this digest. A damaged file counts as none."""
        content = self._read_checked(self.classes / digest)
        return pickle.loads(content) if content else None

    def _read_checked(self, path: Path) -> bytes | None:
        if not path.exists():
            return None
        with path.open("rb") as file:
            checksum, content = file.read(hashlib.sha256().digest_size), file.read()
        if checksum != _checksum(path, content):
            self.damaged.add(path)
            return None
        return content

    def _path(self, cell: Cell) -> Path:
        return self.root / cell.key[:2] / f"{cell.key}.json"


def _write_checked(path: Path, content: bytes) -> None:
    write_atomically(path, _checksum(path, content) + content)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()
