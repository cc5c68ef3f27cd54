"""A class that was passed to `tolman.run`, as it was at that moment, with all that it reads."""

import importlib
import io
import linecache
import pickle
import pkgutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

from tolman.core.imports import is_built_in, is_library, is_users
from tolman.core.pickling import Pickler, digest

Assigned = Mapping[tuple[str, str], Any]
"""Values that the session has given to variables of the user's files, by (`module:Class`, name)."""


@dataclass(frozen=True)
class Snapshot:
    """The pickle of a class. Each cell runs its own copy, so none can change another's.

    Attributes:
        digest: Equal for equal code and values, in any session of one version of Python.
        imports: The modules that it needs. They are no part of the pickle, or of the digest.
        submodules: Those that it reaches as attributes, as `scipy.special.expit` does.
        lines: The source of its functions by file name, for tracebacks.
    """

    pickled: bytes = field(repr=False)
    digest: str
    imports: tuple[str, ...]
    submodules: tuple[str, ...]
    lines: dict[str, list[str]] = field(repr=False)

    @staticmethod
    def of(cls: type, assigned: Assigned) -> "Snapshot":
        """Raises `PicklingError`, naming the variable if it can, for what cannot be copied."""
        pickler = Pickler(file := io.BytesIO())
        try:
            pickler.dump((cls, dict(assigned)))
            pickler.dump([home for home in pickler.namespaces.values() if home.is_loaded])
            unpickler = _Unpickler(io.BytesIO(file.getvalue()))
            copy = unpickler.load()  # What is hashed is what cells will get.
            identity = digest((sys.version_info[:2], copy))
        except Exception as error:
            named = [*((".".join(key), value) for key, value in assigned.items()), *pickler.reads]
            raise pickle.PicklingError(f"{_culprit(named)}{error}") from error
        imports, submodules = (pickler.modules | unpickler.modules) - {"__main__"}, []
        for name in sorted(sys.modules):
            package, _, last = name.rpartition(".")
            if package in imports and last in pickler.words:
                imports.add(name)
                submodules.append(name)
        needed = tuple(sorted(imports)), tuple(submodules)
        return Snapshot(file.getvalue(), identity, *needed, pickler.lines)

    @property
    def modules(self) -> list[str]:
        """The imports that are identified by their source, as libraries are not."""
        return [name for name in self.imports if is_built_in(name) or is_users(name)]

    @property
    def libraries(self) -> set[str]:
        return {name.partition(".")[0] for name in self.imports if is_library(name)}

    @cached_property
    def cls(self) -> type:
        """A copy to inspect. A cell takes its own from `installed`."""
        copy: type = pickle.loads(self.pickled)[0]
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "cls"}

    @contextmanager
    def installed(self) -> Iterator[type]:
        """Yield a new copy. Meanwhile its globals are a module, such as `__main__`.

        So `pickle` finds its classes, and the check of forks its variables.
        """
        for name in self.submodules:
            with suppress(ImportError):
                importlib.import_module(name)
        unpickler = pickle.Unpickler(io.BytesIO(self.pickled))
        (cls, assigned), homes = unpickler.load(), unpickler.load()
        for name, lines in self.lines.items():  # They stay, for whoever prints the traceback.
            if lines and linecache.getlines(name) != lines:
                linecache.cache[name] = (len(lines), None, lines, name)
        with ExitStack() as stack:
            for home in homes:
                # The check of forks would read these from a source file.
                vars(home)["__imports__"] = [name.partition(".")[0] for name in self.imports]
                stack.enter_context(_loaded(home))
            for (owner, name), value in assigned.items():
                target = pkgutil.resolve_name(owner)
                if name in vars(target):
                    stack.callback(setattr, target, name, vars(target)[name])
                else:
                    stack.callback(delattr, target, name)
                setattr(target, name, value)
            yield cls


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def find_class(self, module: str, name: str) -> Any:
        if module == "__main__":
            raise pickle.UnpicklingError(f"{name} pickles as a name, which only this session has")
        self.modules.add(module)
        return super().find_class(module, name)


def _culprit(named: list[tuple[str, Any]]) -> str:
    """The variable that cannot be pickled. Those met later lie deeper, so they are tried first."""
    for name, value in reversed(sorted(named, key=lambda item: not callable(item[1]))):  # noqa: C413
        try:
            Pickler(io.BytesIO()).dump(value)
        except Exception:
            return f"{name}: "
    return ""


@contextmanager
def _loaded(module: ModuleType) -> Iterator[None]:
    name, modules = module.__name__, sys.modules
    old, modules[name] = modules.get(name), module
    try:
        yield
    finally:
        if old is None:
            del modules[name]
        else:
            modules[name] = old
