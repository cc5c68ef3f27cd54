"""How a study differs from the released protocol that it names."""

from collections.abc import Mapping
from typing import Any

from tolman.core.identity import released


def departures(protocol: str, profile: str, own: dict[str, Any]) -> tuple[str, ...]:
    """The keys in which a `definition` differs from that of a released protocol."""
    profiles = released().get(protocol.partition("+")[0], {"quick": own})
    usual = profiles.get(profile, profiles["quick"])
    return tuple(key for key in usual | own if usual.get(key) != own.get(key))


def definition(
    test: Mapping[str, Any], criteria: Mapping[str, float], mastery: float | None
) -> dict[str, Any]:
    """All that makes a protocol, by config key. `test` has the `target` and its `settings`."""
    return {
        "test._target_": test["target"],
        **{f"test.settings.{name}": value for name, value in test["settings"].items()},
        **{f"criteria.{name}": value for name, value in criteria.items()},
        "mastery": mastery,
    }
