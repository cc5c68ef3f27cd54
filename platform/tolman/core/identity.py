"""Identifies the code and the files that decide a cell's result.

Built-in code that is as released goes by its declared version. All other code goes by its syntax
tree, so comments, docstrings and formatting never make a cell stale.
"""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolman.core.imports import file_hash, imported_by, version_of

if TYPE_CHECKING:
    from tolman.core.cell import Component
    from tolman.core.snapshot import Snapshot

RELEASE = Path(__file__).with_name("release.json")
"""Each built-in target's version and code hash, and each protocol's definition: `make versions`."""

_Imports = tuple[dict[str, Path], set[str]]
_imports: dict[tuple[str, ...], _Imports] = {}


def source_id(target: str, files: Sequence[str] = (), others: Sequence[str] = ()) -> str:
    """The target's `code_id`, and a hash of the libraries' versions and of these files or folders.

    Imports are read from the source, so those inside functions count, and those made through
    `importlib` do not. The code of the targets in `others` counts as the target's own.
    """
    return _source_id(target, _imported([target, *others]), files)


def snapshot_id(snapshot: "Snapshot", files: Sequence[str] = ()) -> str:
    """As `source_id`, for a class that was passed to `tolman.run`."""
    return _snapshot_id(snapshot, _imported_by_snapshot(snapshot), files)


def present_id(component: "Component") -> str:
    """What the component's `source` would be, with the code and files that are here now."""
    if component.snapshot:
        return snapshot_id(component.snapshot, component.depends_on)
    return source_id(component.target, component.depends_on, component.wrappers)


def code_id(target: str) -> str:
    """A version such as `v1` if the target is as released, and otherwise its `code_hash`."""
    return _versioned(target, code_hash(target))


def code_hash(target: str) -> str:
    """A hash of the syntax of the target's module and of all that it imports, but for libraries."""
    return _code_hash(imported_by(module_of(target))[0])


def is_released(identity: str) -> bool:
    return identity.startswith("v")


def is_unchanged(
    expected: str, target: str, files: Sequence[str] = (), others: Sequence[str] = ()
) -> bool:
    """Quick enough for every cell. Imports are followed once: a new one would change some file."""
    targets = (target, *others)
    with suppress(KeyError, FileNotFoundError):
        if _source_id(target, _imports[targets], files) == expected:
            return True
    _imports[targets] = _imported(targets)
    return _source_id(target, _imports[targets], files) == expected


def is_snapshot_unchanged(expected: str, snapshot: "Snapshot", files: Sequence[str]) -> bool:
    """As `is_unchanged`, for the modules and files that a snapshot needs."""
    if (key := (expected, snapshot.digest)) not in _imports:
        _imports[key] = _imported_by_snapshot(snapshot)
    return _snapshot_id(snapshot, _imports[key], files) == expected


def files_hash(names: Iterable[str]) -> str:
    return _digest(_file_lines(names))


def byte_hash(target: str, files: Sequence[str] = ()) -> str:
    """What a registration of format 1 holds in place of `source_id`. It left out linked folders."""
    modules, libraries = imported_by(module_of(target))
    lines = [f"{name} {file_hash(path)}" for name, path in sorted(modules.items())]
    return _digest(lines + _surroundings(libraries, files, linked=False))


def contents(path: Path, above: tuple[Path, ...] = (), *, linked: bool = True) -> Iterator[Path]:
    """A file, or a folder and all that is in it, without links to nothing or back `above`."""
    with suppress(FileNotFoundError, PermissionError):  # No cell can read it either.
        if path.is_file():
            yield path
        elif path.is_dir() and path.name != "__pycache__" and (real := path.resolve()) not in above:
            yield path
            for child in sorted(path.iterdir()):
                if linked or not (child.is_symlink() and child.is_dir()):
                    yield from contents(child, (*above, real), linked=linked)


def module_of(target: str) -> str:
    return target.rpartition(".")[0]


def _imported(targets: Sequence[str]) -> _Imports:
    modules, libraries = zip(*(imported_by(module_of(target)) for target in targets), strict=True)
    return {name: path for own in modules for name, path in own.items()}, set().union(*libraries)


def _imported_by_snapshot(snapshot: "Snapshot") -> _Imports:
    modules, libraries = _imported([f"{module}.*" for module in snapshot.modules])
    return modules, libraries | snapshot.libraries


def _snapshot_id(snapshot: "Snapshot", imports: _Imports, files: Sequence[str]) -> str:
    code = _digest([snapshot.digest, _code_hash(imports[0])])
    return f"{code}.{_digest(_surroundings(imports[1], files))}"


def _source_id(target: str, imports: _Imports, files: Sequence[str]) -> str:
    modules, libraries = imports
    return f"{_versioned(target, _code_hash(modules))}.{_digest(_surroundings(libraries, files))}"


def _versioned(target: str, code: str) -> str:
    entry = released().get(target)
    return f"v{entry['version']}" if entry and entry["code"] == code else code


@cache
def released() -> dict[str, dict[str, Any]]:
    return dict(json.loads(RELEASE.read_bytes()))


def _code_hash(modules: dict[str, Path]) -> str:
    return _digest(f"{n} {_syntax_hash(p, file_hash(p))}" for n, p in sorted(modules.items()))


@cache
def _syntax_hash(path: Path, content_hash: str) -> str:
    try:
        return _digest([repr(_syntax(ast.parse(path.read_bytes())))])
    except (SyntaxError, ValueError, RecursionError):  # A compiled extension, for instance.
        return content_hash


def _syntax(node: object) -> object:
    """A tree as nested lists. Unlike `ast.dump`, this is the same in every version of Python."""
    if isinstance(node, list):
        return [_syntax(child) for child in node if not _is_docstring(child)]
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = ((name, _syntax(value)) for name, value in ast.iter_fields(node) if value is not None)
    return [type(node).__name__, *(field for field in fields if field[1])]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _surroundings(libraries: set[str], files: Sequence[str], *, linked: bool = True) -> list[str]:
    versions = [f"{name} {version_of(name)}" for name in sorted(libraries)]
    return [*versions, *_file_lines(files, linked=linked)]


def _file_lines(names: Iterable[str], *, linked: bool = True) -> Iterator[str]:
    for root in map(Path, names):
        for path in contents(root, linked=linked):
            with suppress(FileNotFoundError, PermissionError):
                if path.is_file():
                    yield f"{path.relative_to(root).as_posix()} {file_hash(path)}"


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="surrogateescape")).hexdigest()[:16]
