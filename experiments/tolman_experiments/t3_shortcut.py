"""T3, shortcut: when new paths open, is the one that points at the goal taken?"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from tolman_envs.families import Grids
from tolman_envs.mazes.sunburst import Sunburst, sunburst
from tolman_envs.sampling import first_fit
from tolman_envs.walks import Walk, along, explore, lead_in
from tolman_envs.world import World, bare
from tolman_experiments import navigation
from tolman_experiments.navigation import PATIENCE, efficiency, entered_first, probe, record
from tolman_experiments.phases import Arm, Attempt, Phase, Replay, Scorer, Test
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class Shortcut(Test):
    """A walk, and rewarded runs from a room along a corridor. Then it closes and eight arms open.

    The score is whether the first arm entered leads to the goal. In `stitched` the arms are open
    from the start, and two walks between them cover the goal's arm, though neither covers it all.
    Mastery is the efficiency from the room's centre before the change, by the corridor's length.
    """

    exploration: Annotated[int, Ge(1)]
    runs: Annotated[int, Ge(1)]
    probes: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]

    conditions = ("main", "stitched")

    def objection(self, family: Any) -> str | None:
        return None if isinstance(family, Grids) else "a shortcut needs a generated grid"

    def arms(self, family: Grids, seeds: Seeds) -> dict[str, Arm]:
        maze, before = self.world(family, seeds)
        both = World(maze.layout, before.symbols, before.symbol_count)
        after, rng = both.blocked(*maze.corridor_passages), seeds.rng("t3")
        route = before.route(maze.centre, maze.goal)
        limit = PATIENCE * len(route)
        entrances = [arm[1] for arm in maze.arms]
        scorers: dict[str, Scorer] = {
            "score": partial(entered_first, entrances, entrances[0]),
            "efficiency": efficiency,
        }
        tours = [_tour(maze, after, rng) for _ in range(self.probes)]
        labels = {"entrances": str(entrances)}
        changed: list[Phase] = [
            *(probe(after, maze.goal, tour, limit, scorers, labels) for tour in tours),
            navigation.practice("recovery", after, maze.goal, [maze.centre], self.recovery),
        ]

        def kept_up(attempt: Attempt) -> float:
            arrived = attempt.places[-1] == maze.goal
            return min(1, (len(route) - 1) / len(attempt.actions)) * arrived

        def training(world: World, walks: list[Walk]) -> Arm:
            def to_centre() -> list[int]:
                return lead_in(world, route[:1], rng, avoid={maze.goal, *entrances})

            runs = [along(world, to_centre() + route[1:]) for _ in range(self.runs)]
            rewarded = [record(world, run, maze.goal) for run in runs]
            leads = [to_centre() for _ in range(3)]
            mastery = [probe(world, maze.goal, lead, limit, {"mastery": kept_up}) for lead in leads]
            return Arm(
                [Replay(navigation.record_series(world, walks) + rewarded), *mastery, *changed]
            )

        steps = self.exploration * int(before.in_use.sum())
        halves = [
            explore(both, steps // 2, rng, avoid={end}) for end in (maze.goal, maze.arms[0][0])
        ]
        return {
            "main": training(before, [explore(before, steps, rng, avoid={maze.goal})]),
            "stitched": training(both, halves),
        }

    def world(self, family: Grids, seeds: Seeds) -> tuple[Sunburst, World]:
        """The maze, and its world before the change."""
        rng = seeds.rng("t3 world")

        def attempt() -> tuple[Sunburst, World] | None:
            maze = sunburst(family.side, rng)
            world = bare(maze.layout).blocked(*maze.arm_passages)
            return (maze, family.furnish(world, rng)) if family.admits(world, seeds.split) else None

        return first_fit(attempt, f"{seeds.split} maze with a winding corridor")


def _tour(maze: Sunburst, world: World, rng: np.random.Generator) -> list[int]:
    """Once round the room from anywhere, either way, and on to its centre."""
    rim = np.roll(maze.rim[:: rng.choice([1, -1])], rng.integers(len(maze.rim))).tolist()
    return [*rim[:-1], *world.route(rim[-1], maze.centre)]
