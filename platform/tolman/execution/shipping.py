"""Packs the working directory of a cluster's workers: code, and the files in `depends_on`."""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tolman.core.cell import Cell, Component
from tolman.core.identity import contents
from tolman.core.imports import OUR_PACKAGES, imported_by, is_installed
from tolman.errors import InputError

MAX_BYTES = 400 * 2**20
"""Of all copies of `depends_on` together. Ray refuses a working directory of much more."""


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
    copies: dict[Path, Path] = {}
    for name, path in modules.items():
        top = name.partition(".")[0]
        root = path.parents[name.count(".") + (path.stem == "__init__")]
        whole = top in ("tolman", *OUR_PACKAGES) or is_installed(path)
        if not whole:
            roots[root] = None
        source = root / top if whole and (root / top).is_dir() else path
        if (place := source.relative_to(root)) not in copies:
            copies |= _contents(source, place)

    moved, bytes_left = {}, MAX_BYTES
    names = {name for component in components for name in component.depends_on}
    sizes = {name: _size(_contents(Path(name), Path())) for name in names}
    for number, name in enumerate(sorted(names, key=lambda name: (sizes[name], name))):
        path = Path(os.path.abspath(name))  # noqa: PTH100
        # Code may look for it from the working directory, or from its own `__file__`.
        places = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
        places = places or [Path("depends_on", str(number), path.name)]
        new = {to: p for at in places for to, p in _contents(path, at).items() if to not in copies}
        if (size := _size(new)) > bytes_left:
            if Path(name).is_absolute():
                continue  # Each node is checked for a copy of its own.
            count = f" in its {len(places)} copies" if len(places) > 1 else ""
            raise InputError(
                f"depends_on: {name} has {size / 2**20:,.0f} MiB{count}, and at most "
                f"{MAX_BYTES / 2**20:,.0f} MiB in all are shipped to a cluster. Put it on every "
                "node, and name it by its absolute path"
            )
        bytes_left -= size
        copies |= new
        if places[0] != Path(name):
            moved[name] = str(places[0])
    _copy(copies, folder)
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


def _contents(source: Path, place: Path) -> dict[Path, Path]:
    """Map where a file or folder goes, and each thing in it, to where that is now."""
    return {place / path.relative_to(source): path for path in contents(source)}


def _size(copies: Mapping[Path, Path]) -> int:
    return sum(source.stat().st_size for source in copies.values() if source.is_file())


def _copy(copies: Mapping[Path, Path], folder: Path) -> None:
    programs = []
    for place, source in sorted(copies.items()):
        (folder / (place if source.is_dir() else place.parent)).mkdir(parents=True, exist_ok=True)
        if source.is_file():
            shutil.copy(source, folder / place)
            if os.access(source, os.X_OK):
                programs.append(os.fsencode(place))
    # Nodes keep a shipment under a hash of its bytes, and would otherwise miss a later `chmod +x`.
    (folder / ".executables").write_bytes(b"\n".join(programs))
