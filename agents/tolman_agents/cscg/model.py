"""A cloned hidden Markov model with actions, trained by EM and by Viterbi on integer sequences.

Each hidden state is a clone of one symbol and emits only that. A step therefore involves one block
of the transition tensor P(z' | z, a). Only the entries that have a count are stored, as edges.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tolman_agents.cscg.kernels import Chain

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

START = -1
"""The value of `actions` where a sequence starts."""

UNDONE = 30
"""This many steps that are undone without a fault show that there is no noise worth a model."""

BEAM = 1e-3
"""Decoding ignores clones that are less than this times as likely as the best: nearly all."""

LEAP = 1e-3
"""EM makes an edge of a transition that has more than this posterior at some step."""

STARVED = 1e-5
"""EM drops an edge whose count falls below this."""


@dataclass(frozen=True, eq=False)
class Sequences:
    """Concatenated sequences. `actions[t]` led to `symbols[t]`, or is `START`.

    A *path* gives, for each time, which of that symbol's clones was active. With `exits_hidden`,
    the symbols do not show which actions are open, so the walker's choices are evidence of that.
    """

    symbols: Ints
    actions: Ints
    exits_hidden: bool = False

    def __len__(self) -> int:
        return len(self.symbols)

    @cached_property
    def steps(self) -> Ints:
        """The times that an action led to."""
        return np.flatnonzero(self.actions != START)

    @cached_property
    def turns(self) -> Ints:
        """The times that an action led to, straight after another."""
        turns: Ints = self.steps[self.actions[self.steps - 1] != START]
        return turns

    @cached_property
    def undoings(self) -> Ints:
        """The turns whose two actions nearly always bring back the symbol seen before them."""
        t = self.turns
        pair = distinct_rows(self.actions[t - 1], self.actions[t])[1]
        returns = np.bincount(pair, self.symbols[t] == self.symbols[t - 2]) / np.bincount(pair)
        undoing: Ints = t[returns[pair] > 0.9]
        return undoing

    @cached_property
    def faultless(self) -> bool:
        """Whether many steps were undone, and all brought back their symbol. Noise would not."""
        t = self.undoings
        return len(t) >= UNDONE and bool((self.symbols[t] == self.symbols[t - 2]).all())

    @cached_property
    def blocks(self) -> tuple[Ints, Ints]:
        """The distinct rows (symbol, action, next symbol), and which of them each step is."""
        t = self.steps
        return distinct_rows(self.symbols[t - 1], self.actions[t], self.symbols[t])

    def clones(self, path: Ints) -> Ints:
        """How many clones of each symbol a path needs. It may stop short; no symbol gets none."""
        clones = np.ones(self.symbols.max() + 1, dtype=np.int64)
        np.maximum.at(clones, self.symbols[: len(path)], path + 1)
        return clones

    def states(self, path: Ints) -> Ints:
        """The path as states: the clones in use, numbered through all symbols in order."""
        return distinct_rows(self.symbols, path)[1]

    def path(self, states: Ints) -> Ints:
        """The path that tells apart just what these states do, and leaves no clone unused."""
        pairs, index = distinct_rows(self.symbols, states)
        return index - np.searchsorted(pairs[:, 0], self.symbols)

    def continued(self, path: Ints) -> Ints:
        """The path from which to decode the rest. Here the symbols need no guess."""
        return path

    def corrected(self, path: Ints) -> tuple["Sequences", Ints, Ints]:
        """The sequences and the path without noise, and each time's place in them."""
        return self, path, np.arange(len(self))

    def cost_of_noise(self, path: Ints) -> float:
        """The nats that it takes to list what `corrected` changes."""
        return 0.0


