"""Reading users' files, and writing so that a file cut short never takes another's place."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tolman.errors import InputError


def read_text(path: Path) -> str:
    """However it was saved."""
    from tolman_envs import text_files  # Its package loads Gymnasium.

    try:
        return text_files.read_text(path)
    except ValueError as error:
        raise InputError(str(error)) from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not JSON: {error.msg}") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomically(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def remove_partial(folder: Path) -> None:
    """Clear away what a killed process was writing. The caller must hold the folder's lock."""
    for path in folder.rglob(".*.partial"):
        path.unlink()
