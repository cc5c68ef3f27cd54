"""C1, a control: can the agent learn a habit at all?"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from tolman_envs.families import Family
from tolman_envs.walks import forage
from tolman_experiments.navigation import practice, probes_from, record_series, why_not_navigable
from tolman_experiments.phases import Arm, Phase, Replay, Test
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import through_senses


@dataclass(frozen=True)
class Habit(Test):
    """Navigation to a fixed goal: rewarded recordings, practice, then probes of path efficiency.

    Attributes:
        exploration: Recorded steps per place.
        practice: Steps of online interaction.
        probes: The number of evaluation episodes.
    """

    version = 1

    exploration: Annotated[int, Ge(1)]
    practice: Annotated[int, Ge(0)]
    probes: Annotated[int, Ge(1)]

    def objection(self, family: Any) -> str | None:
        return why_not_navigable(family)

    @through_senses
    def arms(self, family: Family, seeds: Seeds) -> dict[str, Arm]:
        rng = seeds.rng("c1")
        world = family.world(rng, seeds.split)
        goal = int(rng.integers(world.places))
        distances = world.distances(goal)
        walks = forage(world, goal, self.exploration * world.places, rng)
        anywhere = rng.permutation(np.flatnonzero(distances > 0)).tolist()
        far = np.flatnonzero(distances >= np.median(distances))
        phases: list[Phase] = [
            Replay(record_series(world, walks, goal)),
            practice("practice", world, goal, anywhere, self.practice),
            *probes_from(np.resize(rng.permutation(far), self.probes).tolist(), world, goal, rng),
        ]
        return {"main": Arm(phases)}