class Blocks:
    """Numbers the transitions that some sequences could take: block by block, and row by row."""

    def __init__(self, data: Sequences, clones: Ints) -> None:
        self.data, self.clones, self.width = data, clones, clones[data.symbols]
        kinds, kind = data.blocks
        symbol, action, after = kinds.T
        heights = clones[symbol]
        first_rows = _bounds(heights)
        self.row = np.full(len(data), START)
        self.row[data.steps] = first_rows[kind]

        # For each row: its block, clone and first transition, and the (state, action) that owns it.
        self.kind = np.repeat(np.arange(len(kinds)), heights)
        self.clone = np.arange(first_rows[-1]) - first_rows[self.kind]
        self.starts = _bounds(clones[after][self.kind])
        self.size = int(self.starts[-1])
        choices, choice = distinct_rows(symbol, action)
        self.owner = _bounds(clones[choices[:, 0]])[choice][self.kind] + self.clone

    @cached_property
    def dense(self) -> tuple[Ints, Ints]:
        """Where each step's block and each time's message lie, for the kernels of `dense`."""
        return np.where(self.row == START, START, self.starts[self.row]), _bounds(self.width)

    @cached_property
    def stays(self) -> Ints:
        """The transitions from a clone to itself."""
        before, _, after = self.data.blocks[0].T
        stays: Ints = (self.starts[:-1] + self.clone)[(before == after)[self.kind]]
        return stays

    def taken(self, path: Ints) -> Ints:
        """The transition of each step of a path, which may stop short."""
        t = self.data.steps[self.data.steps < len(path)]
        numbers: Ints = self.starts[self.row[t] + path[t - 1]] + path[t]
        return numbers


class Edges:
    """Some of the transitions, by their sorted `numbers`, as the entries of a sparse matrix."""

    def __init__(self, blocks: Blocks, numbers: Ints) -> None:
        self.blocks, self.numbers = blocks, numbers
        self.row = blocks.starts.searchsorted(numbers, side="right") - 1
        self.column = numbers - blocks.starts[self.row]
        self.first = _bounds(np.bincount(self.row, minlength=len(blocks.owner)))
        self.owner = blocks.owner[self.row]

    @classmethod
    def tallied(cls, blocks: Blocks, numbers: Ints, weights: Floats) -> tuple[Self, Floats]:
        """The distinct ones of these transitions, and the sum of the weights of each."""
        distinct, index = np.unique(numbers, return_inverse=True)
        return cls(blocks, distinct), np.bincount(index, weights).astype(np.float64)

    def normalise(self, counts: Floats, pseudocount: float) -> tuple[Floats, Floats]:
        """P(z' | z, a) = (counts + κ) / (Σ counts + κ · states), with the sum over all z'.

        Returns the share of the counts for each edge, and the share of κ for each row.
        """
        owner = self.blocks.owner
        totals = np.bincount(self.owner, counts, owner.max(initial=0) + 1)
        totals = np.maximum(totals + pseudocount * self.blocks.clones.sum(), 1e-30)
        return counts / totals[self.owner], pseudocount / totals[owner]


