"""Packs the working directory of a cluster's workers: code, and the files in `depends_on`."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tolman.core.cell import Cell, Component
from tolman.core.imports import OUR_PACKAGES, imported_by, is_installed
from tolman.errors import InputError

MAX_BYTES = 400 * 2**20
"""Of all `depends_on` together. Ray refuses a working directory of much more."""


@dataclass(frozen=True)
class Shipment:
    """`moved` maps each `depends_on` path that differs on the workers to their path for it."""

    moved: Mapping[str, str] = field(default_factory=dict)

    def cell(self, cell: Cell) -> Cell:
        if not self.moved:
            return cell
        test, family, agent = map(self.component, cell.components)
        return replace(cell, test=test, family=family, agent=agent)

    def component(self, component: Component) -> Component:
        """Return the component with the workers' paths, in `depends_on` and in its settings."""
        moved = {old: self.moved[old] for old in component.depends_on if old in self.moved}
        return replace(
            component,
            depends_on=tuple(moved.get(name, name) for name in component.depends_on),
            settings=_with_new_paths(component.settings, moved),
        )


def pack(components: Iterable[Component], folder: Path) -> Shipment:
    """Copy the components' code and files into `folder`, the workers' working directory.

    Raises:
        InputError: A relative path in `depends_on` would take the total over `MAX_BYTES`.
    """
    components = list(components)
    roots = {Path.cwd(): None}
    modules = {"tolman": Path(__file__).parents[1] / "__init__.py"}
    for module in {*OUR_PACKAGES, *(m for component in components for m in component.modules)}:
        modules |= imported_by(module)[0]
    for name, path in modules.items():
        top = name.partition(".")[0]
        root = path.parents[name.count(".") + (path.stem == "__init__")]
        whole = top in ("tolman", *OUR_PACKAGES) or is_installed(path)
        if not whole:
            roots[root] = None
        source = root / top if whole and (root / top).is_dir() else path
        if not (folder / source.relative_to(root)).exists():
            _copy(source, folder / source.relative_to(root))

    moved, bytes_left = {}, MAX_BYTES
    sizes = {name: _size(Path(name)) for c in components for name in c.depends_on}
    for number, name in enumerate(sorted(sizes, key=lambda name: (sizes[name], name))):
        if sizes[name] > bytes_left:
            if Path(name).is_absolute():
                continue  # Each node is checked for a copy of its own.
            raise InputError(
                f"depends_on: {name} has {sizes[name] / 2**20:,.0f} MiB, and at most "
                f"{MAX_BYTES / 2**20:,.0f} MiB in all are shipped to a cluster. Put it on every "
                "node, and name it by its absolute path"
            )
        bytes_left -= sizes[name]
        path = Path(os.path.abspath(name))  # noqa: PTH100
        # Code may look for it from the working directory, or from its own `__file__`.
        places = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
        places = places or [Path("depends_on", str(number), path.name)]
        for place in places:
            _copy(path, folder / place)
        if places[0] != Path(name):
            moved[name] = str(places[0])
    return Shipment(moved)


def _with_new_paths(value: Any, moved: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _with_new_paths(part, moved) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_new_paths(part, moved) for part in value]
    for old, new in moved.items() if isinstance(value, str) else ():
        if Path(value).is_relative_to(old):
            return str(new / Path(value).relative_to(old))
    return value


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source,
            target,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
    else:
        shutil.copyfile(source, target)
