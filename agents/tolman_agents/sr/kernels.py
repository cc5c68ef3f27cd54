"""SR-Dyna's updates, compiled. Importing this module loads Numba."""

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

NEGLIGIBLE = 1e-200
"""Smaller occupancies become 0. Left to decay they turn subnormal, and arithmetic is slow."""

BLOCK = 64
"""Columns of H per flag in `used`. Where states have a history, most blocks hold only zeros."""


@compiled()
def back_up(
    h: Floats,
    used: Bools,
    state: int,
    action: int,
    arrival: int,
    then: int,
    lr: float,
    discount: float,
) -> None:
    """H(s, a) ← H(s, a) + lr · (1(s') + discount · H(s', a') − H(s, a)), where a' is `then`.

    A block of columns that is not `used` holds only zeros, and is skipped.
    """
    for block in range(used.shape[2]):
        if used[state, action, block] or used[arrival, then, block]:
            used[state, action, block] = True
            first, end = block * BLOCK, (block + 1) * BLOCK
            row, ahead = h[state, action, first:end], h[arrival, then, first:end]
            for i in range(len(row)):
                occupancy = row[i] + lr * (discount * ahead[i] - row[i])
                row[i] = occupancy if occupancy > NEGLIGIBLE else 0.0
    h[state, action, arrival] += lr
    used[state, action, arrival // BLOCK] = True


@compiled()
def replay(
    h: Floats,
    used: Bools,
    weights: Floats,
    exits: Bools,
    states: Ints,
    actions: Ints,
    arrivals: Ints,
    ties: Floats,
    lr: float,
    discount: float,
) -> None:
    """Back up each step with a' = argmax H(s', ·) w over the exits; `ties` in [0, 1) picks one."""
    rewarded = np.flatnonzero(weights)
    best = np.zeros(exits.shape[1], np.int64)
    for t, arrival in enumerate(arrivals):
        highest, tied = -np.inf, 0
        for then in range(len(best)):
            if exits[arrival, then]:
                value = 0.0
                for i in rewarded:
                    value += h[arrival, then, i] * weights[i]
                if value > highest:
                    highest, tied = value, 0
                if value == highest:
                    best[tied] = then
                    tied += 1
        back_up(h, used, states[t], actions[t], arrival, best[int(ties[t] * tied)], lr, discount)
