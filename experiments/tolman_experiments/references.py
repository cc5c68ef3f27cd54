"""Reference policies: the best that recall or homing can do without a map.

They are idealised. Each is told its true place, which an agent would have to infer.
"""

import copy
import heapq
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import Any, Self

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.base import Agent, Context, Episode, Step
from tolman_envs.grid import Tile, moved
from tolman_envs.walks import Walk
from tolman_envs.world import World
from tolman_experiments.navigation import STEP_LIMIT_FACTOR, only_seen
from tolman_experiments.phases import Arm, Phase, Probe

UNSEEN_COST = 1.5
"""What `Homing` expects a passage that it has not seen to cost, in steps: it may be a wall."""


class Policy(ABC):
    """Chooses the actions of one episode, and is told the true place at each step."""

    @abstractmethod
    def choose(self, here: int, rng: np.random.Generator) -> int:
        """Return the action to take at `here`. It is then taken."""


@dataclass(frozen=True)
class Search:
    """A way to search without a map.

    Attributes:
        appeal: For each place, what decides between neighbours that were visited equally often.
        climb: An action, such as `parent`, to repeat at first for as long as it is open.
    """

    appeal: Sequence[float]
    climb: int | None = None


class Recall(Policy):
    """Follows the recorded stretch that leads soonest to the goal, choosing anew at each step.

    Where none does, it moves to the neighbour that it has visited least, but into no dead end.

    Args:
        world: The world.
        recalled: For each place, the steps to the goal as recalled, or infinity.
        search: How it searches.
    """

    def __init__(self, world: World, recalled: Sequence[float], search: Search) -> None:
        self.world, self.recalled = world, recalled
        self.appeal, self.climb = search.appeal, search.climb
        self.visits = [0] * world.places

    def choose(self, here: int, rng: np.random.Generator) -> int:
        self.visits[here] += 1
        row: list[int] = self.world.next_place[here].tolist()
        ways = self.world.neighbours[here]
        if self.recalled[here] < np.inf:
            return row.index(min(ways, key=self.recalled.__getitem__))
        if self.climb is not None and row[self.climb] != here:
            return self.climb
        self.climb = None
        neighbours, visits, appeal = self.world.neighbours, self.visits, self.appeal
        reluctance = [
            (len(neighbours[w]) == 1, visits[w], -appeal[w], rng.random(), w) for w in ways
        ]
        return row.index(min(reluctance)[-1])


def searches(world: World, visits: Sequence[float], warmth: Sequence[float]) -> list[Search]:
    """Return the ways to search: at random, towards the most `visits`, and off a grid upwards.

    Where observations name the places, it may also go towards the greatest `warmth`, and on a grid
    in the direction in which that rises overall.
    """
    plain = [0.0] * world.places
    climbing = [Search(visits, _climb(world))] if world.layout.relations else []
    ways = [Search(plain), Search(visits), *climbing]
    if not world.aliasing:
        ways.append(Search(warmth))
        if not world.layout.relations:
            tiles = world.layout.positions - world.layout.positions.mean(axis=0)
            slope = np.linalg.lstsq(tiles, np.array(warmth))[0]
            ways.append(Search((tiles @ slope).round(9).tolist()))  # Ties must not vary by machine.
    return ways


def warmth_of(world: World, recordings: Iterable[Iterable[int]], goal: int) -> list[float]:
    """Return, for each place, how much the recordings of it share with those of the goal.

    That is the mean share of their places. It needs no transition, and yet rises towards the goal.
    """
    bags = [set(places) for places in recordings]
    near = set[int]().union(*(bag for bag in bags if goal in bag))
    total, count = np.zeros((2, world.places))
    for bag in bags:
        total[list(bag)] += len(bag & near) / len(bag)
        count[list(bag)] += 1
    return list((total / np.maximum(count, 1)).tolist())


class Homing(Policy):
    """Makes the best of the passages that it has seen, and finds walls by walking into them.

    On a grid it knows the bounds and where the goal lies, and takes the shortest way that may be
    open. Elsewhere it takes a way that it has seen, or else climbs the hierarchy, and then tries
    the nearest action that it has not tried.

    Args:
        world: The world.
        run: The places of a run that ended at the goal.
        lead: The places of the lead-in.
    """

    def __init__(self, world: World, run: Sequence[int], lead: Sequence[int]) -> None:
        self.world, self.goal, self.climb = world, run[-1], _climb(world)
        self.known: dict[tuple[int, int], int] = {}
        for here, there in (*pairwise(run), *pairwise(lead)):
            self._note(here, there)
        self.tiles: list[Tile] = [(row, column) for row, column in world.layout.positions.tolist()]
        box = product(*map(range, world.layout.positions.max(axis=0) + 1))
        if not world.layout.relations:  # It cannot tell a solid tile from a place.
            self.tiles += sorted({(row, column) for row, column in box} - {*self.tiles})
        self.place_at = {tile: place for place, tile in enumerate(self.tiles)}
        self.plan: list[int] = []

    def choose(self, here: int, rng: np.random.Generator) -> int:
        self.plan = self.plan or self._plan(here, rng)
        action = self.plan.pop(0)
        self.known[here, action] = there = self.world.next_place.item(here, action)
        if there == here:
            self.plan, self.climb = [], None
        else:
            self._note(here, there)
        return action

    def guesses(self, route: Sequence[int]) -> int:
        """Return how many steps of `route` it has not seen, and would not take by climbing."""
        steps = zip(route, self.world.actions_along(route), strict=False)
        return sum(step not in self.known and step[1] != self.climb for step in steps)

    def _note(self, here: int, there: int) -> None:
        forth, back = self.world.actions_along([here, there, here])
        self.known |= {(here, forth): there, (there, back): here}

    def _plan(self, here: int, rng: np.random.Generator) -> list[int]:
        if plan := cheapest(here, self.goal.__eq__, self._moves, self._estimate):
            return plan
        if self.climb is not None:
            return [self.climb]

        def untried(place: int) -> list[int]:
            return [a for a in range(self.world.actions) if (place, a) not in self.known]

        plan = cheapest(here, lambda place: bool(untried(place)), self._moves)
        return plan or [int(rng.choice(untried(here)))]

    def _estimate(self, place: int) -> float:
        if self.world.layout.relations:
            return 0.0
        (row, column), (goal_row, goal_column) = self.tiles[place], self.tiles[self.goal]
        return UNSEEN_COST * (abs(row - goal_row) + abs(column - goal_column))

    def _moves(self, here: int) -> Iterable[tuple[int, int, float]]:
        for action in range(self.world.actions):
            if (here, action) in self.known:
                yield action, self.known[here, action], 1.0
            elif not self.world.layout.relations:
                beyond = self.place_at.get(moved(self.tiles[here], action), here)
                yield action, beyond, UNSEEN_COST


