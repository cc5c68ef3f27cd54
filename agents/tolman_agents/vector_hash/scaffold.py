"""Grid modules and hippocampal cells, wired into fixed points before anything is seen."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from math import gcd, prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tolman_agents.immutable import Immutable


class Scaffold(Immutable):
    """h = max(0, W g − threshold), where g is one-hot in each module and W is sparse and random.

    A module of period λ is a λ × λ torus of cells, and a move shifts its active cell. Together the
    modules have `side`² states. A state is written as the pair (row, column), whose remainders by
    each period are that module's phase; so adding a move to the pair shifts every module.
    """

    def __init__(
        self,
        periods: Sequence[int],
        cells: int,
        density: float,
        threshold: float,
        rng: np.random.Generator,
    ) -> None:
        if len(periods) < 2 or any(gcd(a, b) > 1 for a, b in combinations(periods, 2)):
            raise ValueError(f"periods is {periods}, but must be two or more coprime numbers")
        self.periods, self.side, self.threshold = tuple(periods), prod(periods), threshold
        shapes = [(period**2, cells) for period in periods]
        self.forward = [
            rng.standard_normal(shape, np.float32) * (rng.random(shape) < density)
            for shape in shapes
        ]
        self.back = self._hebbian()

    def hippocampus(self, states: ArrayLike) -> NDArray[np.float64]:
        """The activity (..., cells) in the grid states (..., 2)."""
        rows, columns = np.moveaxis(np.asarray(states), -1, 0)
        inputs = [
            weights[rows % period * period + columns % period]
            for period, weights in zip(self.periods, self.forward, strict=True)
        ]
        return np.maximum(np.sum(inputs, axis=0, dtype=np.float64) - self.threshold, 0.0)

    def settle(self, activity: NDArray[np.float64]) -> NDArray[np.int64]:
        """The grid states (..., 2) in which each module's most excited cell has won."""
        states = np.zeros((*activity.shape[:-1], 2), np.int64)
        for period, weights in zip(self.periods, self.back, strict=True):
            phases = np.stack(np.divmod((activity @ weights.T).argmax(axis=-1), period), axis=-1)
            others = self.side // period
            states += phases * others * pow(others, -1, period)  # The Chinese remainder theorem.
        return states % self.side

    def _hebbian(self) -> list[NDArray[np.float64]]:
        """The return weights of each module: the mean of g hᵀ over every state."""
        *rest, last = self.forward
        inputs = reduce(lambda total, weights: total[..., None, :] + weights, rest)
        by_last, by_rest = np.zeros(last.shape), np.zeros_like(inputs)
        for phase, weights in enumerate(last):
            activity = np.maximum(inputs + (weights - self.threshold), 0)
            by_last[phase] = activity.reshape(-1, len(weights)).sum(axis=0)
            by_rest += activity
        axes = set(range(len(rest)))
        sums = [by_rest.sum(axis=tuple(axes - {axis}), dtype=np.float64) for axis in sorted(axes)]
        return [total / self.side**2 for total in (*sums, by_last)]
