"""The pieces from which the tests of navigation are scripted."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from tolman_agents.base import Episode
from tolman_envs.env import Navigation
from tolman_envs.families import Family
from tolman_envs.walks import LEAD_IN, Walk, along, lead_in
from tolman_envs.world import World
from tolman_experiments.phases import Attempt, Labels, Practice, Probe, Recording, Scorer

PATIENCE = 4
"""A goal reached in more than this many times the fewest steps counts as not reached."""

ROUNDABOUT = 2.5
"""Where a route must be new, any that was shown is at least this many times as long."""

SHOWN = 3
"""A run that shows the goal ends with this many steps of a shortest route, for mastery."""


def why_not_navigable(family: Any) -> str | None:
    """The objection of a test that can do with any family of worlds made of places."""
    return None if isinstance(family, Family) else "it needs a world of places and symbols"


def efficiency(attempt: Attempt) -> float:
    """The fewest steps to the goal ÷ the steps taken; 0 if it was not reached in time."""
    fewest, taken = int(attempt.task.distances[attempt.places[0]]), len(attempt.actions)
    reached = attempt.places[-1] == attempt.task.goal and taken <= PATIENCE * fewest
    return fewest / taken if reached else 0.0


def entered_first(entrances: Collection[int], right: int, attempt: Attempt) -> float:
    """1 if the first of the entrances that the agent stepped on was the right one."""
    return float(next((place for place in attempt.places if place in entrances), None) == right)


def record(
    world: World,
    walk: Walk,
    goal: int | None = None,
    *,
    traps: Collection[int] = (),
    new_world: bool = False,
) -> Recording:
    """The episode that `Navigation` would give for this walk."""
    episode = Episode(
        observations={"symbol": world.symbols[walk.places], "exits": world.exits[walk.places]},
        actions=walk.actions,
        rewards=(walk.places[1:] == goal).astype(float),
        action_probabilities=walk.probabilities,
        terminated=int(walk.places[-1]) in (goal, *traps),
        new_world=new_world,
    )
    return Recording(episode, world.layout.fingerprint)


def record_series(world: World, walks: Sequence[Walk], goal: int | None = None) -> list[Recording]:
    """The episodes of an agent's first walks in a world."""
    return [record(world, walk, goal, new_world=i == 0) for i, walk in enumerate(walks)]


def run_to(
    goal: int, start: int, world: World, rng: np.random.Generator, steps: int = LEAD_IN
) -> Walk:
    """A run that shows the goal, and ends as a shortest route from `start` would."""
    ending = world.route(start, goal)[-1 - SHOWN :]
    return along(world, lead_in(world, ending, rng, avoid={goal}, steps=steps))


def mastery_of(run: Walk, world: World, rng: np.random.Generator) -> list[Probe]:
    """Probes of whether the agent can finish the run that it was shown."""
    near, goal = run.places[[-1 - SHOWN, -1]].tolist()
    return probes_from([near] * 2, world, goal, rng, measure="mastery")


def probes_from(
    starts: Sequence[int],
    world: World,
    goal: int,
    rng: np.random.Generator,
    *,
    measure: str = "score",
) -> list[Probe]:
    """A probe of efficiency from each start, after a lead-in that shows where that is."""
    limit = step_limit(world, goal)
    leads = (lead_in(world, [start], rng, avoid={goal}) for start in starts)
    return [probe(world, goal, lead, limit, {measure: efficiency}) for lead in leads]


def probe(
    world: World,
    goal: int,
    lead: Sequence[int],
    limit: int,
    scorers: Mapping[str, Scorer],
    labels: Labels | None = None,
) -> Probe:
    """A probe whose lead-in passes through the places of `lead`."""
    task = Navigation(world, goal, lead[0])
    return Probe(task, world.actions_along(lead), limit, scorers, labels or {})


def practice(name: str, world: World, goal: int, starts: Sequence[int], steps: int) -> Practice:
    """Practice from each of the starts in turn."""
    tasks = [Navigation(world, goal, start) for start in starts]
    limit = PATIENCE * int(world.distances(goal)[list(starts)].max())
    return Practice(name, tasks, steps, limit, efficiency)


def step_limit(world: World, goal: int) -> int:
    """Enough for every start, and so no hint of how far the goal is from this one."""
    return PATIENCE * int(world.distances(goal).max())
