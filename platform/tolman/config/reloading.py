"""Keeps a long-lived process, such as a notebook's, up to date with the user's edits."""

import importlib
import sys
from pathlib import Path

import psutil

from tolman.core.imports import file_hash, forget_bytecode, imported_by, is_built_in

_loaded: dict[Path, str] = {}


def reload_edited(module: str) -> None:
    """Reload the user's modules that this one imports, if they have been edited.

    Otherwise old code would run inline, and its results be stored under the new code's hash.
    """
    if is_built_in(module):
        return
    importlib.invalidate_caches()
    started, stale = psutil.Process().create_time(), False
    for name, path in imported_by(module)[0].items():
        if is_built_in(name):
            continue
        present = file_hash(path)
        edited = _loaded[path] != present if path in _loaded else path.stat().st_mtime > started
        _loaded[path] = present
        stale = stale or (edited and name in sys.modules)
        if edited:
            forget_bytecode(path)
        if stale and name in sys.modules:
            importlib.reload(sys.modules[name])
