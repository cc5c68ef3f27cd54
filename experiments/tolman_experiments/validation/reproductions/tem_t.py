"""TEM-t: in a new world, prediction follows the places visited and not the edges taken.

The agent, with its default settings, learns from one walk in an open room. Its network then
predicts along walks in new worlds: the same room with other symbols. Two ideal observers set the
scale. One is right wherever it has been before, and the other only after an edge that it has taken.
The published result is a curve, so the tolerances are ours.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from tolman_agents.tem_t import TEMt
from tolman_envs.env import Navigation
from tolman_envs.grid import maze
from tolman_envs.walks import wander
from tolman_envs.world import Ints, World, bare
from tolman_experiments.navigation import record
from tolman_experiments.validation.reproductions.finding import Finding, Source

version = 1

PAPER = Source("Whittington et al. 2020", "paper")

SIDE, SYMBOLS, TRAINING = 7, 45, 2940
WORLDS, STEPS, STRETCH = 100, 200, 20

# Guessing gives 1 in 45. Nine in ten leaves room for drift, as walks are three windows long.
INFERRED = (0.9, 1.0)

# Lucky guesses at new places add up to 0.02, and a stretch has a standard error of 0.003 of its
# own. The two observers are some 0.3 apart.
CLOSE = (0.0, 0.05)


def quick() -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    room = replace(bare(maze(SIDE, 1.0, rng)), symbol_count=SYMBOLS, exits_hidden=True)

    def new_world() -> World:
        return replace(room, symbols=rng.integers(SYMBOLS, size=room.places))

    first = new_world()
    task = Navigation(first, goal=1, start=0)
    agent = TEMt(task.observation_space, task.action_space, seed=0)
    agent.learn([record(first, wander(first, 0, TRAINING, rng), new_world=True).episode])

    walks = [wander(room, int(start), STEPS, rng) for start in rng.choice(room.places, WORLDS)]
    places, actions = np.array([w.places for w in walks]), np.array([w.actions for w in walks])
    symbols = np.array([new_world().symbols[path] for path in places])
    predicted = agent.network.predict(torch.tensor(actions), torch.tensor(symbols)).numpy()
    right = (predicted == symbols)[:, 1:]
    visited = _repeats(places)[:, 1:]
    ends = np.sort([places[:, :-1], places[:, 1:]], axis=0)
    taken = _repeats(ends[0] * room.places + ends[1])  # In either direction.

    claim = "Accuracy at a known place, reached by an edge never taken"
    accuracy = float(right[visited & ~taken].mean())
    yield Finding(claim, "predicted at once", accuracy, PAPER, INFERRED)
    gaps = {
        name: float(np.abs(_curve(right) - _curve(ideal)).max())
        for name, ideal in (("places", visited), ("edges", taken))
    }
    yield Finding("What accuracy follows", "places", min(gaps, key=gaps.__getitem__), PAPER)
    claim = "Widest gap between accuracy and the share of steps that reach a visited place"
    yield Finding(claim, "follows it", gaps["places"], PAPER, CLOSE)


def _repeats(rows: Ints) -> NDArray[np.bool_]:
    """Which entries have occurred earlier in their row."""
    return np.asarray(np.tril(rows[:, :, None] == rows[:, None, :], -1).any(axis=-1))


def _curve(hits: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The mean over worlds, for each stretch of steps."""
    return np.asarray(hits.reshape(WORLDS, -1, STRETCH).mean(axis=(0, 2)))
