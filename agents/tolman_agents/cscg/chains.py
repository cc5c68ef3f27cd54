"""What a chain of merges is worth, compiled. Importing this module loads Numba."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


class Futures(NamedTuple):
    """What follows each state. A merged state has a lower one as its `parent`, which stands for it.

    Attributes:
        uses: How often, in a state, an action had an outcome: one of the symbols that it can show.
        totals: Their sums over the outcomes.
        target: The clone of that symbol to which it led most.
        parent: At first, each state itself.
        bonus: The nats in favour of merging the states i and i + k, at [i, k].
        nlogn: n log n, at [n].
        price: The nats that an edge costs.
        tolerance: The most nats by which one merge may spoil the predictions of one action.
    """

    uses: Ints
    totals: Ints
    target: Ints
    parent: Ints
    bonus: Floats
    nlogn: Floats
    price: float
    tolerance: float


@compiled()
def gains(futures: Futures, first: Ints, second: Ints, keep: bool) -> Floats:
    """For each pair, the nats saved by merging it and all that this entails, or 0 if it may not be.

    A merge gains `price` for each edge that the two share, and loses the rise in −Σ n log(n / Σ n)
    over each action's outcomes. With `keep`, the chains that gain are made, in turn.
    """
    uses, totals, target, parent, bonus, nlogn, price, tolerance = futures
    _, actions, outcomes = uses.shape
    worth, joined = np.zeros(len(first)), np.zeros(len(parent), np.int64)
    pending = np.empty((uses.size + 1, 2), np.int64)
    for pair in range(len(first)):
        pending[0, 0], pending[0, 1] = first[pair], second[pair]
        done, end, joins, gain, refused = 0, 1, 0, 0.0, False
        while done < end and not refused:
            one, other = pending[done, 0], pending[done, 1]
            done += 1
            while parent[one] != one:
                one = parent[one]
            while parent[other] != other:
                other = parent[other]
            if one == other:
                continue
            kept, gone = min(one, other), max(one, other)
            for a in range(actions):
                ours, theirs = totals[kept, a], totals[gone, a]
                if ours and theirs and not refused:
                    loss = nlogn[ours + theirs] - nlogn[ours] - nlogn[theirs]
                    for o in range(outcomes):
                        ours, theirs = uses[kept, a, o], uses[gone, a, o]
                        if ours and theirs:
                            loss -= nlogn[ours + theirs] - nlogn[ours] - nlogn[theirs]
                            gain += price
                            pending[end, 0], pending[end, 1] = (
                                target[kept, a, o],
                                target[gone, a, o],
                            )
                            end += 1
                    gain, refused = gain - loss, loss > tolerance
            if not refused:
                gain += bonus[kept, gone - kept]
                parent[gone], joined[joins] = kept, gone
                joins += 1
                _pool(uses, totals, target, kept, gone, np.int64(1))
        worth[pair] = 0 if refused else gain
        while joins and not (keep and worth[pair] > 0):
            joins -= 1
            gone = joined[joins]
            _pool(uses, totals, target, parent[gone], gone, np.int64(-1))
            parent[gone] = gone
    return worth


@compiled()
def _pool(uses: Ints, totals: Ints, target: Ints, kept: int, gone: int, sign: np.int64) -> None:
    """Add the future of the state that is `gone` to that of the one `kept`, or take it back."""
    for a in range(uses.shape[1]):
        if totals[gone, a]:
            totals[kept, a] += sign * totals[gone, a]
            for o in range(uses.shape[2]):
                if not uses[kept, a, o]:
                    target[kept, a, o] = target[gone, a, o]
                uses[kept, a, o] += sign * uses[gone, a, o]
