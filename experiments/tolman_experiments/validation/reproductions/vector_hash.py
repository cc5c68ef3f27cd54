"""The scaffold's states are fixed points, and hold rooms and routes."""

from collections.abc import Iterator
from itertools import pairwise
from math import exp

import numpy as np
from numpy.typing import NDArray

from tolman_agents.vector_hash.memory import Memory
from tolman_agents.vector_hash.path import MOVES
from tolman_agents.vector_hash.scaffold import Scaffold
from tolman_experiments.validation.reproductions.finding import Finding, Source

version = 1

CHANDRA = Source("Chandra et al. 2025", "code")

SAMPLES = 5
"""The weights are random, so each figure is the median over this many scaffolds."""

ROOMS, WIDTH = 11, 10


def quick() -> Iterator[Finding]:
    # Each claim is that there is no error, so none has any tolerance.
    rngs = np.random.default_rng(0).spawn(SAMPLES)
    stable = np.median([_stable(Scaffold((3, 4, 5), 400, _density(0.6), 0.5, r)) for r in rngs])
    claim = "Stable states, with periods 3, 4 and 5 and 400 cells"
    yield Finding(claim, 3600, float(stable), CHANDRA, (3600, 3600))

    sparse = [Scaffold((3, 4, 5, 7), 342, _density(0.1), 2.0, rng) for rng in rngs]
    errors = np.median(list(map(_route_errors, sparse, rngs)))
    yield Finding("Errors in the recall of a 100-step route", 0, float(errors), CHANDRA, (0, 0))

    # The authors' code shows that the rooms get maps of their own on the sparse scaffold.
    distinct = np.median(list(map(_distinct, sparse, rngs)))
    claim = "Places in eleven 10 × 10 rooms with a code of their own, in 342 cells"
    yield Finding(claim, 1100, float(distinct), CHANDRA, (1100, 1100))

    # It never recalls a place from its landmark, and with that scaffold could not: only a third of
    # its states are stable. So the size for this stricter sense of storing is our own choice.
    large = [Scaffold((3, 4, 5, 7), 800, _density(0.6), 0.5, rng) for rng in rngs]
    found = np.median(list(map(_places_found, large, rngs)))
    claim = "Those places recalled from their landmarks, in 800 cells (our choice)"
    yield Finding(claim, 1100, float(found), CHANDRA, (1100, 1100))


def _density(nominal: float) -> float:
    """The authors sample the weights to prune with replacement, so more than `nominal` survive."""
    return exp(nominal - 1)


def _stable(scaffold: Scaffold) -> int:
    states = _square(scaffold.side)
    return int((scaffold.settle(scaffold.hippocampus(states)) == states).all(axis=1).sum())


def _rooms(scaffold: Scaffold, rng: np.random.Generator) -> NDArray[np.int64]:
    """The states of all the rooms, each at a random place of its own in the grid code."""
    corners = WIDTH * rng.choice(_square(scaffold.side // WIDTH), ROOMS, replace=False)
    return np.asarray((corners[:, None] + _square(WIDTH)).reshape(-1, 2))


def _distinct(scaffold: Scaffold, rng: np.random.Generator) -> int:
    """The number of distinct patterns of active cells."""
    return len(np.unique(scaffold.hippocampus(_rooms(scaffold, rng)) > 0, axis=0))


def _places_found(scaffold: Scaffold, rng: np.random.Generator) -> int:
    states = _rooms(scaffold, rng)
    landmarks = rng.choice([-1.0, 1.0], (len(states), 2 * len(states)))
    return int((Memory(scaffold, states, landmarks).cue(landmarks) == states).all(axis=1).sum())


def _route_errors(scaffold: Scaffold, rng: np.random.Generator) -> int:
    """Each state of a route through a room recalls its landmark, and the move to the next state."""
    turns = [(row, c if row % 2 else WIDTH - 1 - c) for row, c in _square(WIDTH).tolist()]
    route = np.array([*turns, (WIDTH, WIDTH - 1)]) + rng.integers(scaffold.side - WIDTH, size=2)
    moves = [MOVES.index(tuple(after - before)) for before, after in pairwise(route)]
    landmarks = rng.choice([-1.0, 1.0], (len(moves), len(moves)))
    memory = Memory(scaffold, route[:-1], np.hstack([landmarks, np.eye(len(MOVES))[moves]]))
    state, errors = route[0], 0
    for landmark, after in zip(landmarks, route[1:], strict=True):
        seen, move = np.split(memory.recall(state), [len(landmark)])
        state = state + MOVES[move.argmax()]
        errors += bool((np.sign(seen) != landmark).any() or (state != after).any())
    return errors


def _square(side: int) -> NDArray[np.int64]:
    return np.indices((side, side)).reshape(2, -1).T
