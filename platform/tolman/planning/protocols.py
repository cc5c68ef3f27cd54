"""The name under which a test's results are reported, and how a study departs from it."""

from functools import cache
from typing import Any

from tolman.config import files
from tolman.config.compose import compose
from tolman.config.schema import Config, parse_config
from tolman.core.cell import Component
from tolman.core.identity import is_released
from tolman.errors import InputError


def protocol_name(config: Config, test: Component) -> str:
    """Such as `t2_detour-v1`. A test whose code is not as released also gets that code's hash."""
    name = config.protocol or config.experiment
    return name if is_released(test.source) else f"{name}+{test.source[:8]}"


def departures(config: Config) -> tuple[str, ...]:
    """The keys whose values differ from those of the built-in protocol that the config names."""
    experiment = str(config.protocol).rpartition("-v")[0]
    if experiment not in files.options(files.BUILT_IN, "experiment"):
        return ()
    known = config.profile in files.options(files.BUILT_IN, "profile")
    usual, own = _built_in(experiment, config.profile if known else "quick"), _definition(config)
    return tuple(key for key in usual | own if usual.get(key) != own.get(key))


@cache
def _built_in(experiment: str, profile: str) -> dict[str, Any]:
    overrides = [f"experiment={experiment}", f"profile={profile}", "agents=[]"]
    return _definition(parse_config(compose(overrides, files.BUILT_IN)))


def _definition(config: Config) -> dict[str, Any]:
    if config.test is None:
        raise InputError(f"protocol: {config.experiment} is several tests. Name one of them")
    return {
        "test._target_": config.test.target,
        **{f"test.settings.{name}": value for name, value in config.test.settings.items()},
        **{f"criteria.{name}": value for name, value in config.criteria.items()},
        "mastery": config.mastery,
    }
