"""Trajectories through a world, from which recordings and lead-ins are made.

A lead-in is the scripted walk that starts a probe. It lets the agent infer where it is.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tolman_envs.sampling import rejection_sample
from tolman_envs.world import Ints, World

P_BACKTRACK = 0.05
"""The probability that a random walk reverses its last step when it could go on."""

LEAD_IN = 12
"""The minimum length of a lead-in, in steps."""


@dataclass(frozen=True, eq=False)
class Walk:
    """A trajectory of T steps. `len(walk)` is T.

    Attributes:
        places: Shape (T + 1,). The places visited, the start included.
        actions: Shape (T,). The actions taken.
        probabilities: Shape (T,). The behaviour policy's probability of each action.
    """

    places: Ints
    actions: Ints
    probabilities: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.actions)

    def part(self, start: int, stop: int) -> "Walk":
        """Return the walk of the steps from `start` up to, but not including, `stop`."""
        steps = slice(start, stop)
        return Walk(self.places[start : stop + 1], self.actions[steps], self.probabilities[steps])


def along(world: World, places: Sequence[int]) -> Walk:
    """Return the deterministic walk through `places`."""
    actions = world.actions_along(places)
    return Walk(np.array(places), np.array(actions, dtype=np.int64), np.ones(len(actions)))


def passages_along(*paths: Sequence[int]) -> set[frozenset[int]]:
    """Return the passages that these paths take, without regard to direction."""
    return {frozenset(step) for path in paths for step in pairwise(path) if step[0] != step[1]}


def wander(
    world: World,
    start: int,
    steps: int,
    rng: np.random.Generator,
    *,
    avoid: Collection[int] = (),
    stop: int | None = None,
) -> Walk:
    """Sample a random walk that seldom backtracks and never hits a wall. It ends at `stop`."""
    options = [[there for there in row if there not in avoid] for row in world.neighbours]
    places, probabilities = [start], []
    here, behind = start, -1
    for draw in rng.random(steps).tolist():
        ways = options[here]
        onward = len(ways) - 1
        if behind not in ways or not onward:
            there, probability = ways[int(draw * len(ways))], 1 / len(ways)
        elif draw < P_BACKTRACK:
            there, probability = behind, P_BACKTRACK
        else:
            there = ways[int((draw - P_BACKTRACK) / (1 - P_BACKTRACK) * onward)]
            there, probability = ways[-1] if there == behind else there, (1 - P_BACKTRACK) / onward
        behind, here = here, there
        places.append(here)
        probabilities.append(probability)
        if here == stop:
            break
    passed = np.array(places)
    actions = (world.next_place[passed[:-1]] == passed[1:, None]).argmax(axis=1)
    return Walk(passed, actions, np.array(probabilities))


def explore(
    world: World,
    steps: int,
    rng: np.random.Generator,
    *,
    avoid: Collection[int] = (),
    tries: int = 500,
) -> Walk:
    """Sample a random walk that takes every passage both ways, outside the places in `avoid`."""
    inside = world.in_use & np.isin(np.arange(world.places), list(avoid), invert=True)
    needed = world.open & inside[:, None] & inside[world.next_place]

    def attempt() -> Walk | None:
        walk = wander(world, int(rng.choice(np.flatnonzero(inside))), steps, rng, avoid=avoid)
        missing = needed.copy()
        missing[walk.places[:-1], walk.actions] = False
        return None if missing.any() else walk

    return rejection_sample(attempt, f"walk of {steps} steps that takes every passage", tries)


def tour(world: World, rng: np.random.Generator, *, avoid: Collection[int] = ()) -> Walk:
    """Sample a walk that takes every passage exactly once each way, and so ends where it began.

    This is Tarry's algorithm: it leaves a place by the way that it first came only when no other is
    left. Otherwise it chooses at random, and turns back only if it must. The places in use outside
    `avoid` must be connected.
    """
    untaken = [[there for there in row if there not in avoid] for row in world.neighbours]
    start = int(rng.choice([p for p, ways in enumerate(untaken) if ways and p not in avoid]))
    places, probabilities, came_from = [start], [], {start: -1}
    while left := untaken[here := places[-1]]:
        ways = [there for there in left if there != came_from[here]] or left
        ways = [there for there in ways if there not in places[-2:]] or ways
        probabilities.append(1 / len(ways))
        left.remove(there := ways[rng.integers(len(ways))])
        came_from.setdefault(there, here)
        places.append(there)
    return replace(along(world, places), probabilities=np.array(probabilities))


def forage(world: World, goal: int, steps: int, rng: np.random.Generator) -> list[Walk]:
    """Sample random walks that each start at a random place and end on reaching a goal.

    Args:
        world: The world to walk in.
        goal: The place that ends a walk.
        steps: The total number of steps.
        rng: The source of randomness.

    Returns:
        The walks. The last is cut short if the steps run out before it reaches the goal.
    """
    walks: list[Walk] = []
    while steps:
        start = int(rng.choice(np.delete(np.arange(world.places), goal)))
        walks.append(wander(world, start, steps, rng, stop=goal))
        steps -= len(walks[-1])
    return walks


def lead_in(
    world: World,
    route: Sequence[int],
    rng: np.random.Generator,
    *,
    avoid: Collection[int] = (),
    steps: int = LEAD_IN,
) -> list[int]:
    """Sample the places of a walk that ends with `route` and identifies its final place.

    It has at least `steps` steps, and is extended until only one place is consistent with it.
    """

    def attempt() -> list[int] | None:
        backwards = wander(world, route[0], steps + 8 * LEAD_IN, rng, avoid=avoid).places.tolist()
        for extra in range(max(0, steps + 1 - len(route)), len(backwards)):
            places = [*backwards[extra:0:-1], *route]
            if len(consistent_places(world, places)) == 1:
                return places
        return None

    return rejection_sample(attempt, "lead-in that only one place fits", tries=50)


def consistent_places(world: World, places: Sequence[int]) -> Ints:
    """Return the final places that are consistent with the actions and observations of a walk.

    Exits are hidden only where the symbols are new to the agent, so there only the actions count.
    """
    classes = np.zeros(world.places) if world.exits_hidden else world.appearances
    candidates = np.flatnonzero(classes == classes[places[0]])
    for action, place in zip(world.actions_along(places), places[1:], strict=True):
        if len(candidates) == 1:
            return np.array(places[-1:])
        candidates = world.next_place[candidates[world.open[candidates, action]], action]
        candidates = candidates[classes[candidates] == classes[place]]
    return np.unique(candidates)
