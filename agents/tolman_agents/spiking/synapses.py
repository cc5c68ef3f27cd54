"""Sparse synapses that learn a successor representation by STDP (Bono et al. 2023)."""

from math import exp
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

TRACED = 6
"""How many visits a trace outlasts. At the published dwell it has by then fallen to 0.005%."""


class Rule(NamedTuple):
    """The timing of a visit and of plasticity, in milliseconds. The defaults are the authors'.

    An input cell fires at the rate `firing` for the first `burst` of a visit that lasts `dwell`.
    For the remainder, a teaching current fires the output cell of the place visited. On average
    the weights then follow TD(λ) towards the successor representation, with the `discount` below.
    """

    dwell: float = 100.0
    burst: float = 80.0
    firing: float = 0.1
    epsp: float = 2.0
    window: float = 60.0
    learning_rate: float = 0.003
    excess: float = 5.0
    """The depression per input spike, beyond what cancels a synapse's potentiation of itself."""

    @property
    def depression(self) -> float:
        """What an input spike takes from a unit of weight, in units of `learning_rate`."""
        by_other_spikes = self.firing * (self.burst - self._integral(self.burst))
        by_own_spike = self.burst / (self.epsp + self.window)
        return self.excess + self.epsp * self.window * (by_other_spikes + by_own_spike) / self.burst

    @property
    def teaching(self) -> float:
        """The taught cell's firing rate, which makes one visit worth a weight of 1."""
        pairings = self._integral(self.burst) * self._integral(self.dwell - self.burst)
        return self.excess * self.burst / pairings

    @property
    def discount(self) -> float:
        """γ: the longer a visit lasts, the less of a trace is left for the next."""
        pairings = self._integral(self.burst) ** 2 * exp(self.burst / self.window)
        bootstrap = self.firing * self.epsp * pairings / (self.excess * self.burst)
        return exp(-self.dwell / self.window) * (1 + bootstrap)

    def _integral(self, duration: float) -> float:
        return self.window * (1 - exp(-duration / self.window))


class Synapses:
    """Each input cell has room for `fan_out` synapses: a row of `targets`, and one of `weights`.

    All weights start at 0, and an empty slot has the target −1.
    """

    def __init__(self, rule: Rule, fan_out: int) -> None:
        self.rule = rule
        self.targets = np.full((0, fan_out), -1, np.int64)
        self.weights = np.zeros((0, fan_out))
        self._recent = np.zeros(TRACED, np.int64)
        self._traces = np.zeros(TRACED)

    def grow(self, cells: int) -> None:
        """Have at least this many input cells. Some spare ones save a copy at each new place."""
        if cells > len(self.weights):
            rows = (0, cells + cells // 8 - len(self.weights)), (0, 0)
            self.targets = np.pad(self.targets, rows, constant_values=-1)
            self.weights = np.pad(self.weights, rows)

    def visit(self, visits: ArrayLike, rng: np.random.Generator) -> None:
        """Go through successive visits, each a pair (input cell, taught cell)."""
        from tolman_agents.spiking.kernels import stdp

        pairs, rule = np.array(visits, np.int64), self.rule
        self.grow(int(pairs[:, 0].max()) + 1)
        state = self.targets, self.weights, self._recent, self._traces
        stdp(*state, pairs, rule, rule.depression, rule.teaching, rng)

    def rest(self) -> None:
        """Let the traces die away, as they do between episodes."""
        self._traces[:] = 0

    def row(self, cell: int, outputs: int) -> NDArray[np.float64]:
        """The weights from one input cell to each of the output cells."""
        row, used = np.zeros(outputs), self.targets[cell] >= 0
        row[self.targets[cell, used]] = self.weights[cell, used]
        return row

    def strongest(self, cell: int) -> int:
        """The output cell that this input cell drives most, or −1."""
        return int(self.targets[cell, self.weights[cell].argmax()])
