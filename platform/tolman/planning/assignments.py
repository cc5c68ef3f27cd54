"""Finds what a session has changed in the user's modules, as by `helper.RATE = 0.5`.

Cells import those modules afresh, and would miss it. Run as a program, this module is the fresh
import with which the session is compared.
"""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import psutil

from tolman.core.imports import forget_bytecode, imported_by, is_users
from tolman.core.pickling import data_of, digest
from tolman.errors import InputError


def users_modules(modules: Iterable[str]) -> set[str]:
    """The user's modules that these are or import."""
    return {name for module in modules for name in imported_by(module)[0] if is_users(name)}


def assigned_in(modules: set[str], key: str) -> dict[tuple[str, str], Any]:
    """The variables of these modules and their classes that a fresh import would not give.

    Raises:
        InputError: A module cannot be imported, or an edit of its file may explain a difference.
    """
    started = psutil.Process().create_time()
    paths = {name: imported_by(name)[0][name] for name in modules}
    edited = {name for name, path in paths.items() if path.stat().st_mtime > started}
    for name in edited:
        forget_bytecode(paths[name])
    loaded = sorted(modules & sys.modules.keys())
    fresh, assigned = _fresh_digests(loaded, key) if loaded else {}, {}
    for owner, name, value in _variables(loaded):
        if owner in fresh and (known := fresh[owner].get(name)) != _digest(value):
            if known is not None and (module := owner.partition(":")[0]) in edited:
                raise InputError(
                    f"{key}: {owner.replace(':', '.').rstrip('.')}.{name} is not what "
                    f"{paths[module].name} gives, and that file has been edited in this session. "
                    f"Run importlib.reload({module}) or restart, so that it is clear which holds"
                )
            assigned[owner, name] = value
    return assigned


def _fresh_digests(modules: list[str], key: str) -> dict[str, dict[str, str]]:
    done = subprocess.run(
        [sys.executable, "-m", __name__, *modules],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise InputError(f"{key}: importing {', '.join(modules)} afresh failed.\n{done.stderr}")
    return dict(json.loads(done.stdout))


def _owners(modules: Iterable[str]) -> Iterator[tuple[str, Any]]:
    for name in modules:
        yield f"{name}:", (module := importlib.import_module(name))
        for title, value in vars(module).copy().items():
            if issubclass(type(value), type) and value.__module__ == name:
                yield f"{name}:{title}", value


def _variables(modules: Iterable[str]) -> Iterator[tuple[str, str, Any]]:
    for title, owner in _owners(modules):
        yield from ((title, name, value) for name, value in sorted(data_of(owner).items()))


def _digest(value: Any) -> str:
    try:
        return digest(value)
    except Exception:  # A lock or a client, say. Each process makes its own.
        return ""


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # A module may print.
        owners = list(_owners(sys.argv[1:]))
        json.dump({t: {n: _digest(v) for n, v in data_of(o).items()} for t, o in owners}, answer)
