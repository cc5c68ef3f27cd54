"""The name under which a test's results are reported, and how a study departs from it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from tolman.config import files
from tolman.config.compose import compose
from tolman.config.schema import Config, parse_config
from tolman.core.cell import Component
from tolman.core.identity import is_released


def protocol_name(config: Config, test: Component) -> str:
    """Such as `t2_detour-v1`. A test whose code is not as released also gets that code's hash."""
    name = config.protocol or config.experiment
    return name if is_released(test.source) else f"{name}+{test.source[:8]}"


def departures(
    protocol: str,
    profile: str,
    test: Mapping[str, Any],
    criteria: Mapping[str, float | None],
    mastery: float | None,
) -> tuple[str, ...]:
    """The config keys that differ from a built-in protocol. `test` has `target` and `settings`."""
    if (name := protocol.partition("+")[0]) not in built_in_protocols():
        return ()
    usual = _built_in(
        name, profile if profile in files.options(files.BUILT_IN, "profile") else "quick"
    )
    own = _definition(test, criteria, mastery)
    return tuple(key for key in usual | own if usual.get(key) != own.get(key))


@cache
def built_in_protocols() -> dict[str, str]:
    """Each one's caveat: what is known to pass it without a map, if it has been superseded."""
    found: dict[str, str] = {}
    for path in sorted(files.BUILT_IN.glob("experiment/*.yaml")):
        config = yaml.safe_load(path.read_bytes())
        found |= {config["protocol"]: ""} if "protocol" in config else {}
        found |= {name: old["caveat"] for name, old in config.get("protocols", {}).items()}
    return found


@cache
def _built_in(protocol: str, profile: str) -> dict[str, Any]:
    words = [
        f"experiment={protocol.rpartition('-')[0]}",
        f"protocol={protocol}",
        f"profile={profile}",
    ]
    config = parse_config(compose([*words, "agents=[]"], files.BUILT_IN))
    return _definition(vars(config.test), config.criteria, config.mastery)


def _definition(
    test: Mapping[str, Any], criteria: Mapping[str, float | None], mastery: float | None
) -> dict[str, Any]:
    return {
        "test._target_": test["target"],
        **{f"test.settings.{name}": value for name, value in test["settings"].items()},
        **{f"criteria.{name}": value for name, value in criteria.items()},
        "mastery": mastery,
    }