@dataclass(frozen=True, eq=False)
class ClonedHMM:
    """A model of some sequences. Each of them starts in any clone of its first symbol alike.

    EM changes the `counts` of its edges. The `pseudocount` lets a path take any other transition
    too, which Viterbi training then makes an edge.
    """

    edges: Edges
    counts: Floats
    pseudocount: float

    @classmethod
    def random(
        cls, data: Sequences, clones: Ints, pseudocount: float, rng: np.random.Generator
    ) -> Self:
        """An untrained model with `clones[symbol]` clones of each symbol, and every edge."""
        blocks = Blocks(data, clones)
        counts = rng.random(blocks.size, dtype=np.float32).astype(np.float64)
        return cls(Edges(blocks, np.arange(blocks.size)), counts, pseudocount)

    @classmethod
    def along(cls, data: Sequences, path: Ints, pseudocount: float) -> Self:
        """The model that counts the transitions of a path."""
        return cls.counting(Blocks(data, data.clones(path)), path, pseudocount)

    @classmethod
    def counting(cls, blocks: Blocks, path: Ints, pseudocount: float) -> Self:
        """The same, with clones that the path need not all use."""
        numbers, counts = np.unique(blocks.taken(path), return_counts=True)
        return cls(Edges(blocks, numbers), counts.astype(np.float64), pseudocount)

    def plus(self, numbers: Ints, counts: Floats) -> Self:
        """The model with these counts added to some transitions, and without its starved edges."""
        kept = self.counts > STARVED
        numbers = np.concatenate([self.edges.numbers[kept], numbers])
        edges, counts = Edges.tallied(
            self.blocks, numbers, np.concatenate([self.counts[kept], counts])
        )
        return replace(self, edges=edges, counts=counts)

    @property
    def blocks(self) -> Blocks:
        return self.edges.blocks

    @cached_property
    def chain(self) -> "Chain":
        """The model as the kernels read it."""
        from tolman_agents.cscg.kernels import Chain

        blocks, edges = self.blocks, self.edges
        layout = blocks.row, blocks.width, edges.first, edges.column
        return Chain(*layout, *self._probabilities(), *self._emissions())

    @property
    def transitions(self) -> NDArray[np.float32]:
        """The probability of every transition, by its number."""
        weights, floors = self._probabilities()
        transitions = np.repeat(floors, np.diff(self.blocks.starts))
        transitions[self.edges.numbers] += weights
        return transitions.astype(np.float32)

    def bits_per_step(self) -> float:
        """−log₂ P(symbols | actions, first symbols), over the number of steps."""
        from tolman_agents.cscg import dense

        return dense.bits(self.transitions, *self.blocks.dense) / len(self.blocks.data.steps)

    def decode(self, beam: float = BEAM) -> Ints:
        """The likeliest path within the beam."""
        from tolman_agents.cscg import kernels

        return kernels.viterbi(self.chain, beam)

    def after_em(self, iterations: int, beam: float = 0.0) -> Self:
        """The model after this many iterations of EM, within the beam."""
        model = self
        for _ in range(iterations):
            model = model._reestimated(beam)
        return model

    def after_viterbi(self, pseudocount: float = 0.0, iterations: int = 20) -> Self:
        """The model after counting along its likeliest path until that no longer changes."""
        return self.counting(self.blocks, self.viterbi_path(pseudocount, iterations), pseudocount)

    def viterbi_path(self, pseudocount: float, iterations: int = 20) -> Ints:
        """The path on which that training ends."""
        path = self.decode()
        for _ in range(iterations):
            before, path = path, self.counting(self.blocks, path, pseudocount).decode()
            if np.array_equal(before, path):
                break
        return path

    def _probabilities(self) -> tuple[Floats, Floats]:
        return self.edges.normalise(self.counts, self.pseudocount)

    def _emissions(self) -> tuple[Ints, Floats]:
        """What was seen at each time, and its probability in each clone."""
        clones = self.blocks.clones
        return self.blocks.data.symbols, np.ones((len(clones), clones.max()))

    def _reestimated(self, beam: float) -> Self:
        from tolman_agents.cscg import dense

        if beam:
            return self._expectation(beam)[0]
        counts = dense.expected_counts(self.transitions, *self.blocks.dense)[self.edges.numbers]
        return replace(self, counts=counts.astype(np.float64))

    def _expectation(self, beam: float) -> tuple[Self, Floats]:
        """The model with the expected counts, and how often each clone showed each thing seen."""
        from tolman_agents.cscg import kernels

        counts, shown, leaps = kernels.expected_counts(self.chain, beam, LEAP)
        numbers = self.blocks.starts[leaps.row] + leaps.column
        return replace(self, counts=counts).plus(numbers, leaps.posterior), shown


def distinct_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct rows of a table of natural numbers, and which of them each row is."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    rows = np.ravel_multi_index(columns, shape)
    if prod(shape) > 16 * len(rows):
        codes, index = np.unique(rows, return_inverse=True)
    else:  # Marking them is several times faster than sorting.
        present, ranks = np.zeros(prod(shape), dtype=bool), np.empty(prod(shape), dtype=np.int64)
        present[rows] = True
        codes = np.flatnonzero(present)
        ranks[codes] = np.arange(len(codes))
        index = ranks[rows]
    return np.column_stack(np.unravel_index(codes, shape)), index


def _bounds(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)])
