"""From overrides to a plan. Each check loads only what it needs, so refusals come quickly."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolman.config import files as config_files
from tolman.config.compose import compose
from tolman.config.files import PRIMARY
from tolman.config.schema import AgentConfig, Config, parse_config
from tolman.core.garbage import seldom_collected
from tolman.errors import InputError, suggest
from tolman.planning.classes import as_targets, snapshots_of
from tolman.planning.preflight import check_resources
from tolman.planning.registration import Registration, split_registration

if TYPE_CHECKING:
    from tolman.planning.plan import Plan


def make_plan(
    overrides: Sequence[str],
    config_dir: Path | None = None,
    classes: Mapping[str, type] | None = None,
) -> "Plan":
    """Compose and check a study's config, and return its plan. Raises `InputError` if bad.

    `classes` are further agents, by name.
    """
    with config_files.merged(config_dir) as folder:
        return plan_in(folder, overrides, classes=classes)


def plan_in(
    folder: Path,
    overrides: Sequence[str],
    name: str = PRIMARY,
    now: datetime | None = None,
    classes: Mapping[str, type] | None = None,
) -> "Plan":
    """The same, from a folder of merged files, with a primary config and the time of `${now}`."""
    with seldom_collected():
        registration, overrides = split_registration(overrides)
        if classes is not None and (targets := as_targets(classes)):
            if registration:
                raise InputError(
                    "agents: a pre-registered study takes its agents from its registration. Put "
                    "the class in a module, and freeze the study with its _target_"
                )
            overrides = [*targets, *overrides]
        config = checked_config(_values(folder, overrides, name, now, registration))

        from tolman.planning.notices import notices
        from tolman.planning.plan import build_plan

        snapshots = snapshots_of(classes or {}, config)
        plan = build_plan(config, registration, overrides, folder, snapshots)
        return replace(plan, notices=notices(plan, overrides))


def values_in_force(
    folder: Path, overrides: Sequence[str], name: str, now: datetime, *, resolve: bool
) -> dict[str, Any]:
    """The config that the study would have. Raises `InputError` if the schema refuses it."""
    registration, overrides = split_registration(overrides)
    parse_config(values := _values(folder, overrides, name, now, registration))
    if not resolve and not registration:
        values = compose(overrides, folder, name, resolve=False)
    overlays = {e: o for e, o in values.pop("overlays", {}).items() if e in values["includes"]}
    return values | ({"overlays": overlays} if overlays else {})


def checked_config(values: dict[str, Any]) -> Config:
    """Validate, make `output_dir` absolute, and put the working directory on `sys.path`."""
    config = parse_config(values)
    output_dir = Path(os.path.abspath(config.output_dir.expanduser()))  # noqa: PTH100
    config = config.model_copy(update={"output_dir": output_dir})
    for name in config.rerun:
        if name not in config.agents:
            hint = suggest(name, config.agents)
            raise InputError(f"rerun: '{name}' is not in this study. {hint}")
    check_resources(config)
    import_from_cwd()
    return config


def import_from_cwd() -> None:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)


@cache
def built_in_agents() -> Mapping[str, AgentConfig]:
    with config_files.merged(None) as folder:
        every = ",".join(config_files.options(folder, "agents"))
        agents = parse_config(compose([_any_experiment(), f"agents=[{every}]"], folder)).agents
        return {name: agent for name, agent in agents.items() if agent.baseline}


def _values(
    folder: Path,
    overrides: Sequence[str],
    name: str,
    now: datetime | None,
    registration: Registration | None,
) -> dict[str, Any]:
    if not registration:
        return compose(overrides, folder, name, now)
    frozen = registration.frozen["config"]
    names = {key: frozen[key] for key in ("experiment", "profile")}
    return registration.config_with(
        compose([_any_experiment(), *overrides], folder, name, now, names=names)
    )


def _any_experiment() -> str:
    """For the keys that do not depend on the experiment."""
    return f"experiment={config_files.options(config_files.BUILT_IN, 'experiment')[0]}"
