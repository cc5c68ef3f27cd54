"""Pickles code that no other process can import, and hashes it alike in every session.

Cloudpickle does the rest, but not functions and classes. Its copy of a class is the class itself
in the process that made it, its functions no longer share their closures, and its bytes differ
from one session to the next.
"""

import builtins
import dis
import enum
import functools
import hashlib
import importlib
import importlib.util
import io
import linecache
import marshal
import pkgutil
import re
import sys
import types
import typing
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pickle import PicklingError
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from tolman.core.imports import is_importable, is_users

_OF_A_FUNCTION = (*functools.WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__", "__dict__")
_MADE_BY_PYTHON = ("_abc_impl", "__slotnames__", "__firstlineno__", "__dict__", "__weakref__")
_OF_CODE = ("name", "code", "consts", "names", "varnames", "freevars", "cellvars", "flags")
_OF_ITS_CALL = ("argcount", "posonlyargcount", "kwonlyargcount", "exceptiontable")
_CACHED = type(functools.cache(len))
_NUMBA = "numba.core.registry"
_HEAP_TYPE = 1 << 9


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles by name what a file defines, and all else by value, with the globals that it reads.

    Attributes:
        modules: The modules that the pickle needs, or that its functions import.
        words: Every global and attribute that its functions name.
        lines: The source of its functions, by file name.
        namespaces: By the id of each dictionary of globals, the module that stands for it.
        reads: Each global and class attribute that was met, with its name.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()
        self.words: set[str] = set()
        self.lines: dict[str, list[str]] = {}
        self.namespaces: dict[int, _Namespace] = {}
        self.reads: list[tuple[str, Any]] = []

    def reducer_override(self, part: Any) -> Any:
        kind = type(part)
        if kind is _Namespace:
            return _module, (part.name, part.package)
        if kind is CodeType:  # Cloudpickle would drop the file name, which tracebacks need.
            return marshal.loads, (marshal.dumps(part),)
        if kind is typing.TypeVar:  # It would give this a random id.
            return kind, (part.__name__, *part.__constraints__)
        if kind is CellType:
            with suppress(ValueError):  # It is empty.
                return _cell, (), {"cell_contents": part.cell_contents}, None, None, _fill
            return _cell, ()
        if kind is functools.cached_property:  # Before Python 3.12 it holds a lock.
            return kind, (part.func,), {"attrname": part.attrname}
        if issubclass(kind, io.TextIOWrapper) and part not in (sys.stdout, sys.stderr):
            raise PicklingError("it is an open file")
        if issubclass(kind, ModuleType):
            if not is_importable(part):
                raise PicklingError(f"no other process can import the module {part.__name__}")
            self.modules.add(part.__name__)
            return importlib.import_module, (part.__name__,)
        if not issubclass(kind, type | FunctionType | _CACHED):
            return super().reducer_override(part)
        if (named := _namesake(part)) is part or _is_native(part):
            return super().reducer_override(part)
        if named is not None and _was_reloaded(part, named):
            self.modules.add(part.__module__)
            return pkgutil.resolve_name, (f"{part.__module__}:{part.__qualname__}",)
        if kind is _CACHED:
            return _cached, (part.__wrapped__, part.cache_parameters())
        return self._function(part) if kind is FunctionType else self._class(part)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        code, known = function.__code__, function.__globals__
        home = self._home(known)
        steps = [s for s in _instructions(code) if s.opname != "EXTENDED_ARG"]
        self.words.update(s.argval for s in steps if s.opcode in dis.hasname)
        self.modules.update(_imports(steps, known.get("__package__")))
        read = {}
        if isinstance(home, _Namespace):
            names = [s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
            if "globals" in names:
                raise PicklingError(f"{function.__qualname__} calls globals()")
            hints = [hint for hint in function.__annotations__.values() if isinstance(hint, str)]
            names += re.findall(r"\w+", " ".join(hints))
            read = {name: known[name] for name in names if name in known}
        self.reads += read.items()
        self.lines[code.co_filename] = linecache.getlines(code.co_filename)
        own = {name: getattr(function, name) for name in _OF_A_FUNCTION if name != "__annotate__"}
        own["__annotations__"] = function.__annotations__
        made = code, home, function.__closure__
        return _function, made, (own, read), None, None, _fill_function

    def _class(self, cls: type) -> tuple[Any, ...]:
        own = attributes_of(cls)
        body = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
        body |= {name: own.pop(name) for name in ("__slots__", "__orig_bases__") if name in own}
        if issubclass(cls, enum.Enum):
            body |= {name: member.value for name, member in cls.__members__.items()}
            own = {n: v for n, v in own.items() if n not in body and not re.match(r"_[^_].*_$", n)}
            own.pop("__new__", None)
        module = sys.modules.get(cls.__module__)
        home = self._home(vars(module)) if module and not is_importable(module) else None
        self.reads += [(f"{cls.__name__}.{name}", value) for name, value in own.items()]
        bases = (typing.TypedDict,) if typing.is_typeddict(cls) else cls.__bases__
        return _class, (type(cls), cls.__name__, bases, body, home), own, None, None, _fill

    def _home(self, known: dict[str, Any]) -> Any:
        name = str(known.get("__name__"))
        module = sys.modules.get(name)
        is_loaded = getattr(module, "__dict__", None) is known
        if module and is_loaded and is_importable(module):
            return module
        if id(known) not in self.namespaces:
            self.namespaces[id(known)] = _Namespace(name, known.get("__package__"), is_loaded)
        return self.namespaces[id(known)]


class _Namespace:
    """Unpickles as a new module, which the functions that share it fill with their globals."""

    def __init__(self, name: str, package: str | None, is_loaded: bool) -> None:
        self.name, self.package, self.is_loaded = name, package, is_loaded


def digest(value: Any) -> str:
    """A hash of all that a pickle of the value holds, but for line numbers, paths and addresses."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        _Canonical(file).dump(value)
    return hashlib.sha256(file.getbuffer()).hexdigest()[:16]


class _Canonical(Pickler):
    """Its pickles cannot be loaded: it replaces each part whose own would vary between sessions."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.texts: dict[str, str] = {}
        self.stand_ins: dict[int, tuple[Any, list[Any]]] = {}  # The part is kept, and so its id.

    def persistent_id(self, part: Any) -> Any:
        kind = type(part)
        if kind is str:  # Equal strings are one object or two, as it happens.
            return self.texts.setdefault(part, part)
        if kind in (set, frozenset):
            if id(part) not in self.stand_ins:
                self.stand_ins[id(part)] = part, [kind.__name__, *sorted(part, key=repr)]
            return self.stand_ins[id(part)][1]
        if kind is CodeType:
            return [getattr(part, f"co_{name}") for name in (*_OF_CODE, *_OF_ITS_CALL)]
        if kind.__module__ == "torch.storage":  # Its pickle holds its address.
            torch = sys.modules["torch"]
            content = torch.empty(0, dtype=torch.uint8).set_(part.untyped().cpu())
            return [str(part.device), str(getattr(part, "dtype", "")), content.numpy().tobytes()]
        if kind.__module__ == _NUMBA:  # Its pickle holds a random id.
            signatures = [] if part._can_compile else list(map(str, part.signatures))
            return self.stand_ins.setdefault(
                id(part), (part, [part.py_func, part.targetoptions, part.locals, signatures])
            )[1]
        return None


def attributes_of(cls: type) -> dict[str, Any]:
    """A class's own attributes, without those that Python adds as the class is made or used."""
    return {
        name: value
        for name, value in vars(cls).items()
        if name not in _MADE_BY_PYTHON and not isinstance(value, types.MemberDescriptorType)
        if name != "__annotations__" or value
    }


def data_of(owner: type | ModuleType) -> dict[str, Any]:
    """The variables of a module or a class, other than modules and the code in its own file."""
    is_class = isinstance(owner, type)
    module = owner.__module__ if is_class else owner.__name__
    return {
        name: value
        for name, value in vars(owner).items()
        if name not in _MADE_BY_PYTHON and not isinstance(value, ModuleType)
        if not name.startswith("__") or (is_class and isinstance(value, FunctionType))
        if not _is_defined_as(module, name, value)
    }


def _is_defined_as(module: str, name: str, value: Any) -> bool:
    """Whether it is what a `def` or `class` of this name in the module's file gives."""
    kind = type(value)
    if issubclass(kind, classmethod | staticmethod | property | functools.cached_property):
        parts = (getattr(value, part, None) for part in ("__func__", "fget", "func"))
        return _is_defined_as(module, name, next(filter(None, parts), None))
    if kind is FunctionType and value.__globals__.get("__name__") == "__main__":
        return False  # A session's wrapper, which may have taken the name of what it wraps.
    if not issubclass(kind, type | FunctionType | _CACHED) and kind.__module__ != _NUMBA:
        return kind is types.MemberDescriptorType
    named = (value.__module__, value.__name__) == (module, name)
    return bool(named and "<locals>" not in value.__qualname__)


def _namesake(part: Any) -> Any:
    """What another process would find under the name of this function or class."""
    module = sys.modules.get(part.__module__)
    if module is None or not is_importable(module):
        return None
    with suppress(AttributeError):
        return functools.reduce(getattr, part.__qualname__.split("."), module)
    return None


def _is_native(part: Any) -> bool:
    """Whether it is a type written in C, such as that of None. Cloudpickle knows their names."""
    return isinstance(part, type) and not part.__flags__ & _HEAP_TYPE


def _was_reloaded(old: Any, new: Any) -> bool:
    """Whether `new` has taken the place of `old`, by a reload of the user's module."""
    if type(old) is not type(new) or not is_users(old.__module__):
        return False
    if isinstance(old, type):
        with suppress(ValueError, RuntimeError):  # Arrays and tensors refuse to be compared so.
            return _outline(old) == _outline(new)
        return False
    return (
        isinstance(old, FunctionType)
        and old.__globals__ is new.__globals__
        and old.__code__.co_qualname == new.__code__.co_qualname == old.__qualname__
        and getattr(new, "__wrapped__", None) is not old
    )


def _outline(cls: type) -> tuple[list[str], dict[str, Any]]:
    return [base.__qualname__ for base in cls.__bases__], data_of(cls)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imports(steps: list[dis.Instruction], package: str | None) -> Iterator[str]:
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * level.argval + step.argval, package)
                yield from (base, *(f"{base}.{name}" for name in names.argval or ()))


def _module(name: str, package: str | None) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(__package__=package, __builtins__=builtins)
    return module


def _cell() -> CellType:
    return CellType()


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _function(code: CodeType, home: ModuleType, closure: tuple[CellType, ...] | None) -> Any:
    return FunctionType(code, vars(home), closure=closure)


def _class(
    metaclass: type, name: str, bases: tuple[Any, ...], body: dict[str, Any], home: Any
) -> type:
    def run_body(namespace: dict[str, Any]) -> None:
        for key, value in body.items():  # An enumeration's namespace must see each assignment.
            namespace[key] = value

    cls = types.new_class(name, bases, {"metaclass": metaclass}, run_body)
    if home is not None:
        vars(home).setdefault(cls.__qualname__, cls)
    return cls


def _fill(target: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def _fill_function(function: FunctionType, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    _fill(function, state[0])
    function.__globals__.update(state[1])
