"""The classes that `_target_` names, and the settings that their constructors take."""

import importlib
import inspect
import pkgutil
import traceback
import typing
from collections.abc import Mapping
from functools import cache
from inspect import Parameter
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from tolman.config.schema import describe
from tolman.errors import InputError, suggest
from tolman_agents.base import Agent


def find_class(target: str, key: str, base: type = object) -> type:
    """Import a class. `key` is where the config names it, for messages."""
    module_name, _, name = target.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in target.split(".")):
        raise InputError(
            f"{key}._target_: write module.Class, as in my_module.MyAgent, not {target}"
        )
    if module_name == "__main__":
        raise InputError(
            f"{key}._target_: put {name} in a module of its own, for workers to import"
        )
    module = _import(module_name, f"{key}._target_")
    found = getattr(module, name, None)
    if not isinstance(found, type):
        classes = [
            n for n, c in vars(module).items() if isinstance(c, type) and issubclass(c, base)
        ]
        valid = [n for n in classes if not inspect.isabstract(getattr(module, n))]
        raise InputError(
            f"{key}._target_: {module_name} has no class '{name}'. {suggest(name, valid)}"
        )
    if not issubclass(found, base):
        home = "tolman" if base is Agent else base.__module__
        raise InputError(f"{key}._target_: {target} must be a subclass of {home}.{base.__name__}")
    if missing := getattr(found, "__abstractmethods__", None):
        raise InputError(f"{key}._target_: {target} must define {', '.join(sorted(missing))}()")
    return found


def arguments(cls: type, settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    """The settings as the constructor wants them, each checked against its annotation."""
    parameters, open_ended = _parameters(cls, key)
    for name in settings:
        if name not in parameters and not open_ended:
            raise InputError(
                f"{key}: {cls.__name__} has no setting '{name}'. {suggest(name, parameters)}"
            )
    for name, parameter in parameters.items():
        if parameter.default is Parameter.empty and name not in settings:
            raise InputError(f"{key}.{name}: {cls.__name__} needs a value for it")
    return {
        name: _converted(value, parameters[name], f"{key}.{name}") if name in parameters else value
        for name, value in settings.items()
    }


def aliases(cls: type) -> dict[str, str]:
    """The present name of each setting that the class has renamed."""
    return getattr(cls.__init__, "aliases", {})  # type: ignore[misc]


def defaults(cls: type) -> dict[str, Any]:
    parameters, _ = _parameters(cls, "")
    return {name: p.default for name, p in parameters.items() if p.default is not Parameter.empty}


def _import(name: str, key: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise InputError(_import_failure(name, key)) from None
        package = str(error.name).rpartition(".")[0]
        folders = getattr(importlib.import_module(package), "__path__", []) if package else ["."]
        nearby = [f"{package}.{m.name}".lstrip(".") for m in pkgutil.iter_modules(folders)]
        raise InputError(
            f"{key}: there is no module '{error.name}' in {Path.cwd()} or on the Python path. "
            + (suggest(error.name, nearby) if nearby else "")
        ) from None
    except (Exception, SystemExit):
        raise InputError(_import_failure(name, key)) from None


def _import_failure(name: str, key: str) -> str:
    return f"{key}: importing {name} failed.\n{traceback.format_exc()}"


@cache
def _parameters(cls: type, key: str) -> tuple[dict[str, Parameter], bool]:
    """The settings that a class takes, and whether it takes any others through **kwargs."""
    signature = inspect.signature(cls)
    handed = [None] * 3 if issubclass(cls, Agent) else []
    try:
        taken = signature.bind_partial(*handed).arguments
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


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