def cheapest(
    start: Any,
    is_end: Callable[[Any], bool],
    moves: Callable[[Any], Iterable[tuple[int, Any, float]]],
    estimate: Callable[[Any], float] = lambda node: 0.0,
) -> list[int]:
    """Return the actions of the path to an end that A* finds, or none if there is no path.

    `moves` gives each action at a node, with the node that it leads to and its cost. `estimate`
    guesses the cost that remains from a node.
    """
    queue: list[tuple[float, list[int], float, Any]] = [(0.0, [], 0.0, start)]
    reached = set()
    while queue:
        _, actions, cost, here = heapq.heappop(queue)
        if is_end(here):
            return actions
        if here not in reached:
            reached.add(here)
            for action, there, price in moves(here):
                if there not in reached:
                    total = cost + price
                    heapq.heappush(
                        queue, (total + estimate(there), [*actions, action], total, there)
                    )
    return []


def recalled_steps(world: World, walks: Sequence[Walk], run: Walk) -> list[float]:
    """Return, for each place, the fewest steps to the goal within any one walk and the run.

    A walk counts in both directions and with all of its loops cut out.
    """
    steps = np.full(world.places, np.inf)
    for walk in (run, *walks):
        if np.isin(walk.places, run.places).any():
            steps = np.minimum(steps, _within(world, [walk, run], int(run.places[-1])))
    return list(steps.tolist())


def simulate(
    policy: Policy, world: World, start: int, goal: int, fewest: int, rng: np.random.Generator
) -> float:
    """Return the efficiency of one episode of `policy`, from a start `fewest` steps away."""
    here = start
    for taken in range(1, STEP_LIMIT_FACTOR * fewest + 1):
        here = world.next_place.item(here, policy.choose(here, rng))
        if here == goal:
            return fewest / taken
    return 0.0


def reference_arm(
    world: World, policy: Callable[[list[int]], Policy], phases: Sequence[Phase]
) -> Arm:
    """Return a control arm in which `policy(places of the lead-in)` takes the probes.

    It has no practice, where no lead-in tells the policy its place.
    """
    probes = [phase for phase in phases if isinstance(phase, Probe)]
    return Arm(probes, reference=partial(_Informed, world=world, policy=policy))


class _Informed(Agent):
    """Finds its place in the true world, which a lead-in always allows, and tells a policy."""

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        world: World,
        policy: Callable[[list[int]], Policy],
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.world, self.make_policy = world, policy

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Ignore the recordings."""

    def begin(self, observation: Any, context: Context) -> None:
        self.paths = self._fitting(np.arange(self.world.places)[:, None], observation)
        self.policy: Policy | None = None

    def observe(self, step: Step) -> None:
        paths = self.paths
        if self.policy is None:  # A lead-in never hits a wall.
            paths = paths[self.world.open[paths[:, -1], step.action]]
        paths = np.column_stack([paths, self.world.next_place[paths[:, -1], step.action]])
        self.paths = self._fitting(paths, step.next_observation)

    def act(self, observation: Any) -> int:
        self.policy = self.policy or self.make_policy(self.paths[0].tolist())
        return self.policy.choose(int(self.paths[0, -1]), self.rng)

    def fork(self, seed: int) -> Self:
        twin = copy.copy(self)
        twin.rng = np.random.default_rng(seed)
        return twin

    def _fitting(self, paths: NDArray[np.int64], observation: Any) -> NDArray[np.int64]:
        ends = paths[:, -1]
        same_exits = (self.world.exits[ends] == observation["exits"]).all(axis=1)
        return np.asarray(paths[same_exits & (self.world.symbols[ends] == observation["symbol"])])


def _climb(world: World) -> int | None:
    """Off a grid, the action that leads up: the one that most often leads on, and not down.

    Down is as the layout is drawn. One such as `spouse` only leads back when it is repeated.
    """
    if not world.layout.relations:
        return None
    twice = np.take_along_axis(world.next_place, world.next_place, axis=0)
    onward = world.open & (twice != np.arange(world.places)[:, None])
    rows = world.layout.positions[:, 0]
    return int((onward & (rows[world.next_place] <= rows[:, None])).sum(axis=0).argmax())


def _within(world: World, walks: Sequence[Walk], goal: int) -> NDArray[np.float64]:
    steps = only_seen(world, *(walk.places.tolist() for walk in walks)).distances(goal)
    return np.where(steps < 0, np.inf, steps)
