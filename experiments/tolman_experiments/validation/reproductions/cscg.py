"""The clone-structured cognitive graph in its authors' rooms, trained by EM and then by Viterbi.

The rooms, the walks' rules and the figures are those of the notebook in the repository
vicariousinc/naturecomm_cscg. The walks and the models' starting points are sampled anew.
"""

from collections.abc import Iterator
from math import log2

import numpy as np

from tolman_agents.cscg.merging import separated
from tolman_agents.cscg.model import BEAM, START, ClonedHMM, Ints, Sequences
from tolman_experiments.validation.reproductions.finding import Finding, Source

version = 1

CODE = Source("George et al. 2021", "code")

STEPS = 50_000
MOVES = ((0, -1), (0, 1), (-1, 0), (1, 0))

ROOM = np.array(
    [
        [1, 2, 3, 0, 3, 1, 1, 1],
        [1, 1, 3, 2, 3, 2, 3, 1],
        [1, 1, 2, 0, 1, 2, 1, 0],
        [0, 2, 1, 1, 3, 0, 0, 2],
        [3, 3, 1, 0, 1, 0, 3, 0],
        [2, 1, 2, 3, 3, 3, 2, 0],
    ]
)

# The last 3 × 3 corner of the first room is the first corner of the second.
FIRST_ROOM = np.array(
    [
        [12, 4, 0, 1, 13, 2],
        [7, 3, 12, 11, 0, 10],
        [5, 12, 14, 12, 9, 4],
        [5, 0, 14, 7, 4, 8],
        [4, 10, 7, 2, 13, 1],
        [3, 14, 8, 3, 12, 11],
        [1, 1, 5, 12, 14, 12],
        [5, 9, 3, 0, 14, 7],
    ]
)
SECOND_ROOM = np.array(
    [
        [3, 12, 11, 4, 11, 11],
        [12, 14, 12, 11, 9, 1],
        [0, 14, 7, 2, 4, 9],
        [0, 0, 9, 8, 2, 11],
        [8, 13, 8, 6, 9, 2],
        [0, 5, 4, 13, 2, 14],
        [14, 4, 13, 7, 9, 14],
        [11, 1, 3, 13, 3, 0],
    ]
)


# A count must be exact: 48 + 48 − 9 places, and the marker that starts each walk.
STATES = 88


def quick() -> Iterator[Finding]:
    """Two rooms, never walked between, are joined at the patch that they share.

    Two corners of the second room show one symbol and have no move in common, so one clone for
    both predicts as well as two, and EM ends either way. The agent cuts such a clone apart.
    This is one run; others leave a place with a redundant clone, as `slow` shows.
    """
    data, path = two_rooms(seed=0)
    states = int(data.states(separated(data, path)).max()) + 1
    claim = "states for two rooms that share a patch, in one run with our cutting of clones"
    yield Finding(claim, STATES, states, CODE, (STATES, STATES))


def slow() -> Iterator[Finding]:
    """The two rooms by EM and Viterbi training alone, and a room of 48 places with 4 symbols."""
    # The authors show one run. The count depends on the start, so the claim lists every run's.
    counts = sorted(int(data.states(path).max()) + 1 for data, path in map(two_rooms, range(6)))
    claim = f"states for two rooms that share a patch, the median of {counts}"
    yield Finding(claim, STATES, float(np.median(counts)), CODE, (STATES, STATES))

    rng = np.random.default_rng(0)
    model = ClonedHMM.random(walk(ROOM, rng), np.full(4, 70), 0.002, rng).after_em(985)
    for stage, published, trained in (
        ("EM", 0.0033, model),
        ("Viterbi training", 0.00016, model.after_viterbi()),
    ):
        # A factor of two, as another walk and start leave other clones redundant.
        tolerance = published / 2, published * 2
        yield Finding(f"bits per step after {stage}", published, bits(trained), CODE, tolerance)


def two_rooms(seed: int) -> tuple[Sequences, Ints]:
    """A walk in each room, and their path after the authors' 182 iterations and Viterbi."""
    rng = np.random.default_rng(seed)
    first, second = (walk(room, rng, bumps=False) for room in (FIRST_ROOM, SECOND_ROOM))
    # Each walk follows a marker: a symbol with one clone, entered and left by a fifth action.
    marker, leap = 15, len(MOVES)
    data = Sequences(
        np.r_[marker, first.symbols, marker, second.symbols],
        np.r_[START, leap, first.actions[1:], leap, leap, second.actions[1:]],
    )
    model = ClonedHMM.random(data, np.r_[np.full(marker, 20), 1], 0.02, rng)
    return data, model.after_em(182, BEAM).after_viterbi().decode()


def walk(room: Ints, rng: np.random.Generator, *, bumps: bool = True) -> Sequences:
    """Uniformly random moves. With `bumps` they include those into a wall, which lead nowhere."""
    height, width = room.shape
    row, column = rng.integers(room.shape).tolist()
    symbols, actions = [room[row, column]], [START]
    while len(symbols) < STEPS:
        action = int(rng.integers(len(MOVES)))
        down, right = MOVES[action]
        if 0 <= row + down < height and 0 <= column + right < width:
            row, column = row + down, column + right
        elif not bumps:
            continue
        symbols.append(room[row, column])
        actions.append(action)
    return Sequences(np.array(symbols), np.array(actions))


def bits(model: ClonedHMM) -> float:
    """Bits per step as the authors count them, with a walk that may start in any state alike.

    For a perfect model, that start is all of the cost.
    """
    data, clones = model.blocks.data, model.blocks.clones
    first_symbol = log2(clones.sum() / clones[data.symbols[0]])
    return (model.bits_per_step() * len(data.steps) + first_symbol) / len(data)
