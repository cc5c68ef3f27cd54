"""Message passing in a cloned HMM, compiled. Importing this module loads Numba.

The step into time t has the matrix Tₜ, from the clones of the symbol before to those of the symbol
at t. It lies row by row at `transitions[block[t]:]`, and `block[t]` is −1 where a sequence starts.
The message at time t has an entry per clone, and lies at `[span[t]:span[t + 1]]`.

The dense kernels are exact, and leave each product to BLAS. The others pass on no entry of `beam`
or less; in a trained model that is most of them. They also take the `evidence` eₜ = P(xₜ | clone)
of a noisy model, laid out like the messages, which multiplies the columns of Tₜ.
"""

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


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
def dense_forward(transitions: Floats, block: Ints, span: Ints) -> tuple[Floats, Floats]:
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
def dense_backward(transitions: Floats, block: Ints, span: Ints, p: Floats) -> Floats:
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


@compiled(fastmath=True, error_model="numpy")
def _weigh(message: Floats, evidence: Floats | None, first: int) -> None:
    if evidence is not None:
        for j in range(len(message)):
            message[j] *= evidence[first + j]


@compiled(fastmath=True, error_model="numpy")
def forward(
    transitions: Floats, block: Ints, span: Ints, beam: float, evidence: Floats | None = None
) -> tuple[Floats, Floats]:
    """αₜ = αₜ₋₁ Tₜ / pₜ and p, as from `dense_forward`, but within the beam."""
    alpha = np.zeros(span[-1], np.float32)
    p = np.ones(len(block), np.float32)
    for t in range(len(block)):
        now = alpha[span[t] : span[t + 1]]
        width = len(now)
        if block[t] < 0:
            now[:] = 1 / width
            if evidence is not None:
                _weigh(now, evidence, span[t])
                _normalise(now)
            continue
        before = alpha[span[t - 1] : span[t]]
        for i in range(len(before)):
            weight = before[i]
            if weight > beam:
                row = transitions[block[t] + i * width :]
                for j in range(width):
                    now[j] += weight * row[j]
        _weigh(now, evidence, span[t])
        p[t] = _normalise(now)
    return alpha, p


@compiled(fastmath=True, error_model="numpy")
def expected_counts(
    transitions: Floats,
    block: Ints,
    span: Ints,
    beam: float,
    alpha: Floats,
    p: Floats,
    evidence: Floats | None = None,
) -> Floats:
    """Σₜ αₜ₋₁(i) Tₜ(i, j) βₜ(j) / pₜ, block by block, where βₜ₋₁ = Tₜ βₜ / pₜ.

    With `evidence`, it also turns `alpha` into the posterior αₜ βₜ.
    """
    counts = np.zeros_like(transitions)
    betas = np.ones((2, np.diff(span).max()), np.float32)
    for t in range(len(block) - 1, -1, -1):
        beta, later, width = betas[1 - t % 2], betas[t % 2], span[t + 1] - span[t]
        if evidence is not None:
            _weigh(alpha[span[t] : span[t + 1]], later, 0)
            _weigh(later[:width], evidence, span[t])
        if block[t] < 0:
            beta[:] = 1
            continue
        before = alpha[span[t - 1] : span[t]]
        for i in range(len(before)):
            beta[i] = 0
            if before[i] > beam:
                first = block[t] + i * width
                row, tally = transitions[first:], counts[first:]
                weight, total = before[i] / p[t], np.float32(0)
                for j in range(width):
                    flow = row[j] * later[j]
                    tally[j] += weight * flow
                    total += flow
                beta[i] = total / p[t]
    return counts


@compiled(fastmath=True, error_model="numpy")
def viterbi(
    transitions: Floats, block: Ints, span: Ints, beam: float, evidence: Floats | None = None
) -> Ints:
    """The likeliest clone at each time, traced back through δₜ(j) ∝ maxᵢ δₜ₋₁(i) Tₜ(i, j)."""
    delta = np.zeros(span[-1], np.float32)
    for t in range(len(block)):
        now = delta[span[t] : span[t + 1]]
        width = len(now)
        if block[t] < 0:
            now[:] = 1
            _weigh(now, evidence, span[t])
            continue
        for i in range(span[t] - span[t - 1]):
            weight = delta[span[t - 1] + i]
            if weight > beam:
                row = transitions[block[t] + i * width :]
                for j in range(width):
                    now[j] = max(now[j], weight * row[j])
        _weigh(now, evidence, span[t])
        now /= now.max()

    path = np.zeros(len(block), np.int64)
    for t in range(len(block) - 1, -1, -1):
        now = delta[span[t] : span[t + 1]]
        if t + 1 < len(block) and block[t + 1] >= 0:
            width = span[t + 2] - span[t + 1]
            for i in range(len(now)):
                now[i] *= transitions[block[t + 1] + i * width + path[t + 1]]
        path[t] = now.argmax()
    return path
