"""Snapshots of the variables that outlive a fork: its parent's, its classes' and its modules'.

Those of the closures of the user's functions count too.
"""

import copy
import io
import pickle
import random
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tolman_agents.base import Agent, Episode

_OURS = ("tolman", "tolman_agents", "tolman_envs", "tolman_experiments")
_CODE = (type, FunctionType, ModuleType, property, classmethod, staticmethod)


@dataclass(frozen=True)
class Value:
    """An object, and its pickle at one moment.

    The pickle leaves out generators, code and whatever cannot be copied. They are in `held`.
    """

    live: Any
    pickled: bytes
    held: list[Any]

    @property
    def has_generator(self) -> bool:
        return any(map(is_generator, self.held))

    def copy(self) -> Any:
        """The object as it was, with copies of its generators as they are now."""
        held = [_copy_of_generator(part) if is_generator(part) else part for part in self.held]

        class Unpickler(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                return held.__getitem__ if module == __name__ else super().find_class(module, name)

        return Unpickler(io.BytesIO(self.pickled)).load()


class _Closure(dict[str, CellType]):
    """The variables that a function shares with the one in which it was defined."""


@dataclass(frozen=True)
class Snapshot:
    """`owners` are the parent, classes, modules and closures. `values` are by (owner, name)."""

    owners: dict[str, Any]
    values: dict[tuple[str, str], Value]

    @staticmethod
    def of(agent: Agent) -> "Snapshot":
        owners, values = _owners(agent), {}
        seen: dict[int, Value | None] = {}
        for title, owner in owners.items():
            for name, live in _variables(owner).items():
                if id(live) not in seen:
                    seen[id(live)] = _value(live)
                if value := seen[id(live)]:
                    values[title, name] = value
        return Snapshot(owners, values)

    def has_changed(self, key: tuple[str, str]) -> bool:
        """Whether one variable has changed since this snapshot."""
        now = _value(_variables(self.owners[key[0]]).get(key[1]))
        return now is None or now.pickled != self.values[key].pickled

    def changed_since(self, earlier: "Snapshot") -> list[tuple[str, str]]:
        """The variables that are new or differ. Drawing from a generator is no change."""
        return [
            key
            for key, value in self.values.items()
            if key[0] in earlier.owners and not is_generator(value.live)
            if key not in earlier.values or earlier.values[key].pickled != value.pickled
        ]

    @contextmanager
    def substituted(self, values: Mapping[tuple[str, str], Value | None]) -> Iterator[None]:
        """Bind variables to copies of `values`, or unbind them for None, until the block ends."""
        distinct = {id(value): value for value in values.values() if value}
        copies = {identity: value.copy() for identity, value in distinct.items()}
        bound = {title: _variables(owner) for title, owner in self.owners.items()}
        try:
            for (title, name), value in values.items():
                _bind(self.owners[title], name, copies[id(value)] if value else _UNBOUND)
            yield
        finally:
            for title, owner in self.owners.items():
                now = _variables(owner)
                for name in now.keys() | bound[title].keys():
                    if (original := bound[title].get(name, _UNBOUND)) is not now.get(
                        name, _UNBOUND
                    ):
                        _bind(owner, name, original)


def title_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def is_generator(value: Any) -> bool:
    kinds = np.random.Generator, np.random.RandomState, np.random.BitGenerator, random.Random
    torch = getattr(sys.modules.get("torch"), "Generator", ())
    return issubclass(type(value), (*kinds, np.random.SeedSequence, torch))


def _copy_of_generator(generator: Any) -> Any:
    return generator if isinstance(generator, random.SystemRandom) else copy.deepcopy(generator)


_UNBOUND = object()


def _bind(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, _Closure):
        owner, name = owner[name], "cell_contents"
    if isinstance(owner, type | CellType):
        if value is _UNBOUND:
            delattr(owner, name)
        else:
            setattr(owner, name, value)
    elif value is _UNBOUND:
        del vars(owner)[name]
    else:
        vars(owner)[name] = value


def _owners(agent: Agent) -> dict[str, Any]:
    """The agent, its classes, and the user's modules that it may reach, with their classes."""
    classes = [cls for cls in type(agent).__mro__ if issubclass(cls, Agent) and cls is not Agent]
    packages = {cls.__module__.partition(".")[0] for cls in classes}.difference(_OURS)
    packages |= set(filter(_is_users, _packages_of(agent)))
    modules: dict[str, ModuleType] = {}
    while packages:
        prefixes = tuple(f"{package}." for package in packages)
        found = {
            name: module
            for name, module in sys.modules.copy().items()
            if (name in packages or name.startswith(prefixes)) and isinstance(module, ModuleType)
        }
        modules |= found
        mentioned = {name for m in found.values() for name in _packages_of(m) | _words_in(m)}
        packages = set(filter(_is_users, (mentioned & sys.modules.keys()) - modules.keys()))
    for name, module in modules.items():
        defined = [value for value in vars(module).values() if issubclass(type(value), type)]
        classes += [cls for cls in defined if cls.__module__ == name]
    owners = {title_of(cls): cls for cls in reversed(classes)} | modules
    return {"self": agent} | owners | _closures(owners.values(), modules)


def _closures(owners: Iterable[Any], modules: Container[str]) -> dict[str, _Closure]:
    """Those of the owners' functions, and of those in them, that these modules define."""
    found: dict[str, _Closure] = defaultdict(_Closure)
    seen: set[int] = set()
    reached = [value for owner in owners for value in vars(owner).values()]
    for value in reached:  # The list grows.
        function = value.__func__ if type(value) in (classmethod, staticmethod) else value
        if type(function) is not FunctionType:
            continue
        module, code = function.__globals__.get("__name__", ""), function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if id(cell) not in seen:
                seen.add(id(cell))
                reached += _contents({name: cell}).values()
                if module in modules:
                    own = found[f"{module}.{code.co_qualname.partition('<locals>')[0]}<locals>"]
                    own[f"{name} ({len(own)})" if name in own else name] = cell
    return dict(found)


def _contents(cells: Mapping[str, CellType]) -> dict[str, Any]:
    contents = {}
    for name, cell in cells.items():
        with suppress(ValueError):  # It is unbound.
            contents[name] = cell.cell_contents
    return contents


def _packages_of(owner: Any) -> set[str]:
    """The top-level packages that its attributes come from."""
    names = set()
    for value in vars(owner).values():
        kind = type(value)
        code = value if issubclass(kind, type | FunctionType) else kind
        names.add(value.__name__ if kind is ModuleType else str(code.__module__))
    return {name.partition(".")[0] for name in names}


def _words_in(module: ModuleType) -> frozenset[str]:
    """Those of its source, which also names what its functions import when they are called."""
    path = Path(vars(module).get("__file__") or "")
    return (
        _words(path, path.stat().st_mtime)
        if path.suffix == ".py" and path.exists()
        else frozenset(vars(module).get("__imports__", ()))  # A copy of a notebook's globals.
    )


@cache
def _words(path: Path, modified: float) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", path.read_text("utf-8", "replace")))


def _is_users(package: str) -> bool:
    """Whether it is loaded, and neither Tolman's, Python's nor installed."""
    if package in (*_OURS, "__main__") or package in sys.stdlib_module_names:
        return False
    module = sys.modules.get(package)
    attributes = vars(module) if isinstance(module, ModuleType) else {}
    where = attributes.get("__file__") or next(iter(attributes.get("__path__", ())), "")
    return bool(where) and "site-packages" not in where and "dist-packages" not in where


def _variables(owner: Any) -> dict[str, Any]:
    bound = _contents(owner) if isinstance(owner, _Closure) else vars(owner).copy()
    return {
        name: value
        for name, value in bound.items()
        if not name.startswith("__") and not issubclass(type(value), _CODE)
    }


def _value(live: Any) -> Value | None:
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        with warnings.catch_warnings(action="ignore"):  # Some iterators warn when pickled.
            pickler.dump(live)
    except Exception:  # Such as a structure that is too deep. It goes unwatched.
        return None
    return Value(live, file.getvalue(), pickler.held)


def _held(index: int) -> Any:
    """Stands in a pickle for the lookup in `Value.held`."""
    raise pickle.UnpicklingError("only Value.copy can load this")


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.held: list[Any] = []

    def reducer_override(self, part: Any) -> Any:
        if part is _held:
            return NotImplemented
        kind = type(part)
        if kind is np.ndarray:
            return NotImplemented
        # A copy of an object with a finaliser would release what the original still uses.
        unique = kind is object or hasattr(kind, "__del__") or issubclass(kind, (*_CODE, Episode))
        if not unique and not is_generator(part):
            try:
                if not isinstance(recipe := part.__reduce_ex__(4), str):
                    return recipe
            except Exception:  # A lock, a socket or the like.
                pass
        self.held.append(part)
        return _held, (len(self.held) - 1,)
