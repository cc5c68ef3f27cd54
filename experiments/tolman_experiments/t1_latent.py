"""T1, latent learning: is structure learned without reward there to use once a goal appears?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge
from numpy.typing import NDArray

from tolman_envs.families import Family
from tolman_envs.sampling import Split, first_fit
from tolman_envs.walks import Walk, forage
from tolman_envs.world import World
from tolman_experiments import navigation
from tolman_experiments.mapless import mapless_arm
from tolman_experiments.navigation import (
    ROUNDABOUT,
    SHOWN,
    record,
    record_series,
    why_not_navigable,
)
from tolman_experiments.phases import Arm, Phase, Recording, Replay, Test
from tolman_experiments.seeds import Seeds

FEWEST_STARTS = 3


@dataclass(frozen=True)
class Script:
    """What the arms of one cell share: the world, its exploration, and all that follows it."""

    world: World
    walks: list[Walk]
    run: Walk
    afterwards: list[Phase]

    def after(self, exploration: list[Recording]) -> Arm:
        shown = record(self.world, self.run, int(self.run.places[-1]))
        return Arm([Replay([*exploration, shown]), *self.afterwards])


@dataclass(frozen=True)
class LatentLearning(Test):
    """A walk without reward, one short run to a goal, then probes from distant starts.

    Each recorded way from those starts to the goal is roundabout, so copying one does not pay.
    Mastery is the efficiency over the last steps of the run that was shown.
    """

    exploration: Annotated[int, Ge(1)]
    probes: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]

    conditions: ClassVar[tuple[str, ...]] = ("main", "other_world", "fresh", "mapless", "rewarded")

    def objection(self, family: Any) -> str | None:
        return why_not_navigable(family)

    def arms(self, family: Family, seeds: Seeds) -> dict[str, Arm]:
        script, rng = self.script(family, seeds), seeds.rng("t1 controls")
        world, goal = script.world, int(script.run.places[-1])
        steps = self.exploration * world.places
        other = family.another(world, rng, seeds.split)
        return {
            "main": script.after(record_series(world, script.walks)),
            "other_world": script.after(record_series(other, family.explore(other, steps, rng))),
            "fresh": script.after([]),
            "mapless": mapless_arm(world, script.afterwards),
            "rewarded": script.after(record_series(world, forage(world, goal, steps, rng), goal)),
        }

    def script(self, family: Family, seeds: Seeds) -> Script:
        drawing, rng = seeds.rng("t1 world"), seeds.rng("t1")
        world, walks, run, distant = first_fit(
            lambda: self._draw(family, seeds.split, drawing),
            "distant starts from which no recording leads fairly straight to a goal",
        )
        goal, starts = int(run.places[-1]), _in_turn(distant, self.probes, rng)
        afterwards: list[Phase] = [
            *navigation.mastery_of(run, world, rng),
            *navigation.probes_from(starts, world, goal, rng),
            navigation.practice("recovery", world, goal, starts, self.recovery),
        ]
        return Script(world, walks, run, afterwards)

    def _draw(
        self, family: Family, split: Split, rng: np.random.Generator
    ) -> tuple[World, list[Walk], Walk, list[list[int]]] | None:
        """A world, its exploration, the run that shows the goal, and the starts on each side."""
        world = family.world(rng, split)
        walks = family.explore(world, self.exploration * world.places, rng)
        own = rng.spawn(1)[0]  # A run's length depends on symbols; the layouts drawn must not.
        for goal in rng.permutation(world.places)[:50].tolist():
            fewest = world.distances(goal)
            distant = fewest >= max(2 * SHOWN, fewest.max() / 2)
            distant &= _fewest_recorded(world, walks, goal) >= ROUNDABOUT * fewest
            if distant.sum() >= FEWEST_STARTS:
                run = navigation.run_to(goal, own.choice(distant.nonzero()[0]), world, own)
                distant &= _fewest_recorded(world, [run], goal) >= ROUNDABOUT * fewest
                sides = _by_side(world, distant.nonzero()[0].tolist(), goal)
                # From one side of a chain, repeating the rewarded move would always be right.
                if distant.sum() >= FEWEST_STARTS and (len(sides) > 1 or not family.one_layout):
                    return world, walks, run, sides
        return None


def _by_side(world: World, starts: list[int], goal: int) -> list[list[int]]:
    """The starts, grouped by the side from which their shortest way reaches the goal."""
    away = np.array([world.distances(door)[starts] for door in world.neighbours[goal]])
    sides = away.argmin(axis=0) if starts else []
    return [np.compress(sides == side, starts).tolist() for side in np.unique(sides)]


def _in_turn(sides: list[list[int]], count: int, rng: np.random.Generator) -> list[int]:
    """Starts from each side in turn."""
    queues = [cycle(rng.permutation(side).tolist()) for side in sides]
    return [next(queues[turn % len(queues)]) for turn in range(count)]


def _fewest_recorded(world: World, walks: Sequence[Walk], goal: int) -> NDArray[np.float64]:
    """For each place, the fewest steps in which any one walk went from it to the goal."""
    fewest = np.full(world.places, np.inf)
    for walk in walks:
        times = np.arange(len(walk.places))
        arrivals = np.where(walk.places == goal, times, np.inf)
        np.minimum.at(fewest, walk.places, np.minimum.accumulate(arrivals[::-1])[::-1] - times)
    return fewest
