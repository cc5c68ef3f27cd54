"""The cloned HMM for senses that misread symbols, and for moves that fail.

A state is then a clone only of what is never misread, the exits and the outcome. Its emissions
among the symbols that share those are learned, and any action may leave it where it is.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from tolman_agents.cscg.model import (
    START,
    Blocks,
    ClonedHMM,
    Floats,
    Ints,
    Sequences,
    distinct_rows,
)

Bools = NDArray[np.bool_]

SMOOTHING = 0.1
"""The share of each state's emissions that is spread over all symbols of its kind."""

LEAST_SLIP = 0.05
"""Learning takes a move to fail at least this often, so that EM can find that moves do."""

DISCOUNT = 0.5
"""About what EM takes from each count, as variational Bayes does, to starve clones of errors."""

UNLIKELY = 0.35
"""Pruning tries to do without edges that take less than this share of an action's moves."""

WIDE_BEAM = 1e-6
"""The beam of decoding. Two misreadings in a row would put the true clone outside `BEAM`."""

WIDESPREAD = 0.25
"""Errors are put down to noise only if they occur at more than this share of the states."""


class Noise(NamedTuple):
    """How often a symbol is misread, and how often a move fails."""

    misread: float
    slip: float

    def odds(self, symbols: int) -> float:
        """Of one particular wrong reading against the right one. They are never quite 0."""
        return max(self.misread / (1 - self.misread) / max(symbols - 1, 1), 1e-3)

    def repeat(self, same: bool, symbols: int) -> float:
        """The probability of a reading, if the place's last was the `same` or was another."""
        agree = (1 - self.misread) ** 2 + self.misread**2 / max(symbols - 1, 1)
        return agree if same else (1 - agree) / max(symbols - 1, 1)


@dataclass(frozen=True, eq=False)
class Readings(Sequences):
    """Sequences whose `symbols` are kinds, and in which `seen[t]` is some symbol of its kind."""

    seen: Ints = field(kw_only=True)

    @cached_property
    def kinds(self) -> Ints:
        """The kind of each symbol."""
        kinds = np.zeros(self.seen.max() + 1, dtype=np.int64)
        kinds[self.seen] = self.symbols
        return kinds

    def usual(self, path: Ints) -> Ints:
        """At each time of a path, which may stop short, the symbol that its state shows most."""
        states = distinct_rows(self.symbols[: len(path)], path)[1]
        counts = np.zeros((states.max(initial=0) + 1, len(self.kinds)), dtype=np.int64)
        np.add.at(counts, (states, self.seen[: len(path)]), 1)
        usual: Ints = counts.argmax(axis=1)[states]
        return usual

    def errors(self, path: Ints) -> tuple[Bools, Bools]:
        """Whether, on a path, each symbol was misread, and whether the move to it failed."""
        states = self.states(path)
        slipped = (self.actions != START) & (states == np.roll(states, 1))
        return self.usual(path) != self.seen, slipped

    def noise(self, path: Ints) -> Noise | None:
        """The rates of errors, or None if they are at so few states that the path is at fault."""
        states, (misread, slipped) = self.states(path), self.errors(path)
        if len(np.unique(states[misread | slipped])) <= max(WIDESPREAD * states.max(), 2):
            return None
        return Noise(float(misread.mean()), float(slipped[self.steps].mean()))

    def continued(self, path: Ints) -> Ints:
        """A first guess at the rest: a clone that usually shows the symbol seen, or a new one."""
        clones = path.max(initial=-1) + 1 + np.arange(len(self.kinds))
        clones[self.usual(path)] = path
        return self.path(np.r_[path, clones[self.seen[len(path) :]]])

    def corrected(self, path: Ints) -> tuple[Sequences, Ints, Ints]:
        moved = ~self.errors(path)[1]
        clean = Sequences(self.usual(path)[moved], self.actions[moved], self.exits_hidden)
        return clean, clean.path(path[moved]), moved.cumsum() - 1

    def cost_of_noise(self, path: Ints) -> float:
        from scipy.special import entr

        misread, slipped = self.errors(path)
        others = np.bincount(self.kinds)[self.symbols[misread]] - 1
        tallies = np.bincount(misread), np.bincount(slipped[self.steps])
        when = sum(entr(tally).sum() - entr(tally.sum()) for tally in tallies)
        return float(when + np.log(others).sum())


@dataclass(frozen=True, eq=False)
class NoisyHMM(ClonedHMM):
    """P(z' | z, a) is `slip` for z' = z, and P(x | z) follows the counts of symbols `shown`.

    `shown` has a row for each symbol, and a column for each clone of its kind.
    """

    data: Readings
    shown: Floats
    slip: float

    @classmethod
    def counting(cls, blocks: Blocks, path: Ints, pseudocount: float) -> Self:
        data, exact = cast(Readings, blocks.data), ClonedHMM.counting(blocks, path, pseudocount)
        shown = np.zeros((len(data.kinds), blocks.clones.max()))
        np.add.at(shown, (data.seen[: len(path)], path), 1.0)
        model = cls(exact.edges, exact.counts, pseudocount, data, shown, LEAST_SLIP)
        return model.plus(blocks.stays[:0], np.zeros(0))._with_slip()

    @property
    def stays(self) -> Ints:
        """The edges from a clone to itself."""
        return self.edges.numbers.searchsorted(self.blocks.stays)

    def plus(self, numbers: Ints, counts: Floats) -> Self:
        stays = self.blocks.stays  # Each remains an edge, whatever its count.
        return super().plus(np.r_[numbers, stays], np.r_[counts, np.zeros(len(stays))])

    def decode(self, beam: float = WIDE_BEAM) -> Ints:
        return super().decode(beam)

    def without_unlikely_edges(self) -> Self:
        """The model without its edges to clones that may only stand for a slip or a misreading."""
        return replace(self, counts=self.counts * (self.chain.weight > (1 - self.slip) * UNLIKELY))

    def _probabilities(self) -> tuple[Floats, Floats]:
        moves, stays = self.counts.copy(), self.stays
        moves[stays] = 0
        weights, floors = self.edges.normalise(moves, self.pseudocount)
        weights *= 1 - self.slip
        weights[stays] = self.slip
        return weights, floors * (1 - self.slip)

    def _emissions(self) -> tuple[Ints, Floats]:
        kinds, counts = self.data.kinds, self.shown + 1e-6
        totals = np.zeros((kinds.max() + 1, counts.shape[1]))
        np.add.at(totals, kinds, counts)
        any_symbol = 1 / np.bincount(kinds)[kinds, None]
        return self.data.seen, (1 - SMOOTHING) * counts / totals[kinds] + SMOOTHING * any_symbol

    def _reestimated(self, beam: float) -> Self:
        model, shown = self._expectation(beam)
        counts = model.counts**2 / (model.counts + DISCOUNT)
        return replace(model._with_slip(), counts=counts, shown=shown)

    def _with_slip(self) -> Self:
        slip = self.counts[self.stays].sum() / max(self.counts.sum(), 1)
        return replace(self, slip=float(np.clip(slip, LEAST_SLIP, 0.95)))
