"""Exact message passing over all transitions, as in the paper. Importing this module loads Numba.

The step into time t has the matrix Tₜ, from the clones of the symbol before to those of the symbol
at t. It lies row by row at `transitions[block[t]:]`, and `block[t]` is −1 where a sequence starts.
The message at time t has an entry per clone, and lies at `[span[t]:span[t + 1]]`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def bits(transitions: Floats, block: Ints, span: Ints) -> float:
    """−log₂ P(symbols | actions, first symbols)."""
    return float(-np.log2(_forward(transitions, block, span)[1], dtype=np.float64).sum())


def expected_counts(transitions: Floats, block: Ints, span: Ints) -> Floats:
    """Σₜ αₜ₋₁(i) Tₜ(i, j) bₜ(j) for every transition, as a matrix product per block."""
    alpha, p = _forward(transitions, block, span)
    b = _backward(transitions, block, span, p)

    def rows(messages: Floats, t: Ints) -> Floats:
        return sliding_window_view(messages, int(span[t[0] + 1] - span[t[0]]))[span[t]]

    steps = block.argsort(kind="stable")[np.count_nonzero(block < 0) :]
    times = np.split(steps, np.flatnonzero(np.diff(block[steps])) + 1)
    sums = np.concatenate([(rows(alpha, t - 1).T @ rows(b, t)).ravel() for t in times])
    return transitions * sums


@compiled(fastmath=True, error_model="numpy")
def _normalise(message: Floats) -> np.float32:
    """Divide by the sum, and return it. Unlike `sum` and `/=`, these loops are vectorised."""
    total = np.float32(0)
    for j in range(len(message)):
        total += message[j]
    for j in range(len(message)):
        message[j] /= total
    return total


@compiled(fastmath=True, error_model="numpy")
def _forward(transitions: Floats, block: Ints, span: Ints) -> tuple[Floats, Floats]:
    """αₜ = αₜ₋₁ Tₜ / pₜ, where pₜ makes it sum to 1. Returns α and p, which is P(xₜ | past)."""
    alpha = np.zeros(span[-1], np.float32)
    p = np.ones(len(block), np.float32)
    for t in range(len(block)):
        now = alpha[span[t] : span[t + 1]]
        if block[t] < 0:
            now[:] = 1 / len(now)
            continue
        before = alpha[span[t - 1] : span[t]]
        matrix = transitions[block[t] : block[t] + len(before) * len(now)]
        np.dot(before, matrix.reshape(len(before), len(now)), now)
        p[t] = _normalise(now)
    return alpha, p


@compiled(fastmath=True, error_model="numpy")
def _backward(transitions: Floats, block: Ints, span: Ints, p: Floats) -> Floats:
    """bₜ₋₁ = Tₜ bₜ / pₜ₋₁, from b = 1 / p where a sequence ends. This bₜ is βₜ / pₜ."""
    b = np.ones(span[-1], np.float32)
    for t in range(len(block) - 1, -1, -1):
        now, total = b[span[t] : span[t + 1]], p[t]
        for j in range(len(now)):
            now[j] /= total
        if block[t] >= 0:
            before = b[span[t - 1] : span[t]]
            matrix = transitions[block[t] : block[t] + len(before) * len(now)]
            np.dot(matrix.reshape(len(before), len(now)), now, before)
    return b
