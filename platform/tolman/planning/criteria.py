"""Criteria: contrasts between conditions, each with the value that it must exceed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tolman.errors import InputError, suggest


@dataclass(frozen=True)
class Criterion:
    """The score under `condition`, minus that under `control`, must exceed `threshold`."""

    condition: str
    control: str | None
    threshold: float

    @property
    def conditions(self) -> tuple[str, ...]:
        return (self.condition, self.control) if self.control else (self.condition,)

    @property
    def name(self) -> str:
        return "-".join(self.conditions)


def choose_conditions(
    declared: Mapping[str, float], asked: Sequence[str], available: Sequence[str]
) -> tuple[tuple[str, ...], tuple[Criterion, ...]]:
    """The conditions to run, with `main` and the controls that they need, and their criteria."""
    criteria = []
    for name, threshold in declared.items():
        condition, _, control = name.partition("-")
        criteria.append(Criterion(condition, control or None, threshold))
        _require_known(criteria[-1].conditions, available, f"criteria.{name}")
    _require_known(asked, [*available, "all"], "conditions")
    wanted = {"main", *(available if "all" in asked else asked)}
    kept = tuple(c for c in criteria if c.condition in wanted)
    wanted.update(name for criterion in kept for name in criterion.conditions)
    return tuple(name for name in available if name in wanted), kept


def check_attainable(
    criteria: Mapping[str, float], mastery: float | None, fractions: Collection[str]
) -> None:
    """Refuse a threshold that no agent could meet. `fractions` are the measures of at most 1."""
    for name, threshold in criteria.items():
        if "score" in fractions and threshold >= 1:
            raise InputError(
                f"criteria.{name}: no score can exceed {threshold:g}, since this test's scores lie "
                "between 0 and 1. Write 60% as 0.6"
            )
    if "mastery" in fractions and mastery is not None and mastery > 1:
        raise InputError(
            f"mastery: no agent can reach {mastery:g}, since this test's mastery lies between 0 "
            "and 1. Write 50% as 0.5"
        )


def _require_known(names: Sequence[str], valid: Sequence[str], key: str) -> None:
    for name in names:
        if name not in valid:
            raise InputError(f"{key}: this test has no condition '{name}'. {suggest(name, valid)}")
