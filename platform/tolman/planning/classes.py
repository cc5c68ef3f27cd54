"""Enters the classes in `tolman.run(agents=...)`: checks each, and takes its snapshot."""

import inspect
import re
from collections.abc import Mapping
from pickle import PicklingError
from typing import TYPE_CHECKING, Any

from tolman.config.overrides import as_value
from tolman.config.schema import Config
from tolman.errors import InputError

if TYPE_CHECKING:
    from tolman.core.snapshot import Snapshot


def as_targets(agents: Any) -> list[str]:
    """An override that enters each class under its name. Raises `InputError` for anything else."""
    from tolman_agents.base import Agent

    if not isinstance(agents, Mapping):
        raise InputError(f'agents must map names to classes, as in {{"mine": MyAgent}}: {agents!r}')
    for name, cls in agents.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
            raise InputError(f"agents: {name!r} is no name. Use letters, digits, _ and -")
        if not isinstance(cls, type) or not issubclass(cls, Agent):
            raise InputError(
                f"agents.{name}: must be a subclass of tolman.Agent, not {cls!r}. Each cell builds "
                f"its own agent, with the arguments in agents.{name}.settings"
            )
        if inspect.isabstract(cls):
            missing = ", ".join(sorted(cls.__abstractmethods__))
            raise InputError(f"agents.{name}: {cls.__name__} must define {missing}()")
    return [f"+agents.{name}._target_={as_value(_target(cls))}" for name, cls in agents.items()]


def snapshots_of(agents: Mapping[str, type], config: Config) -> dict[str, "Snapshot"]:
    """Each class as it is now. Raises `InputError` if one cannot be copied."""
    for name, cls in agents.items():
        if name not in config.agents or config.agents[name].target != _target(cls):
            raise InputError(f"agents.{name}: it is given as a class, but an override replaces it")
    return {name: _snapshot(cls, f"agents.{name}") for name, cls in agents.items()}


def _snapshot(cls: type, key: str) -> "Snapshot":
    from tolman.core.snapshot import Snapshot
    from tolman.planning.assignments import assigned_in, users_modules

    try:
        snapshot, compared = Snapshot.of(cls, {}), set[str]()
        while (modules := users_modules(snapshot.modules)) - compared:  # A value may bring more.
            compared |= modules
            if assigned := assigned_in(compared, key):
                snapshot = Snapshot.of(cls, assigned)
    except PicklingError as error:
        raise InputError(
            f"{key}: {cls.__name__} cannot be copied for its cells, because of {error}. "
            "Make such an object in __init__, or move the code to a module of its own"
        ) from None
    return snapshot


def _target(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"
