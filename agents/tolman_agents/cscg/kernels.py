"""Message passing along a model's edges, within a beam. Importing this module loads Numba.

A message lists only the clones with more than `beam` times the belief of the likeliest. In a
trained model they are few, so a step costs about the same in a world of any size.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

LEAPS_PER_STEP = 64
"""There is room for this many on average. Any more have to wait for another iteration."""


class Chain(NamedTuple):
    """A model of some sequences. Time t has `width[t]` clones, and eₜ = `emissions[seen[t]]`.

    The step from clone i into time t has the row r = `row[t]` + i, unless `row[t]` is −1 and a
    sequence starts. Tₜ(i, j) is `floor[r]`, plus `weight[k]` if `column[k]` is j for one of the
    row's edges, `first[r]` ≤ k < `first[r + 1]`.
    """

    row: Ints
    width: Ints
    first: Ints
    column: Ints
    weight: Floats
    floor: Floats
    seen: Ints
    emissions: Floats


class Leaps(NamedTuple):
    """The steps by the floor alone, and not by an edge, whose posterior is more than some least."""

    row: Ints
    column: Ints
    posterior: Floats


def expected_counts(chain: Chain, beam: float, least: float) -> tuple[Floats, Floats, Leaps]:
    """How often each edge was taken, how often each clone showed each thing, and the leaps."""
    span, clone, alpha, _, p = _messages(chain, beam, viterbi=False)
    counts, shown = np.zeros_like(chain.weight), np.zeros_like(chain.emissions)
    room = LEAPS_PER_STEP * len(p)
    leaps = Leaps(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
    found = _backward(chain, span, clone, alpha, p, counts, shown, least, leaps)
    return counts, shown, Leaps(leaps.row[:found], leaps.column[:found], leaps.posterior[:found])


def viterbi(chain: Chain, beam: float) -> Ints:
    """The likeliest clone at each time."""
    span, clone, delta, origin, _ = _messages(chain, beam, viterbi=True)
    path = np.empty_like(chain.row)
    _trace(span[-2] + delta[span[-2] : span[-1]].argmax(), clone, origin, path)
    return path


def _messages(chain: Chain, beam: float, viterbi: bool) -> tuple[Ints, Ints, Floats, Ints, Floats]:
    """What `_forward` writes. There is room for all clones, but only what is used takes memory."""
    times, room = len(chain.row), chain.width.sum()
    clone, origin = np.empty(room, np.int64), np.empty(room, np.int64)
    messages = np.zeros(times + 1, np.int64), clone, np.empty(room), origin, np.empty(times)
    _forward(chain, beam, viterbi, *messages)
    return messages


@compiled(error_model="numpy")
def _forward(
    chain: Chain,
    beam: float,
    viterbi: bool,
    span: Ints,
    clone: Ints,
    alpha: Floats,
    origin: Ints,
    p: Floats,
) -> None:
    """αₜ(j) = Σᵢ αₜ₋₁(i) Tₜ(i, j) eₜ(j) / pₜ, where pₜ makes the largest 1.

    It writes `p`, and αₜ and its clones at `[span[t]:span[t + 1]]`. With `viterbi` the sum is a
    maximum, and each entry's `origin` is the entry before that attains it.
    """
    row, width, first, column, weight, floor, seen, emissions = chain
    size = emissions.shape[1]
    flow, source, reached = np.zeros(size), np.zeros(size, np.int64), np.zeros(size, np.int64)
    end = 0
    for t in range(len(row)):
        count, anywhere, leap = 0, 1e-30, 0  # The floor's share of each clone, and whence it comes.
        for i in range(span[t - 1] if t else 0, end):
            r = row[t] + clone[i]
            share = alpha[i] * floor[r] if row[t] >= 0 else alpha[i]
            if not viterbi:
                anywhere += share
            elif share > anywhere:
                anywhere, leap = share, i
            if row[t] < 0:
                continue
            for k in range(first[r], first[r + 1]):
                j, along = column[k], alpha[i] * weight[k]
                if along > 0 and flow[j] == 0:
                    reached[count] = j
                    count += 1
                if not viterbi:
                    flow[j] += along
                elif along > 0 and along + share > flow[j]:
                    flow[j], source[j] = along + share, i

        top = 0.0
        for k in range(count):
            top = max(top, flow[reached[k]] * emissions[seen[t], reached[k]])
        if anywhere > beam * top:
            count = width[t]
            for j in range(count):
                reached[j] = j
        for k in range(count):
            j = reached[k]
            if not viterbi:
                flow[j] += anywhere
            elif flow[j] < anywhere:
                flow[j], source[j] = anywhere, leap
            flow[j] *= emissions[seen[t], j]
            top = max(top, flow[j])
        for k in range(count):
            j = reached[k]
            if flow[j] > beam * top:
                clone[end], alpha[end] = j, flow[j] / top
                if viterbi:
                    origin[end] = source[j]
                end += 1
            flow[j] = 0
        span[t + 1], p[t] = end, top


@compiled(error_model="numpy")
def _backward(
    chain: Chain,
    span: Ints,
    clone: Ints,
    alpha: Floats,
    p: Floats,
    counts: Floats,
    shown: Floats,
    least: float,
    leaps: Leaps,
) -> int:
    """βₜ₋₁ = Tₜ eₜ βₜ / pₜ, over the clones that `_forward` kept.

    It adds the posterior of each edge to `counts`, and that of each clone, αₜ βₜ, to `shown`.
    It returns how many `leaps` it has written.
    """
    row, _, first, column, weight, floor, seen, emissions = chain
    beta, later = np.zeros(emissions.shape[1]), np.zeros(emissions.shape[1])
    found = 0
    for t in range(len(row) - 1, -1, -1):
        if t == len(row) - 1 or row[t + 1] < 0:
            total = 0.0
            for i in range(span[t], span[t + 1]):
                total += alpha[i]
            for i in range(span[t], span[t + 1]):
                beta[clone[i]] = 1 / total
        anywhere = 0.0
        for i in range(span[t], span[t + 1]):
            j = clone[i]
            shown[seen[t], j] += alpha[i] * beta[j]
            later[j] = beta[j] * emissions[seen[t], j] / p[t]
            anywhere += later[j]
        if row[t] >= 0:
            for i in range(span[t - 1], span[t]):
                r = row[t] + clone[i]
                total = floor[r] * anywhere
                for k in range(first[r], first[r + 1]):
                    total += weight[k] * later[column[k]]
                    counts[k] += alpha[i] * (weight[k] + floor[r]) * later[column[k]]
                beta[clone[i]] = total
                if alpha[i] * floor[r] * anywhere > least:
                    for entry in range(span[t], span[t + 1]):
                        j = clone[entry]
                        posterior = alpha[i] * floor[r] * later[j]
                        for k in range(first[r], first[r + 1] if posterior > least else 0):
                            posterior *= column[k] != j
                        if posterior > least and found < len(leaps.row):
                            leaps.row[found], leaps.column[found] = r, j
                            leaps.posterior[found] = posterior
                            found += 1
        for i in range(span[t], span[t + 1]):
            later[clone[i]] = 0
    return found


@compiled()
def _trace(last: int, clone: Ints, origin: Ints, path: Ints) -> None:
    """Write the clones of the entries that lead back from the `last`."""
    for t in range(len(path) - 1, -1, -1):
        path[t], last = clone[last], origin[last]
