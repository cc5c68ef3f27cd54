"""Scaling: latent learning in ever larger mazes, from ever less exploration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from annotated_types import Interval

from tolman_envs.families import Family
from tolman_envs.walks import Walk
from tolman_experiments.mapless import mapless_arm
from tolman_experiments.navigation import record_series
from tolman_experiments.phases import Arm, Measures
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import senses_of, through_senses
from tolman_experiments.t1_latent import LatentLearning

SHARES = {"main": 1, "half": 1 / 2, "quarter": 1 / 4, "eighth": 1 / 8, "sixteenth": 1 / 16}


@dataclass(frozen=True)
class Scaling(LatentLearning):
    """T1's main arm, repeated with a half, a quarter, an eighth and a sixteenth of the walk.

    The measure `solved` says whether any of these arms scored `enough`. If so, `exploration_needed`
    is the steps per place of the shortest that did. The other settings are T1's.

    Attributes:
        enough: The score at which an arm counts as solved.
    """

    version = 1

    enough: Annotated[float, Interval(gt=0, le=1)]

    conditions = (*SHARES, "mapless")

    def __post_init__(self) -> None:
        if self.patches:
            raise ValueError("patches must be false: a share of the walks would miss some")

    def objection(self, family: Any) -> str | None:
        if senses_of(family).explored < 1:
            return "it cuts the exploration itself. Lower test.settings.exploration, not explored"
        return super().objection(family)

    @through_senses
    def arms(self, family: Family, seeds: Seeds) -> dict[str, Arm]:
        script = self.script(family, seeds)
        steps = self._steps(script.world)
        return {
            name: script.after(record_series(script.world, [*_first(script.walks, steps * share)]))
            for name, share in SHARES.items()
        } | {"mapless": mapless_arm(script.world, script.afterwards)}

    def across(self, conditions: Mapping[str, Measures]) -> Measures:
        if not conditions.keys() >= SHARES.keys():
            return {}
        sufficient = [SHARES[name] for name in SHARES if conditions[name]["score"] >= self.enough]
        if not sufficient:
            return {"solved": 0.0}
        return {"solved": 1.0, "exploration_needed": int(self.exploration) * min(sufficient)}


def _first(walks: Sequence[Walk], steps: float) -> Iterator[Walk]:
    left = round(steps)
    for walk in walks:
        if left > 0:
            yield walk.part(0, left)
        left -= len(walk)
