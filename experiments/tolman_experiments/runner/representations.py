"""Measures what an agent represents, beside what its recent observations would tell."""

import hashlib
import pickle
import traceback
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from tolman_agents.base import ContractError
from tolman_envs.env import Task
from tolman_envs.world import Ints, World
from tolman_experiments.phases import Probe
from tolman_experiments.runner.activity import (
    Floats,
    Trace,
    has_representation,
    is_maze,
    is_misdeclared,
    walks,
)
from tolman_experiments.runner.handle import AgentHandle
from tolman_experiments.runner.memories import Memories
from tolman_experiments.runner.records import Representation
from tolman_experiments.runner.shared_state import Snapshot, is_generator
from tolman_experiments.seeds import Seeds

SEEDS = (0, 2, 4)
"""It is measured in the first world of these. They are spread, so a small study pays for fewer."""
MAPS = 8
NO_METHOD = "its representation is a property or an attribute. Make it a plain method, to be read"


class _Baselines(NamedTuple):
    """The best that short memories reach, and the decoding from the `last` observation alone."""

    decoding: float
    window: int | None
    last: float
    correlation: float | None


_measured: dict[bytes, _Baselines] = {}


def representation(
    parent: AgentHandle, before: Snapshot, probe: Probe, seeds: Seeds
) -> Representation | None:
    """Measure the agent in the probe's world. Whatever goes wrong becomes the result's `problem`.

    The walks get copies of its generators, and of all that forks have changed since `before`. So
    they change no later score, even of an agent whose forks share what they learn.
    """
    if seeds.world or seeds.seed not in SEEDS or not is_maze(probe.task):
        return None
    if not has_representation(parent.agent):
        return Representation(problem=NO_METHOD) if is_misdeclared(parent.agent) else None
    try:
        now = Snapshot.of(parent.agent)
        copied = {key: before.values.get(key) for key in now.changed_since(before)}
        copied |= {key: value for key, value in now.values.items() if is_generator(value.live)}
        with now.substituted(copied):
            traces = walks(parent, probe, seeds)
        return measure(traces, probe.task, seeds.rng("projection"))
    except ContractError as error:
        return Representation(problem=str(error))
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        return Representation(problem=f"{last.name}() raised {error!r}"[:300])


def measure(traces: Sequence[Trace], task: Task, rng: np.random.Generator) -> Representation:
    """Take the walks in a `Navigation` task, and return every measure."""
    from tolman_experiments.runner import decoding  # Takes a second to load.

    activity = np.concatenate([trace.activity for trace in traces])
    places = np.concatenate([trace.places for trace in traces])
    numbers = np.repeat(np.arange(len(traces)), [len(trace.places) for trace in traces])
    maze: Any = task.unwrapped
    memories, distances = Memories(traces, task.observation_space, rng), _distances(maze.world)

    recent = _baselines(memories, places, numbers, distances)
    measures = {
        "units": activity.shape[1],
        "steps": len(places),
        "decoding": decoding.accuracy(activity, places, numbers),
        "decoding_recent": recent.decoding,
        "window": recent.window,
        "decoding_last": recent.last,
        "chance": float(np.bincount(places).max() / len(places)),
        "correlation": decoding.distance_correlation(activity, places, numbers, distances),
        "correlation_recent": recent.correlation,
    }
    units = decoding.most_spatial(activity, places, MAPS)
    visited, means = decoding.rate_maps(activity[:, units], places)
    rates = [[float(f"{rate:.3g}") for rate in column] for column in means.T]
    maps = {"places": visited.tolist(), "units": units.tolist(), "rates": rates}
    return Representation(measures, maze.sketch() | maps)


def _baselines(memories: Memories, places: Ints, numbers: Ints, distances: Floats) -> _Baselines:
    """Every agent takes the same walks in a world, so these are measured once in a process."""
    from tolman_experiments.runner import decoding

    key = hashlib.sha256(pickle.dumps((memories, places, numbers, distances))).digest()
    if key not in _measured:
        decoded: list[tuple[float, int | None]] = []
        for window, memory in memories.to_decode():
            decoded.append((decoding.accuracy(memory, places, numbers), window))
            if decoded[-1][0] == 1:
                break
        rhos = (
            decoding.distance_correlation(memory, places, numbers, distances)
            for memory in memories.to_correlate()
        )
        correlation = max((rho for rho in rhos if rho is not None), default=None)
        _measured[key] = _Baselines(*max(decoded, key=itemgetter(0)), decoded[0][0], correlation)
    return _measured[key]


def _distances(world: World) -> Floats:
    """The shortest path between each two places, averaged over both ways. NaN if there is none."""
    steps = np.array([world.distances(place) for place in range(world.places)], float)
    steps[steps < 0] = np.nan
    return np.asarray((steps + steps.T) / 2)
