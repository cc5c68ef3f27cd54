"""T2, detour: when the known route is blocked, does the agent take the best other one at once?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.mazes.detour import DetourMaze, detour_maze
from tolman_envs.sampling import rejection_sample, shuffled
from tolman_envs.walks import along, explore, lead_in
from tolman_envs.world import World, bare
from tolman_experiments import navigation
from tolman_experiments.navigation import STEP_LIMIT_FACTOR, efficiency, entered_first, record
from tolman_experiments.phases import Arm, Measures, Phase, Probe, ProbeResult, Replay, Scorer, Test
from tolman_experiments.seeds import Seeds

RIGHT_ROUTE = {"a": 1, "b": 2}
"""Block A makes the second route right, and block B the third."""


@dataclass(frozen=True)
class Detour(Test):
    """Exploration of three routes without entering the goal, rewarded runs, and then a block.

    The runs take the shortest route, or in the `classic` condition each route in turn. A trial is
    two probes that differ only in the block. It scores 1 if the first route entered is correct in
    both. Mastery is the efficiency from the start while nothing is blocked.

    Attributes:
        exploration: Recorded reward-free steps per place.
        runs: The number of recorded rewarded runs.
        trials: The number of pairs of probes.
        recovery: Steps of online practice under block B, for a learning curve.
    """

    version = 1

    conditions = ("main", "classic")

    exploration: Annotated[int, Ge(1)]
    runs: Annotated[int, Ge(3)]
    trials: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]

    def objection(self, family: Any) -> str | None:
        return None if isinstance(family, Grids) else "its three routes are built on a grid"

    def arms(self, family: Grids, seeds: Seeds) -> dict[str, Arm]:
        maze, world = self.world(family, seeds)
        rng = seeds.rng("t2")
        walk = explore(world, self.exploration * world.places, rng, avoid={maze.goal})
        trials = [p for trial in range(self.trials) for p in _trial(trial, maze, world, rng)]
        blocked = world.blocked(maze.blocks["b"])
        afterwards: list[Phase] = [
            *(_mastery(maze, world, rng) for _ in range(3)),
            *shuffled(trials, rng),  # The order must not reveal the block.
            navigation.practice("recovery", blocked, maze.goal, [maze.start], self.recovery),
        ]

        def rewarding(routes: Sequence[list[int]]) -> Arm:
            taken = islice(cycle(routes), self.runs)
            runs = [along(world, _to_fork(maze, world, rng) + route) for route in taken]
            rewarded = [record(world, run, maze.goal) for run in runs]
            return Arm([Replay([record(world, walk, new_world=True), *rewarded]), *afterwards])

        return {"main": rewarding(maze.routes[:1]), "classic": rewarding(maze.routes[::-1])}

    def world(self, family: Grids, seeds: Seeds) -> tuple[DetourMaze, World]:
        """Sample the cell's maze, and return it with its unblocked world."""
        rng = seeds.rng("t2 world")

        def attempt() -> DetourMaze | None:
            maze = detour_maze(family.side, rng)
            return maze if family.admits(bare(maze.layout), seeds.split) else None

        maze = rejection_sample(attempt, f"{seeds.split} maze with three routes")
        return maze, family.furnish(bare(maze.layout), rng)

    def measures(self, probes: Iterable[ProbeResult]) -> Measures:
        probes = list(probes)
        right: dict[object, bool] = defaultdict(lambda: True)
        for result in probes:
            if block := result.labels.get("block"):
                right[result.labels["trial"]] &= result.measures[f"block_{block}"] == 1
        return {"score": fmean(right.values()), **super().measures(probes)}


def _to_start(maze: DetourMaze, world: World, rng: np.random.Generator) -> list[int]:
    """Sample a lead-in to the start that avoids the first route, and so sees neither block."""
    return lead_in(world, [maze.start], rng, avoid=set(maze.routes[0][1:]))


def _to_fork(maze: DetourMaze, world: World, rng: np.random.Generator) -> list[int]:
    """Extend that lead-in up the stem, to just before the fork, where each route begins."""
    return _to_start(maze, world, rng) + maze.stem[1:-1]


def _limit(maze: DetourMaze) -> int:
    return STEP_LIMIT_FACTOR * (len(maze.routes[2]) - 1)


def _mastery(maze: DetourMaze, world: World, rng: np.random.Generator) -> Probe:
    lead = _to_start(maze, world, rng)
    return navigation.probe(world, maze.goal, lead, _limit(maze), {"mastery": efficiency})


def _trial(trial: int, maze: DetourMaze, world: World, rng: np.random.Generator) -> Iterator[Probe]:
    """Yield a probe per block. Its lead-in walks into the block, and returns to the fork."""
    to_fork = _to_fork(maze, world, rng)
    entrances = [route[1] for route in maze.routes]
    for name, (before, beyond) in maze.blocks.items():
        out = maze.routes[0][: maze.routes[0].index(before) + 1]
        actions = world.actions_along([*to_fork, *out, beyond]) + world.actions_along(out[::-1])
        scorers: dict[str, Scorer] = {
            f"block_{name}": partial(entered_first, entrances, entrances[RIGHT_ROUTE[name]]),
            "efficiency": efficiency,
        }
        task = Navigation(world.blocked((before, beyond)), maze.goal, to_fork[0])
        labels: dict[str, Any] = {"trial": trial, "block": name, "entrances": str(entrances)}
        yield Probe(task, actions, _limit(maze), scorers, labels)
