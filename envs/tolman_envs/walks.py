"""Walks through a world, from which recordings and lead-ins are made."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tolman_envs.sampling import first_fit
from tolman_envs.world import Ints, World

TURN_BACK = 0.05
"""How often a walk retraces its last step when it could go on."""

LEAD_IN = 12
"""The fewest steps in a lead-in."""


@dataclass(frozen=True, eq=False)
class Walk:
    """The places passed, the moves between them, and the walker's probability of each move."""

    places: Ints
    actions: Ints
    probabilities: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.actions)

    def part(self, start: int, stop: int) -> "Walk":
        """The steps from `start` up to `stop`."""
        steps = slice(start, stop)
        return Walk(self.places[start : stop + 1], self.actions[steps], self.probabilities[steps])


def along(world: World, places: Sequence[int]) -> Walk:
    """The scripted walk through these places."""
    actions = world.actions_along(places)
    return Walk(np.array(places), np.array(actions, dtype=np.int64), np.ones(len(actions)))


def wander(
    world: World,
    start: int,
    steps: int,
    rng: np.random.Generator,
    *,
    avoid: Collection[int] = (),
    stop: int | None = None,
) -> Walk:
    """A random walk that seldom turns back and never hits a wall. It ends early at `stop`."""
    options = [[there for there in row if there not in avoid] for row in world.neighbours]
    places, probabilities = [start], []
    here, behind = start, -1
    for draw in rng.random(steps).tolist():
        ways = options[here]
        onward = len(ways) - 1
        if behind not in ways or not onward:
            there, probability = ways[int(draw * len(ways))], 1 / len(ways)
        elif draw < TURN_BACK:
            there, probability = behind, TURN_BACK
        else:
            there = ways[int((draw - TURN_BACK) / (1 - TURN_BACK) * onward)]
            there, probability = ways[-1] if there == behind else there, (1 - TURN_BACK) / onward
        behind, here = here, there
        places.append(here)
        probabilities.append(probability)
        if here == stop:
            break
    passed = np.array(places)
    actions = (world.next_place[passed[:-1]] == passed[1:, None]).argmax(axis=1)
    return Walk(passed, actions, np.array(probabilities))


def explore(
    world: World, steps: int, rng: np.random.Generator, *, avoid: Collection[int] = ()
) -> Walk:
    """One walk that takes every passage in both directions, outside the places to avoid."""
    inside = world.in_use & np.isin(np.arange(world.places), list(avoid), invert=True)
    needed = world.open & inside[:, None] & inside[world.next_place]

    def attempt() -> Walk | None:
        walk = wander(world, int(rng.choice(np.flatnonzero(inside))), steps, rng, avoid=avoid)
        missing = needed.copy()
        missing[walk.places[:-1], walk.actions] = False
        return None if missing.any() else walk

    return first_fit(attempt, f"walk of {steps} steps that takes every passage")


def forage(world: World, goal: int, steps: int, rng: np.random.Generator) -> list[Walk]:
    """Walks from random places, each until it finds the goal, of `steps` steps in all."""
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
    """The places of a walk that ends with `route`, and is long enough that one place fits it."""

    def attempt() -> list[int] | None:
        backwards = wander(world, route[0], steps + 8 * LEAD_IN, rng, avoid=avoid).places.tolist()
        for extra in range(max(0, steps + 1 - len(route)), len(backwards)):
            places = [*backwards[extra:0:-1], *route]
            if len(places_that_fit(world, places)) == 1:
                return places
        return None

    return first_fit(attempt, "lead-in that only one place fits", tries=50)


def places_that_fit(world: World, places: Sequence[int]) -> Ints:
    """Where a walker who knew the world could be, having seen only what this walk shows.

    Exits are hidden where the symbols are new, so there only the moves count.
    """
    looks = np.zeros(world.places) if world.exits_hidden else world.appearances
    fits = np.flatnonzero(looks == looks[places[0]])
    for action, place in zip(world.actions_along(places), places[1:], strict=True):
        if len(fits) == 1:
            return np.array(places[-1:])
        fits = world.next_place[fits[world.open[fits, action]], action]
        fits = fits[looks[fits] == looks[place]]
    return np.unique(fits)
