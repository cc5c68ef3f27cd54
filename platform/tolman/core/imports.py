"""The modules and libraries that a module imports, read from its source without running it."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

OUR_PACKAGES = ("tolman_agents", "tolman_envs", "tolman_experiments")

ADAPTERS = {"TrainingLoop": "tolman_agents.adapters.training_loop"}
"""The module of each base class that `tolman` exports, other than `Agent`."""

_PICTURES = "tolman_envs.render"
"""It draws for people. No built-in test shows its pictures to an agent."""


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] in OUR_PACKAGES


def is_users(module: str) -> bool:
    """Whether it is in the user's own files, and is neither Tolman's, Python's nor installed."""
    return (place := _place_of(module)) is not None and not is_installed(place)


def is_library(module: str) -> bool:
    return (place := _place_of(module)) is not None and is_installed(place)


def _place_of(module: str) -> Path | None:
    """Where its package lies, unless that is the running program, Tolman's or Python's."""
    top = module.partition(".")[0]
    if top in ("__main__", "tolman", *OUR_PACKAGES) or top in sys.stdlib_module_names:
        return None
    return _location(root) if (root := _find(top)) else None


def is_importable(module: ModuleType) -> bool:
    """Whether another process could import this very module, without starting a study itself."""
    name = module.__name__
    top = name.partition(".")[0]
    if top in ("tolman", *OUR_PACKAGES) or top in sys.stdlib_module_names or is_library(name):
        return True
    frames = (frame for frame, _ in traceback.walk_stack(None))
    running = any(f.f_globals is vars(module) and f.f_code.co_name == "<module>" for f in frames)
    if name == "__main__" or running or not (root := getattr(sys.modules.get(top), "__spec__", 0)):
        return False
    # `find_spec` would answer from `sys.modules`, where a module loaded by its path may be too.
    found = (finder.find_spec(top, None) for finder in sys.meta_path)
    fresh = next(filter(None, found), None)
    return fresh is not None and _location(fresh).resolve() == _location(root).resolve()


def _location(spec: Any) -> Path:
    return Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))


def imported_by(module: str) -> tuple[dict[str, Path], set[str]]:
    """The files that a module reaches, each after those it imports, and the libraries they use."""
    followed = {module.partition(".")[0], *OUR_PACKAGES}
    modules: dict[str, Path] = {}
    libraries: set[str] = set()
    seen = {_PICTURES} if is_built_in(module) else set()

    def visit(name: str) -> None:
        top, _, rest = name.partition(".")
        # Agents import the interface from `tolman`. Only the adapters there decide a result.
        if top == "tolman" and rest in ADAPTERS:
            visit(ADAPTERS[rest])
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
            for imported in _imports(path, file_hash(path), spec.parent or ""):
                visit(imported)
            modules[name] = path

    visit(module)
    return modules, libraries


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


@cache
def _imports(path: Path, content_hash: str, package: str) -> list[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # A compiled extension, or a fault that importing will show.
        return []
    return list(_named_by(tree, package))


def _named_by(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
        base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
    elif isinstance(node, ast.ClassDef):
        yield from (name for name in map(ast.unparse, node.bases) if name.startswith("tolman."))
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # Expressions are most of a tree, and hold no import.
            yield from _named_by(child, package)


def file_hash(path: Path) -> str:
    status = path.stat()
    return _read_hash(path, status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@cache
def _read_hash(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def forget_bytecode(path: Path) -> None:
    """Delete a source file's cached bytecode, which would miss an edit within the same second."""
    if path.suffix == ".py":
        Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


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
