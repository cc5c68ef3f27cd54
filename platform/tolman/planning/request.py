"""From overrides to a plan. Each check loads only what it needs, so refusals come quickly."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolman.config import files as config_files
from tolman.config.compose import compose
from tolman.config.schema import AgentConfig, Config, parse_config
from tolman.errors import InputError, suggest
from tolman.planning.preflight import check_resources
from tolman.planning.registration import split_registration

if TYPE_CHECKING:
    from tolman.planning.plan import Plan


def make_plan(overrides: Sequence[str], config_dir: Path | None = None) -> "Plan":
    """Compose and check a study's config, and return its plan. Raises `InputError` if bad."""
    with _gc_paused(), config_files.merged(config_dir) as folder:
        registration, overrides = split_registration(overrides)
        if registration:
            values = registration.config_with(_with_any_experiment(overrides, folder))
        else:
            values = compose(overrides, folder)
        config = checked_config(values)

        from tolman.planning.plan import build_plan

        return build_plan(config, registration, overrides, folder)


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
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    return config


def built_in_agents() -> dict[str, AgentConfig]:
    with config_files.merged(None) as folder:
        every = ",".join(config_files.options(folder, "agents"))
        return parse_config(_with_any_experiment([f"agents=[{every}]"], folder)).agents


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Imports make many objects and little garbage, so the collector would only slow them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _with_any_experiment(overrides: Sequence[str], folder: Path) -> dict[str, Any]:
    """For the keys that do not depend on the experiment."""
    experiment = config_files.options(config_files.BUILT_IN, "experiment")[0]
    return compose([f"experiment={experiment}", *overrides], folder)
