"""SR-Dyna's updates, compiled. Importing this module loads Numba."""

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

NEGLIGIBLE = 1e-200
"""Smaller occupancies become 0. Left to decay they turn subnormal, and arithmetic is slow."""


@compiled()
def back_up(
    h: Floats, state: int, action: int, arrival: int, then: int, lr: float, discount: float
) -> None:
    """H(s, a) ← H(s, a) + lr · (1(s') + discount · H(s', a') − H(s, a)), where a' is `then`."""
    row, ahead = h[state, action], h[arrival, then]
    for i in range(len(row)):
        occupancy = row[i] + lr * (discount * ahead[i] - row[i])
        row[i] = occupancy if occupancy > NEGLIGIBLE else 0.0
    row[arrival] += lr


@compiled()
def replay(
    h: Floats,
    weights: Floats,
    exits: NDArray[np.bool_],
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
        back_up(h, states[t], actions[t], arrival, best[int(ties[t] * tied)], lr, discount)
