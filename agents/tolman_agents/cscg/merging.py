"""Makes clones and places correspond, by merging some clones and cutting others apart.

EM has no reason to use few clones, and a plan that is blocked at one clone of a place would run on
through its duplicate. If two clones are one place, so are the clones that the same step leads to
from each. Such a chain of merges is made when the edges that it saves are worth more than the
predictions that it spoils, the best first, as in evidence-driven state merging.
"""

from collections import defaultdict
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_agents.cscg.model import Ints, Sequences, distinct_rows

TOLERANCE = 2
"""No single merge in a chain may spoil predictions by more than the price of this many edges."""

NEARNESS = 0.1
"""The nats in favour of merging the two ends of a step and its undoing, where the data are silent.

A place where the walk never turned back has a clone for each heading, with no action in common.
"""


class Edge(NamedTuple):
    """How often an action showed some symbol, and the clone of it that it led to most."""

    uses: int
    target: int


Outcomes = dict[int, Edge]
"""What one action does in one state, by next symbol."""

Future = dict[int, Outcomes]
"""What each action does in one state.

Where exits are hidden, the key `~action` has the actions that left the state after that one led
to it. Two clones that predict alike are then still kept apart if their ways out differ.
"""


class Merge(NamedTuple):
    """A chain of merges: its worth in nats, who joins whom, and the futures of those that stay."""

    gain: float
    joins: dict[int, int]
    futures: dict[int, Future]


def merged(data: Sequences, path: Ints, price: float) -> Ints:
    """The path after all merges that pay, where an edge costs `price` nats."""
    while True:
        states = data.states(path)
        graph = _Graph(data, states, price)
        for pair in graph.promising_pairs():
            if (merge := graph.trial(*pair)).gain > 0:
                graph.apply(merge)
        if not graph.joins:
            return path
        path = data.path(np.array([graph.root(state) for state in range(states.max() + 1)])[states])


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


class _Graph:
    """The transitions of a path, between sets of merged states that are named by their roots."""

    def __init__(self, data: Sequences, states: Ints, price: float) -> None:
        self.price = price
        self.joins: dict[int, int] = {}
        self.futures: dict[int, Future] = defaultdict(dict)
        self.clones: dict[int, list[int]] = defaultdict(list)
        for symbol, state in distinct_rows(data.symbols, states)[0].tolist():
            self.clones[symbol].append(state)

        t = data.steps
        edges, edge = distinct_rows(states[t - 1], data.actions[t], data.symbols[t], states[t])
        counted = zip(np.bincount(edge).tolist(), edges.tolist(), strict=True)
        rivals = []
        for uses, (state, action, symbol, target) in sorted(counted, reverse=True):
            outcomes = self.futures[state].setdefault(action, {})
            usual = outcomes.get(symbol, Edge(0, target))
            outcomes[symbol] = Edge(usual.uses + uses, usual.target)
            rivals.append((usual.target, target))

        # Where one step leads now to this clone and now to that, their merge saves an edge.
        self.bonus = {(min(pair), max(pair)): NEARNESS for pair in self._there_and_back(data)}
        self.bonus |= {(min(pair), max(pair)): price for pair in rivals}

        if data.exits_hidden:
            t = data.turns
            turns, turn = distinct_rows(states[t - 1], data.actions[t - 1], data.actions[t])
            for uses, (state, came, left) in zip(np.bincount(turn), turns.tolist(), strict=True):
                self.futures[state].setdefault(~came, {})[left] = Edge(int(uses), state)

    def root(self, state: int) -> int:
        while state in self.joins:
            state = self.joins[state]
        return state

    def promising_pairs(self) -> list[tuple[int, int]]:
        """The pairs whose merge would pay, the best first."""
        gains = {
            pair: gain
            for clones in self.clones.values()
            if len(clones) > 1
            for pair in self._compatible(clones)
            if (gain := self.trial(*pair).gain) > 0
        }
        return sorted(gains, key=gains.__getitem__, reverse=True)

    def trial(self, first: int, second: int) -> Merge:
        """What merging two states would entail."""
        joins: dict[int, int] = {}
        futures: dict[int, Future] = {}

        def root(state: int) -> int:
            state = self.root(state)
            while state in joins:
                state = joins[state]
            return state

        gain = 0.0
        pending = [(first, second)]
        for pair in pending:
            kept, gone = sorted(map(root, pair))
            if kept == gone:
                continue
            joins[gone] = kept
            gain += self.bonus.get((kept, gone), 0.0)
            future = futures[kept] = dict(futures.get(kept, self.futures[kept]))
            for action, theirs in futures.get(gone, self.futures[gone]).items():
                ours = future.get(action, {})
                future[action] = pooled = ours | theirs
                for symbol in ours.keys() & theirs.keys():
                    one, other = ours[symbol], theirs[symbol]
                    pooled[symbol] = Edge(one.uses + other.uses, max(one, other).target)
                    pending.append((one.target, other.target))
                    gain += self.price
                if len(pooled) > 1:
                    loss = _surprise(pooled) - _surprise(ours) - _surprise(theirs)
                    if loss > TOLERANCE * self.price:
                        return Merge(0.0, {}, {})
                    gain -= loss
        return Merge(gain, joins, futures)

    def apply(self, merge: Merge) -> None:
        self.joins |= merge.joins
        self.futures |= merge.futures

    def _compatible(self, clones: list[int]) -> list[tuple[int, int]]:
        """The pairs that `trial` would not refuse at its first step. It refuses nearly all."""
        uses: dict[int, dict[int, Ints]] = defaultdict(dict)
        for i, state in enumerate(clones):
            for action, outcomes in self.futures[state].items():
                for symbol, edge in outcomes.items():
                    if symbol not in uses[action]:
                        uses[action][symbol] = np.zeros(len(clones), dtype=np.int64)
                    uses[action][symbol][i] = edge.uses

        first, second = np.triu_indices(len(clones), 1)
        for columns in uses.values():
            table = np.column_stack(list(columns.values()))
            alone = _surprises(table)
            loss = _surprises(table[first] + table[second]) - alone[first] - alone[second]
            bearable = loss <= TOLERANCE * self.price
            first, second = first[bearable], second[bearable]
        return [(clones[i], clones[j]) for i, j in zip(first, second, strict=True)]

    def _there_and_back(self, data: Sequences) -> list[tuple[int, int]]:
        t = data.undoings
        return [
            (first, back.target)
            for there, again in distinct_rows(data.actions[t - 1], data.actions[t])[0].tolist()
            for first, future in self.futures.items()
            for out in future.get(there, {}).values()
            for back in self.futures.get(out.target, {}).get(again, {}).values()
        ]


def _surprise(outcomes: Outcomes) -> float:
    """−Σ n log(n / Σ n): the nats that it takes to say which symbol came each time."""
    total = sum(edge.uses for edge in outcomes.values())
    return sum(edge.uses * log(total / edge.uses) for edge in outcomes.values())


def _surprises(uses: Ints) -> NDArray[np.float64]:
    """`_surprise` for each row of a table."""
    from scipy.special import entr

    nats: NDArray[np.float64] = entr(uses).sum(axis=1) - entr(uses.sum(axis=1))
    return nats
