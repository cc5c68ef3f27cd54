"""T1's goal, exploration and starts, chosen so that recalling a recording does not pay."""

from collections.abc import Callable, Sequence
from itertools import chain, count
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_envs.families import Family
from tolman_envs.patches import around, divide, explore_patches, patch_around, tour_patches
from tolman_envs.sampling import ExhaustedError, rejection_sample
from tolman_envs.walks import LEAD_IN, Walk, along, lead_in
from tolman_envs.world import World
from tolman_experiments.navigation import MASTERY_STEPS, by_side
from tolman_experiments.references import (
    Recall,
    Search,
    recalled_steps,
    searches,
    simulate,
    warmth_of,
)

MIN_STARTS = 3

GAP = 2
"""A start lies more than this many steps from the goal's patch."""

HARD = 0.4
"""A goal is taken at once if `Recall` scores no more than this. Otherwise the hardest is."""

GOALS, STARTS, TRIALS = 15, 12, 3
"""The most goals that are compared, from how many starts each, in how many episodes each."""

KEPT = 3
"""How many starts are kept, of those from which recall does worst."""

TOURED = 8
"""Tours of a world's patches have at most this many steps per place, between them."""

EASY, WORLDS = 0.7, 10
"""Toured worlds are small, and easy to search. Up to `WORLDS` of them are passed over if `Recall`
scores more than `EASY` with every goal, which would leave a map too little to gain."""


class Choice(NamedTuple):
    """A goal with its starts by side, and the mean efficiency of `Recall` from them."""

    recall: float
    ending: list[int]
    core: set[int]
    patches: list[list[int]]
    sides: list[list[int]]


def sample_patched(
    family: Family,
    worlds: Callable[[], World],
    steps: Callable[[World], int] | None,
    rng: np.random.Generator,
    lead: int = LEAD_IN,
    *,
    probed: bool = True,
    shaped: bool = False,
) -> tuple[World, list[Walk], Walk, list[list[int]], set[int]]:
    """Sample a world, its exploration, a demonstration, and the starts on each side of the goal.

    The demonstration stays in a small core around the goal. Only one patch of the exploration
    enters that core, and the starts lie well outside that patch. Its places are returned last:
    a lead-in must avoid them, or it would be a recording that links its start with the goal.

    Args:
        family: Explores each patch.
        worlds: Samples a world.
        steps: Gives the total length of a world's exploration. With None each patch is toured, and
            the demonstration has at most `LEAD_IN` steps.
        rng: The source of all other randomness.
        lead: The minimum length of the demonstration.
        probed: Whether probes follow in this world. If not, any goal will do.
        shaped: Whether the core also holds every place that is a step off the run's ending.

    Raises:
        ExhaustedError: If the worlds are too small for that, or the exploration too short.
    """
    tried = count()

    def attempt() -> tuple[World, Walk, Choice] | None:
        world, choosy = worlds(), probed and not steps and next(tried) < WORLDS
        for choice in _choices(world, family.one_layout, GOALS if probed else 1, shaped, rng):
            if choosy and choice.recall > EASY:
                break
            goal, outside = choice.ending[-1], set(range(world.places)) - choice.core
            try:
                shown = lead_in(world, choice.ending, rng, avoid={goal, *outside}, steps=lead)
                lead_in(world, choice.ending[:1], rng, avoid={goal})
                for start in chain(*choice.sides):
                    lead_in(world, [start], rng, avoid=patch_around(world, choice.core))
            except ExhaustedError:
                continue  # The core, or a side of the goal, looks just like another part.
            run = along(world, shown)
            if steps or (
                len(run) <= LEAD_IN
                and sum(_expected_visits(world, choice.patches)) <= TOURED * world.places
            ):
                return world, run, choice
        return None

    wanted = "starts that lie far from every recording that comes near the goal"
    world, run, choice = rejection_sample(attempt, wanted, tries=100)
    if steps:
        walks = explore_patches(family, world, choice.patches, steps(world), rng)
    else:
        walks = tour_patches(world, choice.patches, rng)
    return world, walks, run, choice.sides, patch_around(world, choice.core)


def recall_policy(
    world: World, walks: list[Walk], run: Walk, starts: Sequence[int], rng: np.random.Generator
) -> Callable[[list[int]], Recall]:
    """Return a maker of `Recall` on these recordings, with the search that suits `starts` best."""
    recalled = recalled_steps(world, walks, run)
    visits = np.bincount(np.concatenate([walk.places for walk in walks]), minlength=world.places)
    goal = int(run.places[-1])
    warmth = warmth_of(world, (walk.places.tolist() for walk in walks), goal)
    ways = searches(world, visits.tolist(), warmth)
    means = _efficiencies(world, recalled, ways, starts, goal, rng).mean(axis=1)
    return lambda lead: Recall(world, recalled, ways[means.argmax()])


def _choices(
    world: World, both_sides: bool, goals: int, shaped: bool, rng: np.random.Generator
) -> list[Choice]:
    """Compare a few goals, and return those that have starts, the hardest for recall first."""
    choices: list[Choice] = []
    for goal in rng.permutation(world.places)[:50].tolist():
        fewest = world.distances(goal)
        if fewest.max() < 2 * MASTERY_STEPS:
            continue
        ending = world.route(int(rng.choice(np.flatnonzero(fewest == MASTERY_STEPS))), goal)
        # Where places look alike, the run needs room to show where it is.
        core = {*ending, *(around(world, ending[1:-1], 1) if world.aliasing else ())}
        core |= around(world, ending[:-1], 1) if shaped else set()
        patch = patch_around(world, core)
        near = around(world, patch, GAP)
        starts = [p for p in np.flatnonzero(fewest >= 2 * MASTERY_STEPS).tolist() if p not in near]
        if len(starts) < MIN_STARTS:
            continue
        recalled = [float(n) if p in patch else np.inf for p, n in enumerate(fewest.tolist())]
        starts = rng.permutation(starts)[:STARTS].tolist()
        patches = divide(world, core, rng)
        ways = searches(world, _expected_visits(world, patches), warmth_of(world, patches, goal))
        best = _efficiencies(world, recalled, ways, starts, goal, rng).max(axis=0)
        scores = dict(zip(starts, best.tolist(), strict=True))
        hardest = sorted(scores, key=scores.__getitem__)
        # On a chain, use both sides, or repeating the rewarded action is always correct.
        sides = by_side(world, hardest if both_sides else hardest[:KEPT], goal)
        if len(sides) > 1 or not both_sides:
            recall = fmean(fmean(scores[start] for start in side) for side in sides)
            choices.append(Choice(recall, ending, core, patches, sides))
            if recall <= HARD or len(choices) == goals:
                break
    return sorted(choices, key=lambda choice: choice.recall)


def _expected_visits(world: World, patches: list[list[int]]) -> list[float]:
    """A walk visits each place in proportion to the passages that it has within the patch."""
    visits = [0.0] * world.places
    for patch in map(set, patches):
        for place in patch:
            visits[place] += len(patch.intersection(world.neighbours[place]))
    return visits


def _efficiencies(
    world: World,
    recalled: list[float],
    ways: list[Search],
    starts: Sequence[int],
    goal: int,
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """The mean efficiency of `Recall`, with a row for each way to search and a column per start."""
    fewest = world.distances(goal).tolist()

    def trial(start: int, search: Search) -> float:
        return simulate(Recall(world, recalled, search), world, start, goal, fewest[start], rng)

    trials = [[[trial(start, way) for _ in range(TRIALS)] for start in starts] for way in ways]
    return np.asarray(np.mean(trials, axis=2))
