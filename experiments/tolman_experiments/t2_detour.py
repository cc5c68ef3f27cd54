"""T2, detour: when the known route is blocked, does the agent take the best other one at once?"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import cycle, groupby, islice, pairwise
from statistics import fmean
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.mazes.crossroads import crossroads_maze, most_places
from tolman_envs.mazes.detour import DetourMaze, detour_maze
from tolman_envs.mazes.ladder import Ladders
from tolman_envs.sampling import rejection_sample, shuffled
from tolman_envs.senses.symbols import assign_landmarks, distinguishing
from tolman_envs.walks import Walk, along, explore, lead_in, tour, wander
from tolman_envs.world import World, bare
from tolman_experiments import navigation
from tolman_experiments.navigation import (
    BRIEF_LIMIT_FACTOR,
    STEP_LIMIT_FACTOR,
    Exploration,
    efficiency,
    entered_first,
    first_entrance,
    record,
)
from tolman_experiments.phases import (
    Arm,
    Attempt,
    Measures,
    Probe,
    ProbeResult,
    Replay,
    Scorer,
    Test,
)
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import through_senses

RIGHT_ROUTE = {"a": 1, "b": 2}
"""Block A makes the second route right, and block B the third."""

PUSHES = 5
"""In `repeated`, each meeting tries the block this often. Thirty meetings then give more failures
than the recordings have crossings of that passage."""


@dataclass(frozen=True)
class Detour(Test):
    """Exploration of three routes without entering the goal, rewarded runs, and then a block.

    The runs take the shortest route, or in the `classic` condition each route in turn. A trial is a
    probe for each of the maze's blocks, and they differ in nothing else. It scores 1 if the first
    route entered is correct in all. Mastery is the efficiency from the start with nothing blocked.

    Attributes:
        exploration: Recorded reward-free steps per place, or `tour` for each passage of each walk
            once each way.
        runs: The number of recorded rewarded runs.
        trials: The number of trials.
        recovery: Steps of online practice under block B, for a learning curve.
        maze: `crossroads` has winding routes and three blocks, and no recording follows a side
            route to its end. The recordings of `winding_ladder` also differ with the junction only
            in their symbols. `ladder` is its smallest form, for landmarks. `straight` has two
            blocks, and is explored in one walk.
        meetings: How often the lead-ins of the condition `repeated` go from the fork to the block.
            With 0 there is no such condition.
        brief: Whether lead-ins are as short as they can be, from two steps, the step limit is
            halved, and mastery has one probe in place of three.
    """

    version = 1

    exploration: Exploration
    runs: Annotated[int, Ge(3)]
    trials: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]
    maze: Literal["straight", "crossroads", "ladder", "winding_ladder"] = "straight"
    meetings: Annotated[int, Ge(0)] = 0
    brief: bool = False

    @property
    def conditions(self) -> tuple[str, ...]:
        return ("main", "repeated", "classic") if self.meetings else ("main", "classic")

    def objection(self, family: Any) -> str | None:
        if not isinstance(family, Grids):
            return "its three routes are built on a grid"
        if self.maze == "ladder" and family.symbols is not None:
            return (
                "in the ladder maze the recordings share just one place, so only landmarks let "
                "them be joined. Use landmark_grid, or profile=quick"
            )
        return None

    @through_senses
    def arms(self, family: Grids, seeds: Seeds) -> dict[str, Arm]:
        maze, world = self.world(family, seeds)
        rng = seeds.rng("t2")
        walks = _exploration(maze, world, self.exploration, rng)
        probes = self._probes(maze, world, rng)
        blocked = world.blocked(maze.blocks["b"][0])
        recovery = navigation.practice("recovery", blocked, maze.goal, [maze.start], self.recovery)

        def rewarding(routes: Sequence[list[int]]) -> Replay:
            taken = islice(cycle(routes), self.runs)
            runs = [along(world, _to_fork(maze, world, self._lead, rng) + way) for way in taken]
            rewarded = [record(world, run, maze.goal) for run in runs]
            return Replay([*navigation.record_series(world, walks), *rewarded])

        repeated = []
        if self.meetings:  # They follow the same training as those of `main`.
            again = self._probes(maze, world, seeds.rng("t2 repeated"), self.meetings, PUSHES)
            repeated = [replace(probe, condition="repeated") for probe in again]
        return {
            "main": Arm([rewarding(maze.routes[:1]), *probes, *repeated, recovery]),
            "classic": Arm([rewarding(maze.routes[::-1]), *probes, recovery]),
        }

    def world(self, family: Grids, seeds: Seeds) -> tuple[DetourMaze, World]:
        """Sample the cell's maze, and return it with its unblocked world."""
        if type(family) is not Grids:
            return _world(self.maze, family, seeds)
        return deepcopy(_kept_world(self.maze, Grids(family.side, symbols=family.symbols), seeds))

    def measures(self, probes: Iterable[ProbeResult]) -> Measures:
        probes = list(probes)
        right: dict[object, bool] = defaultdict(lambda: True)
        for result in probes:
            if block := result.labels.get("block"):
                right[result.labels["trial"]] &= result.measures[f"block_{block}"] == 1
        return {"score": fmean(right.values()), **super().measures(probes)}

    def most_places(self, family: Grids) -> int:
        return Ladders.winding(family.side).most_places if self.maze == "winding_ladder" else 0

    @property
    def _lead(self) -> int:
        return navigation.lead_in_steps(self.brief)

    def _probes(
        self,
        maze: DetourMaze,
        world: World,
        rng: np.random.Generator,
        meetings: int = 1,
        pushes: int = 1,
    ) -> list[Probe]:
        """Return the probes of mastery, and then those of the trials."""
        factor = BRIEF_LIMIT_FACTOR if self.brief else STEP_LIMIT_FACTOR
        limit = factor * (len(maze.routes[2]) - 1)
        trials: list[Probe] = []
        for trial in range(self.trials):
            to_fork = _to_fork(maze, world, self._lead, rng)
            trials += _trial(trial, maze, world, to_fork, limit, meetings, pushes)
        leads = [_to_start(maze, world, self._lead, rng) for _ in range(1 if self.brief else 3)]
        mastery = [
            navigation.probe(world, maze.goal, lead, limit, {"mastery": efficiency})
            for lead in leads
        ]
        return mastery + shuffled(trials, rng)  # The order must not reveal the block.


