"""Criteria: contrasts between conditions, each with the value that it must exceed."""

from collections.abc import Mapping, Sequence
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


def _require_known(names: Sequence[str], valid: Sequence[str], key: str) -> None:
    for name in names:
        if name not in valid:
            raise InputError(f"{key}: this test has no condition '{name}'. {suggest(name, valid)}")
