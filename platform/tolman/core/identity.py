"""Hashes of the code and files that decide a cell's result."""

import ast
import hashlib
import importlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

import psutil

OUR_PACKAGES = ("tolman_agents", "tolman_envs", "tolman_experiments")
_loaded: dict[Path, str] = {}
_followed: dict[tuple[str, str], tuple[dict[str, Path], set[str]]] = {}


def source_hash(module: str, files: Sequence[str] = ()) -> str:
    """A hash of a module, of all that it imports, and of further files or folders.

    Imports are read from the source, so those inside functions count, and those made through
    `importlib` do not. An installed library counts by its version.
    """
    return _hash(*imported_by(module), files)


def code_hash(*modules: str) -> str:
    """A hash of these modules and of what they import from their own packages, on any machine."""
    packages = tuple(module.rpartition(".")[0] or module for module in modules)
    found = {name: path for module in modules for name, path in imported_by(module)[0].items()}
    return _hash(
        {name: path for name, path in found.items() if name.startswith(packages)}, set(), ()
    )


def still_hashes_to(expected: str, module: str, files: Sequence[str] = ()) -> bool:
    """Quick enough for every cell. Imports are followed once: a new one would change some file."""
    if (module, expected) not in _followed:
        _followed[module, expected] = imported_by(module)
    try:
        if _hash(*_followed[module, expected], files) == expected:
            return True
    except FileNotFoundError:
        pass
    del _followed[module, expected]
    return False


def _hash(modules: dict[str, Path], libraries: set[str], files: Sequence[str]) -> str:
    parts = [f"{name} {_file_hash(path)}" for name, path in sorted(modules.items())]
    parts += [f"{name} {version_of(name)}" for name in sorted(libraries)]
    for root in map(Path, files):
        inside = sorted(root.rglob("*")) if root.is_dir() else [root]
        parts += [
            f"{path.relative_to(root).as_posix()} {_file_hash(path)}"
            for path in inside
            if path.is_file() and "__pycache__" not in path.parts
        ]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def imported_by(module: str) -> tuple[dict[str, Path], set[str]]:
    """The files that a module reaches, each after those it imports, and the libraries they use."""
    followed = {module.partition(".")[0], *OUR_PACKAGES}
    modules: dict[str, Path] = {}
    libraries: set[str] = set()
    seen: set[str] = set()

    def visit(name: str) -> None:
        top = name.partition(".")[0]
        # Agents import the interface from `tolman`, but nothing else there decides a result.
        if name in seen or top == "tolman" or top in sys.stdlib_module_names:
            return
        seen.add(name)
        if (root := _find(top)) is None:
            return
        if top not in followed and is_installed(_location(root)):
            libraries.add(top)
            return
        if top != name:
            visit(name.rpartition(".")[0])
        if (spec := _find(name)) and spec.has_location and spec.origin:
            path = Path(spec.origin)
            for imported in _imports(path, _file_hash(path), spec.parent or ""):
                visit(imported)
            modules[name] = path

    visit(module)
    return modules, libraries


def reload_edited(module: str) -> None:
    """Bring a long-lived process, such as a notebook's, up to date with the user's edits.

    Otherwise old code would run inline, and its results be stored under the new code's hash.
    """
    if module.partition(".")[0] in OUR_PACKAGES:
        return
    importlib.invalidate_caches()
    started, stale = psutil.Process().create_time(), False
    for name, path in imported_by(module)[0].items():
        if name.partition(".")[0] in OUR_PACKAGES:
            continue
        present = _file_hash(path)
        edited = _loaded[path] != present if path in _loaded else path.stat().st_mtime > started
        _loaded[path] = present
        stale = stale or (edited and name in sys.modules)
        if edited and path.suffix == ".py":  # Bytecode misses an edit within the same second.
            Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)
        if stale and name in sys.modules:
            importlib.reload(sys.modules[name])


def _find(name: str) -> ModuleSpec | None:
    """Locate a module without importing it or its package."""
    package, _, last = name.rpartition(".")
    if not package:
        try:
            return importlib.util.find_spec(name)
        except ValueError:
            return None
    parent = _find(package)
    if parent is None or parent.submodule_search_locations is None:
        return None
    folders = list(parent.submodule_search_locations)
    if (spec := PathFinder.find_spec(last, folders)) is not None:
        if spec.submodule_search_locations is not None:
            spec.submodule_search_locations = [str(Path(folder, last)) for folder in folders]
        spec.name = name
    return spec


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _location(spec: ModuleSpec) -> Path:
    return Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))


@cache
def _imports(path: Path, content_hash: str, package: str) -> list[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # A compiled extension, or a fault that importing will show.
        return []
    return [name for node in _statements(tree) for name in _named_by(node, package)]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Expressions are most of a tree, and hold no import."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _named_by(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
        base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _file_hash(path: Path) -> str:
    status = path.stat()
    return _read_hash(path, status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@cache
def _read_hash(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def library_versions(modules: Iterable[str]) -> dict[str, str]:
    libraries = {library for module in set(modules) for library in imported_by(module)[1]}
    return {library: version_of(library) for library in sorted(libraries)}


@cache
def version_of(library: str) -> str:
    """Empty if it is missing. The build is left out, so that torch 2.13.0+cpu is 2.13.0."""
    try:
        found = [importlib.metadata.version({"PIL": "pillow"}.get(library, library))]
    except importlib.metadata.PackageNotFoundError:
        # This look-up reads the list of files of every package.
        found = sorted(map(importlib.metadata.version, _distributions().get(library, [])))
    return " ".join(version.partition("+")[0] for version in found)


_distributions = cache(importlib.metadata.packages_distributions)
