"""Finds the class that a `_target_` names, or says why it cannot be used."""

import importlib
import inspect
import pkgutil
import traceback
from importlib.metadata import metadata
from pathlib import Path
from typing import Any

from tolman.errors import InputError, missing_extra, suggest
from tolman_agents.base import Agent


def find_class(target: str, key: str, base: type = object) -> type:
    """Import a concrete subclass of `base`, or raise `InputError` naming the config `key`."""
    key = f"{key}._target_"
    module_name, _, name = target.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in target.split(".")):
        raise InputError(f"{key}: write module.Class, as in my_module.MyAgent, not {target}")
    if module_name == "__main__":
        raise InputError(
            f"{key}: put {name} in a module of its own, for workers to import. Or pass an agent's "
            f'class itself, as in tolman.run(overrides, agents={{"mine": {name}}})'
        )
    module = _import(module_name, key)
    found = getattr(module, name, None)
    if not isinstance(found, type):
        classes = inspect.getmembers(module, inspect.isclass)
        valid = [n for n, c in classes if issubclass(c, base) and not inspect.isabstract(c)]
        raise InputError(f"{key}: {module_name} has no class '{name}'. {suggest(name, valid)}")
    if not issubclass(found, base):
        home = "tolman" if base is Agent else base.__module__
        raise InputError(f"{key}: {target} must be a subclass of {home}.{base.__name__}")
    if missing := getattr(found, "__abstractmethods__", None):
        raise InputError(f"{key}: {target} must define {', '.join(sorted(missing))}()")
    return found


def _import(name: str, key: str) -> Any:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and missing in metadata("tolman").get_all("Provides-Extra", ()):
            raise InputError(missing_extra(missing, f"{key}: {name}")) from None
        if not missing or not f"{name}.".startswith(f"{missing}."):
            raise InputError(f"{key}: importing {name} failed.\n{traceback.format_exc()}") from None
        package = missing.rpartition(".")[0]
        folders = getattr(importlib.import_module(package), "__path__", []) if package else ["."]
        nearby = [f"{package}.{m.name}".lstrip(".") for m in pkgutil.iter_modules(folders)]
        raise InputError(
            f"{key}: there is no module '{missing}' in {Path.cwd()} or on the Python path. "
            + (suggest(missing, nearby) if nearby else "")
        ) from None
