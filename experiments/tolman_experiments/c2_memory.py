"""C2, a control: can the agent hold a cue in mind along a corridor?"""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval

from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.mazes.t_maze import TMaze, t_maze
from tolman_envs.sampling import first_fit, split_of
from tolman_envs.walks import along
from tolman_envs.world import World, bare
from tolman_experiments.navigation import PATIENCE, record
from tolman_experiments.phases import Arm, Probe, Recording, Replay, Test, reward
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class Memory(Test):
    """The symbol at the start says which arm pays, and nothing after it does.

    Recorded trials choose an arm at random. Each probe is led to the choice point, where the way
    back is shut, and scores 1 for the right arm. An agent without memory scores 0.5.
    """

    corridor: Annotated[int, Interval(ge=4, le=20)]
    trials: Annotated[int, Ge(1)]
    probes: Annotated[int, Ge(1)]

    def objection(self, family: Any) -> str | None:
        return None if isinstance(family, Grids) else "its corridor is built on a grid"

    def arms(self, family: Grids, seeds: Seeds) -> dict[str, Arm]:
        rng = seeds.rng("c2")

        def attempt() -> TMaze | None:
            maze = t_maze(self.corridor, rng)
            return maze if maze and split_of(maze.layout.fingerprint) == seeds.split else None

        maze = first_fit(attempt, f"{seeds.split} corridor")
        cued = _cued_worlds(maze, family.furnish(bare(maze.layout), rng), rng)

        def trial(index: int) -> Recording:
            cue, chosen = rng.integers(2, size=2).tolist()
            walk = along(cued[cue], [*maze.corridor, maze.arms[chosen]])
            walk.probabilities[-1] = 0.5
            return record(cued[cue], walk, maze.arms[cue], traps=maze.arms, new_world=index == 0)

        def probe(cue: int) -> Probe:
            task = Navigation(
                cued[cue], maze.arms[cue], maze.corridor[0], traps=[maze.arms[1 - cue]]
            )
            lead_in = cued[cue].actions_along(maze.corridor)
            return Probe(task, lead_in, PATIENCE, {"score": reward}, {"cue": cue})

        recordings = Replay([trial(index) for index in range(self.trials)])
        return {"main": Arm([recordings, *(probe(cue) for cue in [0, 1] * self.probes)])}


def _cued_worlds(maze: TMaze, world: World, rng: np.random.Generator) -> list[World]:
    """A world for each arm, told apart only by a new symbol at the start."""
    shut = ((maze.corridor[-1], maze.corridor[-2]),)
    worlds = []
    for cue in world.symbol_count + rng.permutation(2):
        symbols = world.symbols.copy()
        symbols[maze.corridor[0]] = cue
        worlds.append(
            replace(world, symbols=symbols, symbol_count=world.symbol_count + 2, closed=shut)
        )
    return worlds
