"""A cloned hidden Markov model with actions, trained by EM and by Viterbi on integer sequences.

Each hidden state is a clone of one symbol and emits only that. A step therefore involves one block
of the transition tensor P(z' | z, a), and only the blocks that occur in the data are stored.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

START = -1
"""The value of `actions` where a sequence starts."""

NEGLIGIBLE = 1e-12
"""Decoding gives up a path that is less than this times as likely as the best so far."""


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
    """Where the transitions and messages of some sequences lie in flat arrays; see `kernels`."""

    def __init__(self, data: Sequences, clones: Ints) -> None:
        self.data, self.clones = data, clones
        kinds, kind = data.blocks
        symbol, action, after = kinds.T
        bounds = _bounds(clones[symbol] * clones[after])
        self.bounds, self.size = bounds, int(bounds[-1])
        self.block = np.full(len(data), START)
        self.block[data.steps] = bounds[kind]
        self.span = _bounds(clones[data.symbols])

        # Row by row through all blocks: its width, and the (state, action) that it belongs to.
        heights = clones[symbol]
        clone = np.arange(heights.sum()) - np.repeat(_bounds(heights)[:-1], heights)
        state = np.repeat(_bounds(clones)[symbol], heights) + clone
        self._widths = np.repeat(clones[after], heights)
        self._owners = distinct_rows(state, np.repeat(action, heights))[1]

    def count(self, path: Ints) -> Floats:
        """How often a path, which may stop short, takes each transition."""
        t = self.data.steps[self.data.steps < len(path)]
        entries = self.block[t] + path[t - 1] * self.clones[self.data.symbols[t]] + path[t]
        counts = np.zeros(self.size, dtype=np.float32)
        np.add.at(counts, entries, np.float32(1))
        return counts

    def outer_sums(self, before: Floats, after: Floats) -> Floats:
        """Σₜ beforeₜ₋₁(i) afterₜ(j) for two series of messages, as a matrix product per block."""
        sums = np.empty(self.size, dtype=np.float32)
        for start, stop, t in zip(self.bounds, self.bounds[1:], self._times, strict=False):
            sums[start:stop] = (self._messages(before, t - 1).T @ self._messages(after, t)).ravel()
        return sums

    def normalise(self, counts: Floats, pseudocount: float) -> Floats:
        """P(z' | z, a) = (counts + κ) / (Σ counts + κ · states), with the sum over all z'."""
        rows = np.add.reduceat(counts, _bounds(self._widths)[:-1])
        totals = np.bincount(self._owners, rows) + pseudocount * self.clones.sum()
        divisors = np.where(totals > 0, totals, 1).astype(np.float32)[self._owners]
        transitions: Floats = counts + np.float32(pseudocount)
        transitions /= np.repeat(divisors, self._widths)
        return transitions

    @cached_property
    def _times(self) -> list[Ints]:
        """The steps that use each block."""
        kind = self.data.blocks[1]
        return np.split(self.data.steps[kind.argsort(kind="stable")], np.bincount(kind).cumsum())

    def _messages(self, messages: Floats, t: Ints) -> Floats:
        """A row for each of some times that show the same symbol."""
        width = int(self.clones[self.data.symbols[t[0]]])
        return sliding_window_view(messages, width)[self.span[t]]


@dataclass(frozen=True, eq=False)
class ClonedHMM:
    """A model of some sequences. Each of them starts in any clone of its first symbol alike."""

    blocks: Blocks
    counts: Floats
    pseudocount: float

    @classmethod
    def random(
        cls, data: Sequences, clones: Ints, pseudocount: float, rng: np.random.Generator
    ) -> Self:
        """An untrained model with `clones[symbol]` clones of each symbol."""
        blocks = Blocks(data, clones)
        return cls(blocks, rng.random(blocks.size, dtype=np.float32), pseudocount)

    @classmethod
    def along(cls, data: Sequences, path: Ints, pseudocount: float) -> Self:
        """The model that counts the transitions of a path."""
        blocks = Blocks(data, data.clones(path))
        return cls(blocks, blocks.count(path), pseudocount)

    @cached_property
    def transitions(self) -> Floats:
        return self.blocks.normalise(self.counts, self.pseudocount)

    @cached_property
    def evidence(self) -> Floats | None:
        """P(what was seen | clone) for each entry of each message, unless it is always 1."""
        return None

    def counted(self, path: Ints, pseudocount: float) -> Self:
        """The model with the same clones that counts along a path."""
        return replace(self, counts=self.blocks.count(path), pseudocount=pseudocount)

    def bits_per_step(self) -> float:
        """−log₂ P(symbols | actions, first symbols), over the number of steps."""
        from tolman_agents.cscg import kernels

        _, p = kernels.dense_forward(*self._chain)
        return float(-np.log2(p, dtype=np.float64).sum() / len(self.blocks.data.steps))

    def decode(self) -> Ints:
        """The likeliest path."""
        from tolman_agents.cscg import kernels

        return kernels.viterbi(*self._chain, NEGLIGIBLE, self.evidence)

    def after_em(self, iterations: int, beam: float = 0.0) -> Self:
        """The model after this many iterations of EM, which ignores beliefs below `beam`."""
        model = self
        for _ in range(iterations):
            model = replace(model, counts=model._expected_counts(beam))
        return model

    def after_viterbi(self, pseudocount: float = 0.0, iterations: int = 20) -> Self:
        """The model after counting along its likeliest path until that no longer changes."""
        model = self
        for _ in range(iterations):
            before, model = model.counts, model.counted(model.decode(), pseudocount)
            if np.array_equal(before, model.counts):
                break
        return model

    def _expected_counts(self, beam: float) -> Floats:
        from tolman_agents.cscg import kernels

        chain = self._chain
        if beam:
            return kernels.expected_counts(*chain, beam, *kernels.forward(*chain, beam))
        alpha, p = kernels.dense_forward(*chain)
        return self.transitions * self.blocks.outer_sums(alpha, kernels.dense_backward(*chain, p))

    @property
    def _chain(self) -> tuple[Floats, Ints, Ints]:
        return self.transitions, self.blocks.block, self.blocks.span


def distinct_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct rows of a table of natural numbers, and which of them each row is."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    codes, index = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
    return np.column_stack(np.unravel_index(codes, shape)), index


def _bounds(lengths: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(lengths)])
