"""Finds the class that a `_target_` names, or says why it cannot be used."""

import importlib
import inspect
import pkgutil
import traceback
from pathlib import Path
from typing import Any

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
