"""Makes clones and places correspond, by merging some clones and cutting others apart.

EM has no reason to use few clones, and a plan that is blocked at one clone of a place would run on
through its duplicate. If two clones are one place, so are the clones that the same step leads to
from each. Such a chain of merges is made when the edges that it saves are worth more than the
predictions that it spoils, the best first, as in evidence-driven state merging.
"""

from typing import TYPE_CHECKING

import numpy as np

from tolman_agents.cscg.model import Floats, Ints, Sequences, distinct_rows

if TYPE_CHECKING:
    from tolman_agents.cscg.chains import Futures

TOLERANCE = 2
"""No single merge in a chain may spoil predictions by more than the price of this many edges.

Where a walk without faults is predicted with certainty, no merge may spoil that at all.
"""

NEARNESS = 0.1
"""The nats in favour of merging the two ends of a step and its undoing, where the data are silent.

A place where the walk never turned back has a clone for each heading, with no action in common.
"""


def merged(data: Sequences, path: Ints, price: float, *, nearby: bool = False) -> Ints:
    """The path after all merges that pay, where an edge costs `price` nats.

    With `nearby`, a chain starts only from the ends of one step, or of a step and its undoing.
    """
    from tolman_agents.cscg.chains import gains

    while True:
        states = data.states(path)
        symbols = np.zeros(states.max() + 1, dtype=np.int64)
        symbols[states] = data.symbols
        futures = _futures(data, states, symbols, price)
        first, second = _nearby_pairs(futures.bonus) if nearby else _clone_pairs(symbols)
        worth = gains(futures, first, second, False)
        promising = np.flatnonzero(worth > 0)
        if not len(promising):
            return path
        promising = promising[np.argsort(-worth[promising], kind="stable")]
        gains(futures, first[promising], second[promising], True)
        roots = futures.parent
        while (roots != roots[roots]).any():
            roots = roots[roots]
        path = data.path(roots[states])


def separated(data: Sequences, path: Ints) -> Ints:
    """The path with each clone cut into the parts that no visit links.

    A visit links the edge by which it came to the action by which it left. A clone that is always
    left eastwards when entered one way, and westwards when entered another, predicts just as well
    if it stands for two places, but a plan that turned round in it would leap between them.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    states, t = data.states(path), data.steps
    ways_in = distinct_rows(states[t - 1], data.actions[t], states[t])[1]
    ways_out = distinct_rows(states[t - 1], data.actions[t])[1]
    # Nodes are the times, then the ways in, then the ways out; each way is tied to its visits.
    ties = np.r_[t, t - 1], np.r_[ways_in, len(data) + ways_out] + len(data)
    links = coo_array((np.ones(2 * len(t)), ties), shape=(3 * len(data), 3 * len(data)))
    return data.path(connected_components(links, directed=False)[1][: len(data)].astype(np.int64))


def _clone_pairs(symbols: Ints) -> tuple[Ints, Ints]:
    """Each pair of states with one symbol."""
    states = np.arange(len(symbols))
    later = symbols.searchsorted(symbols, side="right") - states - 1
    first = np.repeat(states, later)
    return first, first + 1 + np.arange(len(first)) - (later.cumsum() - later)[first]


def _nearby_pairs(bonus: Floats) -> tuple[Ints, Ints]:
    first, apart = np.divmod(np.flatnonzero(bonus), bonus.shape[1])
    return first, first + apart


def _futures(data: Sequences, states: Ints, symbols: Ints, price: float) -> "Futures":
    from scipy.special import entr

    from tolman_agents.cscg.chains import Futures

    uses, target, rivals = _transitions(data, states)
    bonus = np.zeros((len(symbols), np.bincount(symbols).max()))
    # Where one step leads now to this clone and now to that, their merge saves an edge.
    for pairs, nats in (_there_and_back(data, uses, target), NEARNESS), (rivals, price):
        first, second = np.sort(pairs[:, symbols[pairs[0]] == symbols[pairs[1]]], axis=0)
        bonus[first, second - first] = nats
    totals, parent = uses.sum(axis=2), np.arange(len(symbols))
    nlogn = -entr(np.arange(totals.sum(axis=0).max() + 1.0))
    # Two look-alike places that were seldom visited would save an edge, and make a false shortcut.
    exact = data.faultless and (uses.max(axis=2) == totals).all()
    tolerance = 1e-6 if exact else TOLERANCE * price
    return Futures(uses, totals, target, parent, bonus, nlogn, price, tolerance)


def _transitions(data: Sequences, states: Ints) -> tuple[Ints, Ints, Ints]:
    """The `uses` and `target` of `Futures`, and each edge's end beside the usual one.

    Where exits are hidden there are further choices, whose outcomes are the actions that left a
    state after each action led to it. Two clones that predict alike are then still kept apart if
    their ways out differ.
    """
    t, (kinds, kind) = data.steps, data.blocks
    action = distinct_rows(kinds[:, 0], kinds[:, 1])[1]
    outcomes = np.arange(len(kinds)) - action.searchsorted(action)
    rows = np.array([states[t - 1], data.actions[t], outcomes[kind], states[t]])
    if data.exits_hidden:
        t = data.turns
        came = data.actions.max() + 1 + data.actions[t - 1]
        rows = np.c_[rows, [states[t - 1], came, data.actions[t], states[t - 1]]]
    edges, edge = distinct_rows(*rows)
    counts = np.bincount(edge)
    where, ends = tuple(edges[:, :3].T), edges[:, 3]
    shape = states.max() + 1, *(edges[:, 1:3].max(axis=0, initial=0) + 1)
    uses, usual = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64)
    np.add.at(uses, where, counts)
    np.maximum.at(usual, where, counts * len(uses) + ends)
    target = usual % len(uses)
    return uses, target, np.array([target[where], ends])


def _there_and_back(data: Sequences, uses: Ints, target: Ints) -> Ints:
    """The two ends of each step and its undoing."""
    t, pairs = data.undoings, [np.zeros((2, 0), dtype=np.int64)]
    for there, again in distinct_rows(data.actions[t - 1], data.actions[t])[0].tolist():
        first, out = uses[:, there].nonzero()
        middle = target[first, there, out]
        step, back = uses[middle, again].nonzero()
        pairs.append(np.array([first[step], target[middle[step], again, back]]))
    return np.concatenate(pairs, axis=1)