def _world(kind: str, family: Grids, seeds: Seeds) -> tuple[DetourMaze, World]:
    rng = seeds.rng("t2 world")
    ladders = Ladders() if kind == "ladder" else Ladders.winding(family.side)
    samplers: dict[str, Callable[[np.random.Generator], DetourMaze]] = {
        "straight": partial(detour_maze, family.side),
        "crossroads": partial(crossroads_maze, family.side),
        "ladder": ladders.sample,
        "winding_ladder": ladders.sample,
    }
    symbols = most_places(family.side) if kind == "crossroads" else ladders.most_places

    def attempt() -> tuple[DetourMaze, World] | None:
        maze = samplers[kind](rng)
        empty = bare(maze.layout)
        if not family.admits(empty, seeds.split):
            return None
        if kind == "straight":
            return maze, family.furnish(empty, rng)
        if family.symbols is None:
            return maze, assign_landmarks(empty, symbols, rng)
        world = _aliased(maze, family, rng)
        return (maze, world) if world else None

    return rejection_sample(attempt, f"{seeds.split} maze with three routes")


_kept_world = lru_cache(maxsize=128)(_world)
"""Every agent meets the same worlds, and sampling one takes longer than a cheap agent's cell."""


def _aliased(maze: DetourMaze, family: Grids, rng: np.random.Generator) -> World | None:
    """Sample symbols with which the recordings join in one way, and a habit can take the runs."""
    empty, habit = bare(maze.layout), maze.stem[:-1] + maze.routes[0]
    if maze.gapless is None:
        return distinguishing(family.furnish(empty, rng), _overlaps(maze), habit, rng)
    # Neither these overlaps nor this world show the gaps, so the symbols cannot depend on them.
    overlaps = sorted(min(overlap, overlap[::-1]) for overlap in _overlaps(maze))
    gapless = family.furnish(bare(maze.gapless), rng)
    world = distinguishing(gapless, overlaps + _stretches(gapless), habit, rng, greedy=True)
    return world and replace(empty, symbols=world.symbols, symbol_count=world.symbol_count)


