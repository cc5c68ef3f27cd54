"""Writes the replay: its page, an index of the cells, and a file for each world.

A page that is opened from a folder may load scripts, but not read files. So each file of data is a
script that passes on one string: gzipped JSON, in base 64.
"""

import base64
import gzip
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tolman.analysis.joining import ENTRY, owners
from tolman.report.replay.links import is_sealed
from tolman.report.replay.worlds import cells_of, worlds_of
from tolman.report.scoreboard import agent_order, parts
from tolman.storage.files import compact_json, write_atomically
from tolman.storage.films import REPLAY_FOLDER, REPLAY_PAGE
from tolman.storage.folder import Study

_PAGE = Path(__file__).with_name("page")


def write_replay(studies: Sequence[Study], folder: Path) -> None:
    """Write the replay of one study, or of comparable ones. If any is sealed, there is none."""
    inside = folder / REPLAY_FOLDER
    cells: list[dict[str, Any]] = []
    if any(is_sealed(study.manifest) for study in studies):
        (folder / REPLAY_PAGE).unlink(missing_ok=True)
        (inside / "index.js").unlink(missing_ok=True)
    else:
        for study, own in owners(studies):
            files = {key: _write_world(world, inside) for key, world in worlds_of(study)}
            for cell in cells_of(study, files):
                if tuple(cell[column] for column in ENTRY) in own:
                    cells.append(cell)
        titles = {(p["experiment"], p["env"], v): t for s in studies for p, v, t in parts(s)}
        index = {
            "tests": [[*key, title] for key, title in titles.items()],
            "agents": agent_order(*studies),
            "cells": cells,
        }
        write_atomically(inside / "index.js", _script(index))
        for path in _PAGE.iterdir():
            place = folder if path.name == REPLAY_PAGE else inside
            write_atomically(place / path.name, path.read_bytes(), sync=False)
    wanted = {cell["file"] for cell in cells}
    for path in inside.glob("world-*.js"):
        if path.name not in wanted:
            path.unlink()


def _write_world(world: dict[str, Any], folder: Path) -> str:
    """Its name is its hash, so no user's text becomes a path, and no browser keeps an old one."""
    script = _script(world)
    name = f"world-{hashlib.sha256(script).hexdigest()[:12]}.js"
    write_atomically(folder / name, script, sync=False)
    return name


def _script(content: object) -> bytes:
    packed = gzip.compress(compact_json(content).encode(), compresslevel=4, mtime=0)
    return b'document.currentScript.packed = "%s";\n' % base64.b64encode(packed)
