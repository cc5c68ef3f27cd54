"""C2, a control: can the agent remember a cue along a corridor?"""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval

from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.mazes.t_maze import TMaze, t_maze
from tolman_envs.sampling import rejection_sample, split_of
from tolman_envs.walks import along
from tolman_envs.world import World, bare
from tolman_experiments.navigation import STEP_LIMIT_FACTOR, record
from tolman_experiments.phases import Arm, Probe, Recording, Replay, Test, reward
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import through_senses


@dataclass(frozen=True)
class Memory(Test):
    """A T-maze in which only the first observation says which arm is rewarded.

    Recorded trials choose an arm at random. Each probe leads the agent to the junction, where the
    way back is closed, and scores 1 for the rewarded arm. An agent without memory scores 0.5.

    Attributes:
        corridor: Steps from the cue to the junction.
        trials: The number of recorded trials.
        probes: The number of probes for each of the two cues.
    """

    version = 1

    corridor: Annotated[int, Interval(ge=4, le=20)]
    trials: Annotated[int, Ge(1)]
    probes: Annotated[int, Ge(1)]

    def objection(self, family: Any) -> str | None:
        if not isinstance(family, Grids):
            return "its corridor is built on a grid"
        return "with noise, a misread symbol could show the cue again" if family.noise else None

    @through_senses
    def arms(self, family: Grids, seeds: Seeds) -> dict[str, Arm]:
        rng = seeds.rng("c2")

        def attempt() -> TMaze | None:
            maze = t_maze(self.corridor, rng)
            return maze if maze and split_of(maze.layout.fingerprint) == seeds.split else None

        maze = rejection_sample(attempt, f"{seeds.split} corridor")
        cued = _cued_worlds(maze, family.furnish(bare(maze.layout), rng), rng)

        def trial(index: int) -> Recording:
            cue, chosen = rng.integers(2, size=2).tolist()
            walk = along(cued[cue], [*maze.corridor, maze.arms[chosen]])
            walk.probabilities[-1] = 0.5
            return record(cued[cue], walk, maze.arms[cue], traps=maze.arms, new_world=index == 0)

        def probe(cue: int) -> Probe:
            goal, trap = maze.arms[cue], maze.arms[1 - cue]
            task = Navigation(cued[cue], goal, maze.corridor[0], traps=[trap])
            lead_in = cued[cue].actions_along(maze.corridor)
            return Probe(task, lead_in, STEP_LIMIT_FACTOR, {"score": reward}, {"cue": cue})

        recordings = Replay([trial(index) for index in range(self.trials)])
        return {"main": Arm([recordings, *(probe(cue) for cue in [0, 1] * self.probes)])}


def _cued_worlds(maze: TMaze, world: World, rng: np.random.Generator) -> list[World]:
    """Return one world for each rewarded arm. They differ only in a new symbol at the start."""
    count, start = world.symbol_count, np.arange(world.places) == maze.corridor[0]
    world = replace(world, symbol_count=count + 2, closed=((maze.corridor[-1], maze.corridor[-2]),))
    cues = count + rng.permutation(2)
    return [replace(world, symbols=np.where(start, cue, world.symbols)) for cue in cues]
