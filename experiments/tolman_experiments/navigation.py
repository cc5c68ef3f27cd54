"""Recordings, probes, practice and scorers for the navigation tests."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge

from tolman_agents.base import Episode
from tolman_envs.env import Navigation
from tolman_envs.families import Family
from tolman_envs.walks import LEAD_IN, Walk, along, lead_in, passages_along
from tolman_envs.world import World
from tolman_experiments.phases import Attempt, Labels, Practice, Probe, Recording, Scorer

STEP_LIMIT_FACTOR = 4
"""A goal reached in more than this many times the fewest steps counts as not reached."""

DETOUR_RATIO = 2.5
"""Where a route must be new, any recorded path is at least this many times the shortest."""

MASTERY_STEPS = 3
"""A demonstration ends with this many steps of a shortest path, which mastery probes repeat."""

BRIEF_LEAD_IN = 2
"""The minimum length of a lead-in where a test is `brief`."""

BRIEF_LIMIT_FACTOR = 2
"""A `brief` probe that may need a long route has this many times its steps."""

Exploration = Annotated[int, Ge(1)] | Literal["tour"]
"""Recorded steps per place, in random walks; or walks that take each passage once each way."""


def lead_in_steps(brief: bool) -> int:
    """Return the minimum length of a test's lead-ins."""
    return BRIEF_LEAD_IN if brief else LEAD_IN


def why_not_navigable(family: Any) -> str | None:
    """Return why `family` cannot be used for navigation, or None if it can."""
    return None if isinstance(family, Family) else "it needs a world of places and symbols"


def efficiency(attempt: Attempt) -> float:
    """Return shortest path length ÷ moves made, or 0 if the goal was not reached in time."""
    task = attempt.task.unwrapped
    fewest, taken = int(task.distances[attempt.places[0]]), attempt.moves
    reached = attempt.places[-1] == task.goal and taken <= STEP_LIMIT_FACTOR * fewest
    return fewest / taken if reached else 0.0


def entered_first(entrances: Collection[int], right: int, attempt: Attempt) -> float:
    """Return 1 if the first of the `entrances` that the agent visited was `right`, else 0."""
    return float(first_entrance(entrances, attempt) == right)


def first_entrance(entrances: Collection[int], attempt: Attempt) -> int | None:
    """Return the first of the `entrances` that the agent visited, or None if it visited none."""
    return next((place for place in attempt.places if place in entrances), None)


def record(
    world: World,
    walk: Walk,
    goal: int | None = None,
    *,
    traps: Collection[int] = (),
    new_world: bool = False,
) -> Recording:
    """Return the episode that `Navigation` would produce for `walk`."""
    episode = Episode(
        observations={"symbol": world.symbols[walk.places], "exits": world.exits[walk.places]},
        actions=walk.actions,
        rewards=(walk.places[1:] == goal).astype(float),
        action_probabilities=walk.probabilities,
        terminated=int(walk.places[-1]) in (goal, *traps),
        new_world=new_world,
    )
    task = Navigation(world, goal, int(walk.places[0]), traps=traps)
    return Recording(episode, world.layout.fingerprint, task, walk.places.tolist())


def record_series(world: World, walks: Sequence[Walk], goal: int | None = None) -> list[Recording]:
    """Convert an agent's first walks in a world to recordings for `Replay`.

    Args:
        world: The world that gives the observations.
        walks: One walk per episode.
        goal: The place that gives a reward of 1 and terminates an episode, or None for no reward.

    Returns:
        One recording per walk. The first is marked as starting a new world.
    """
    return [record(world, walk, goal, new_world=i == 0) for i, walk in enumerate(walks)]


def run_to(
    goal: int, start: int, world: World, rng: np.random.Generator, steps: int = LEAD_IN
) -> Walk:
    """Sample a demonstration that reaches `goal`, ending as a shortest path from `start` does."""
    ending = world.route(start, goal)[-1 - MASTERY_STEPS :]
    return along(world, lead_in(world, ending, rng, avoid={goal}, steps=steps))


def mastery_probes(
    run: Walk, world: World, rng: np.random.Generator, steps: int = LEAD_IN
) -> list[Probe]:
    """Return probes of whether the agent can repeat the last steps of the demonstration `run`."""
    near, goal = run.places[[-1 - MASTERY_STEPS, -1]].tolist()
    return probes_from([near] * 2, world, goal, rng, measure="mastery", steps=steps)


def showing_run(probes: Iterable[Probe], run: Walk) -> list[Probe]:
    """Return the probes, with the demonstration marked on their maze in the report."""
    routes = [("the recorded run to the goal", run.places.tolist())]
    return [replace(probe, routes=routes) for probe in probes]


def probes_from(
    starts: Sequence[int],
    world: World,
    goal: int,
    rng: np.random.Generator,
    *,
    measure: str = "score",
    avoid: Collection[int] = (),
    steps: int = LEAD_IN,
) -> list[Probe]:
    """Build probes that score path efficiency: shortest path length ÷ steps taken.

    Each begins with a lead-in, a scripted walk to the start from which the agent can infer where it
    is. A probe scores 0 if the agent takes more than four times the fewest steps.

    Args:
        starts: The places at which the agent takes control, one per probe.
        world: The world to navigate.
        goal: The rewarded place. Lead-ins avoid it.
        rng: The source of randomness for the lead-ins.
        measure: The name under which the efficiency is reported.
        avoid: Further places that the lead-ins avoid.
        steps: The minimum length of a lead-in.

    Returns:
        The probes, in the order of `starts`.

    Raises:
        ExhaustedError: If no lead-in identifies a start.
    """
    limit = step_limit(world, goal)
    leads = (lead_in(world, [start], rng, avoid={goal, *avoid}, steps=steps) for start in starts)
    return [probe(world, goal, lead, limit, {measure: efficiency}) for lead in leads]


def probe(
    world: World,
    goal: int,
    lead: Sequence[int],
    limit: int,
    scorers: Mapping[str, Scorer],
    labels: Labels | None = None,
) -> Probe:
    """Return a probe whose lead-in passes through the places in `lead`."""
    task = Navigation(world, goal, lead[0])
    return Probe(task, world.actions_along(lead), limit, scorers, labels or {})


def practice(name: str, world: World, goal: int, starts: Sequence[int], steps: int) -> Practice:
    """Return a phase of `steps` online steps, whose episodes cycle through `starts`."""
    tasks = [Navigation(world, goal, start) for start in starts]
    limit = STEP_LIMIT_FACTOR * int(world.distances(goal)[list(starts)].max())
    return Practice(name, tasks, steps, limit, efficiency)


def step_limit(world: World, goal: int) -> int:
    """Return one step limit for all starts, so that it does not reveal the distance to the goal."""
    return STEP_LIMIT_FACTOR * int(world.distances(goal).max())


def only_seen(world: World, *walks: Sequence[int]) -> World:
    """Return the world with every passage closed that none of the walks took, either way."""
    seen = passages_along(*walks)
    passages = ((here, there) for here, row in enumerate(world.neighbours) for there in row)
    return replace(world, closed=tuple(p for p in passages if frozenset(p) not in seen))


def by_side(world: World, starts: list[int], goal: int) -> list[list[int]]:
    """Return the starts, grouped by the side from which their shortest way reaches the goal."""
    away = np.array([world.distances(door)[starts] for door in world.neighbours[goal]])
    sides = away.argmin(axis=0) if starts else []
    return [np.compress(sides == side, starts).tolist() for side in np.unique(sides)]
