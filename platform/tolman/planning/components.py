"""Checks each class that a config names, and pins it to its source."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tolman.config.schema import AgentConfig, Config, Target
from tolman.config.targets import aliases, arguments, defaults, find_class
from tolman.core.cell import Cell, Component
from tolman.core.identity import reload_edited, source_hash
from tolman.errors import InputError
from tolman_agents.base import Agent
from tolman_experiments.phases import Arm, Test


@dataclass(frozen=True)
class AgentSpec:
    """An agent in a study. `defaults` has the first candidate's value of each searched setting."""

    name: str
    config: AgentConfig
    component: Component
    defaults: dict[str, Any]
    former: dict[str, str]


def check_targets(config: Config) -> None:
    """Every class that the config itself names, with its settings."""
    for name, agent in config.agents.items():
        _check_agent(agent, f"agents.{name}")
    for name, env in config.envs.items():
        _checked(env, f"envs.{name}")
    if config.test:
        _checked(config.test, "test", Test)


def pin(config: Target, key: str, base: type = object) -> tuple[type, Component]:
    """The class that a config names, and its description with checked settings."""
    cls, component = _checked(config, key, base)
    return cls, replace(component, source=source_hash(component.module, config.depends_on))


def with_settings(component: Component, cls: type, more: Mapping[str, Any], key: str) -> Component:
    """The component with further settings. Numbers take their right type, so 1e4 is 10000."""
    given = renamed(component.settings, cls) | renamed(more, cls)
    converted = arguments(cls, given, key)
    settings = {n: v if type(v) in (int, float) else given[n] for n, v in converted.items()}
    return replace(component, settings=settings)


def build(component: Component, key: str, *handed: Any) -> Any:
    """An instance. Its constructor gets `handed` and then its own copy of the settings."""
    cls = find_class(component.target, key)
    settings = json.loads(json.dumps(component.settings))
    return cls(*handed, **arguments(cls, settings, f"{key}.settings"))


def arms_of(cell: Cell, *, miniature: bool = False) -> dict[str, Arm]:
    test: Test = build(cell.test, "test")
    return (test.miniature() if miniature else test).arms(build(cell.family, "envs"), cell.seeds)


def enter(name: str, config: AgentConfig) -> AgentSpec:
    cls, component = pin(config, f"agents.{name}", Agent)
    first = defaults(cls) | component.settings
    config = config.model_copy(update={"search": renamed(config.search, cls)})
    former = {new: old for old, new in aliases(cls).items()}
    return AgentSpec(
        name, config, component, {s: first[s] for s in config.search if s in first}, former
    )


def renamed(settings: Mapping[str, Any], cls: type) -> dict[str, Any]:
    return {aliases(cls).get(name, name): value for name, value in settings.items()}


def _checked(config: Target, key: str, base: type = object) -> tuple[type, Component]:
    bare = Component(config.target, {}, tuple(config.depends_on), source="")
    try:
        reload_edited(bare.module)
    except Exception as error:
        raise InputError(f"{key}._target_: reloading {bare.module} failed: {error!r}") from error
    cls = find_class(config.target, key, base)
    for name in config.depends_on:
        if not Path(name).exists():
            raise InputError(f"{key}.depends_on: there is no file {Path(name).absolute()}")
    return cls, with_settings(bare, cls, config.settings, f"{key}.settings")


def _check_agent(config: AgentConfig, key: str) -> None:
    cls, component = _checked(config, key, Agent)
    for setting, where in config.search.items():
        values = where.extremes
        if where.uniform or where.log_uniform:
            values.append(values[0] + (values[1] - values[0]) / 7**0.5)  # Not for whole numbers.
        for value in values:
            with_settings(component, cls, {setting: value}, f"{key}.search")
