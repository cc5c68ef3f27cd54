"""Builds components, with each setting checked against its constructor's annotation."""

import inspect
import json
import pkgutil
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from inspect import Parameter
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from tolman.core.cell import Cell, Component, Explored
from tolman.errors import InputError, describe, suggest
from tolman_agents.base import Agent, Incidental
from tolman_experiments.phases import Arm, Test


def build(component: Component, *positional: Any) -> Any:
    """An instance. Its constructor gets `positional`, and then its own copy of the settings."""
    return _build(class_of(component), component, *positional)


@contextmanager
def constructor(component: Component) -> Iterator[tuple[type, Callable[..., Any]]]:
    """The class and its `build` for one cell, which has its own copy of a snapshot's class."""
    if not component.snapshot:
        yield (cls := class_of(component)), partial(_build, cls, component)
        return
    try:
        with component.snapshot.installed() as cls:
            yield cls, partial(_build, cls, component)
    finally:  # The caches would keep every copy, with its weights.
        _parameters.cache_clear()
        _adapter.cache_clear()


def _build(cls: type, component: Component, *positional: Any) -> Any:
    settings = json.loads(json.dumps(component.settings))
    built = cls(*positional, **arguments(cls, settings, "settings"))
    if isinstance(component, Explored):
        return pkgutil.resolve_name(component.explorer)(built)
    return built


def class_of(component: Component) -> type:
    if component.snapshot:
        return component.snapshot.cls
    return typing.cast(type, pkgutil.resolve_name(":".join(component.target.rsplit(".", 1))))


def arms_of(cell: Cell, *, miniature: bool = False) -> dict[str, Arm]:
    test: Test = build(cell.test)
    return (test.miniature() if miniature else test).arms(build(cell.family), cell.seeds)


def arguments(cls: type, settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    """The settings as the constructor wants them, each checked against its annotation."""
    parameters, open_ended = _parameters(cls, key)
    converted = {}
    for given, value in settings.items():
        if (name := aliases(cls).get(given, given)) in parameters:
            value = _converted(value, parameters[name], f"{key}.{given}")
        elif not open_ended:
            hint = suggest(name, [*parameters, *aliases(cls)])
            raise InputError(f"{key}: {cls.__name__} has no setting '{name}'. {hint}")
        converted[name] = value
    for name, parameter in parameters.items():
        if parameter.default is Parameter.empty and name not in converted:
            raise InputError(f"{key}.{name}: {cls.__name__} needs a value for it")
    return converted


def aliases(cls: type) -> dict[str, str]:
    """The present name of each setting that the class has renamed."""
    return getattr(cls.__init__, "aliases", {})  # type: ignore[misc]


def defaults(cls: type) -> dict[str, Any]:
    """The default of each setting that has one, and is not incidental."""
    (parameters, _), marked = _parameters(cls, ""), incidentals(cls)
    found = {name: p.default for name, p in parameters.items() if p.default is not Parameter.empty}
    return {name: value for name, value in found.items() if name not in marked}


def incidentals(cls: type) -> dict[str, Incidental]:
    """The mark of each setting that decides no result."""
    return {
        name: mark
        for name, parameter in _parameters(cls, "")[0].items()
        for mark in getattr(parameter.annotation, "__metadata__", ())
        if isinstance(mark, Incidental)
    }


@cache
def _parameters(cls: type, key: str) -> tuple[dict[str, Parameter], bool]:
    """The settings that a class takes, and whether it takes any others through **kwargs."""
    signature = inspect.signature(cls)
    positional = [None] * 3 if issubclass(cls, Agent) else []
    try:
        taken = signature.bind_partial(*positional).arguments
    except TypeError:
        raise InputError(
            f"{key}: the __init__ of {cls.__name__} must start with the arguments "
            "observation_space, action_space, seed"
        ) from None
    try:
        hints = typing.get_type_hints(cls.__init__, include_extras=True)  # type: ignore[misc]
    except (NameError, TypeError):
        hints = {}
    parameters = {
        name: parameter.replace(annotation=hints.get(name, Parameter.empty))
        for name, parameter in signature.parameters.items()
        if name not in taken
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    return parameters, any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())


def _converted(value: Any, parameter: Parameter, key: str) -> Any:
    if value is None and parameter.default is None:
        return None
    if parameter.annotation is Parameter.empty:
        whole = isinstance(value, float) and value.is_integer() and type(parameter.default) is int
        return int(value) if whole else value  # 1e4 for a count of steps
    try:
        converted = _adapter(parameter.annotation).validate_python(value)
    except ValidationError as error:
        raise InputError(describe(error, key)) from None
    except (PydanticUserError, TypeError):
        return value  # An annotation that cannot be checked is the constructor's own affair.
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise InputError(f"{key}: must be a number, not {str(value).lower()}")
    return converted


_adapter = cache(TypeAdapter)