def _stretches(world: World) -> list[list[int]]:
    """Return every path of four places, or more in a large maze, in one of its directions.

    If two looked alike, a model that took them for one would describe the recordings more briefly.
    """
    paths = [[place] for place in range(world.places)]
    for _ in range(world.places // 40):
        paths = [[*path, p] for path in paths for p in world.neighbours[path[-1]] if p not in path]
    return [path for path in paths if path[0] < path[-1]]


def _overlaps(maze: DetourMaze) -> list[list[int]]:
    """Return the stretches that each piece has in common with the walks before it."""
    unseen, overlaps = set(maze.hidden), []
    for piece in maze.pieces:
        parts = groupby(piece, unseen.__contains__)
        overlaps += [list(places) for new, places in parts if not new]
        unseen -= set(piece)
    return [overlap for overlap in overlaps if len(overlap) > 1]


def _exploration(
    maze: DetourMaze, world: World, exploration: Exploration, rng: np.random.Generator
) -> list[Walk]:
    """Sample the long walk and then one in each piece. These share the hidden places' steps."""
    unseen, places = {maze.goal, *maze.hidden}, set(range(world.places))
    if exploration == "tour":
        # Each starts anywhere, or its first half would show the way that its route runs.
        walks = [tour(world, rng, avoid=places - {*piece}) for piece in maze.pieces]
        return [tour(world, rng, avoid=unseen), *walks]
    steps = exploration * world.places
    # A ladder's rails are its longest pieces, and the only ones whose places no other repeats.
    sizes = [int(len(piece) ** (1.5 if maze.gapless else 1)) for piece in maze.pieces]
    share = steps * len(maze.hidden) // world.places
    lengths = [share * size // sum(sizes) for size in sizes]
    walks = [_pace(world, *part, rng) for part in zip(maze.pieces, lengths, strict=True)]
    rest = steps - sum(map(len, walks))
    return [explore(world, rest, rng, avoid=unseen), *walks]


def _pace(world: World, corridor: list[int], steps: int, rng: np.random.Generator) -> Walk:
    """Sample a walk within `corridor`, from its first place, that takes every passage both ways."""
    outside = set(range(world.places)) - set(corridor)

    def attempt() -> Walk | None:
        walk = wander(world, corridor[0], steps, rng, avoid=outside)
        return walk if len(set(pairwise(walk.places.tolist()))) == 2 * len(corridor) - 2 else None

    return rejection_sample(attempt, f"walk of {steps} steps that takes every passage")


def _to_start(maze: DetourMaze, world: World, steps: int, rng: np.random.Generator) -> list[int]:
    """Sample a lead-in to the start that sees no block and no hidden place."""
    return lead_in(world, [maze.start], rng, avoid={*maze.routes[0][1:], *maze.hidden}, steps=steps)


def _to_fork(maze: DetourMaze, world: World, steps: int, rng: np.random.Generator) -> list[int]:
    """Extend that lead-in up the stem, to just before the fork, where each route begins."""
    return _to_start(maze, world, steps, rng) + maze.stem[1:-1]


def _trial(
    trial: int,
    maze: DetourMaze,
    world: World,
    to_fork: list[int],
    limit: int,
    meetings: int,
    pushes: int,
) -> Iterator[Probe]:
    """Yield a probe per block. In each meeting its lead-in walks into it, and back to the fork."""
    first, entrances = maze.routes[0], [route[1] for route in maze.routes]
    routes = [(f"route {number}", route) for number, route in enumerate(maze.routes, 1)]
    for name, blocks in maze.blocks.items():
        title = f"Block {name.upper()}: route {RIGHT_ROUTE[name] + 1} is right"
        scorers: dict[str, Scorer] = {
            f"block_{name}": partial(entered_first, entrances, entrances[RIGHT_ROUTE[name]]),
            "efficiency": efficiency,
        }
        diagnose = partial(_wrong_route, entrances, entrances[RIGHT_ROUTE[name]])
        labels: dict[str, Any] = {"trial": trial, "block": name, "entrances": str(entrances)}
        for block in blocks:
            out = first[: first.index(block[0]) + 1]
            meeting = world.actions_along(out) + world.actions_along(block) * pushes
            meeting += world.actions_along(out[::-1])
            actions = world.actions_along([*to_fork, first[0]]) + meeting * meetings
            task = Navigation(world.blocked(block), maze.goal, to_fork[0])
            yield Probe(
                task, actions, limit, scorers, labels, diagnose=diagnose, title=title, routes=routes
            )


def _wrong_route(entrances: list[int], right: int, attempt: Attempt) -> str:
    names = {right: "", entrances[0]: "went back into the blocked route", None: "entered no route"}
    return names.get(first_entrance(entrances, attempt), "took the other detour")
