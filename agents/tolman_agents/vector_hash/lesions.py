"""Damage to the representation, to measure what the planner earns without it."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tolman_agents.vector_hash.path import MOVES
from tolman_agents.vector_hash.scaffold import Scaffold

Lesion = Literal["none", "grid_codes", "velocity", "empty_memory", "scrambled_memory"]

SCRAMBLED_SHIFTS = tuple(MOVES[action] for action in (0, 2, 1, 3))
"""Up and right have each other's shift, so no move is undone by its opposite."""


class ScrambledScaffold(Scaffold):
    """Each position has the grid code of a random other, so neighbours' codes are unrelated."""

    def __init__(
        self,
        periods: Sequence[int],
        cells: int,
        density: float,
        threshold: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(periods, cells, density, threshold, rng)
        self.codes = rng.permutation(self.side**2)
        self.positions = self.codes.argsort()

    def hippocampus(self, states: ArrayLike) -> NDArray[np.float64]:
        return super().hippocampus(self._through(self.codes, states))

    def settle(self, activity: NDArray[np.float64]) -> NDArray[np.int64]:
        return self._through(self.positions, super().settle(activity))

    def _through(self, table: NDArray[np.int64], states: ArrayLike) -> NDArray[np.int64]:
        return np.stack(np.divmod(table[np.asarray(states) @ (self.side, 1)], self.side), axis=-1)


def as_stored(senses: NDArray[np.float64], lesion: Lesion) -> NDArray[np.float64]:
    """What the sensory memory gets in place of these patterns, one for each state."""
    if lesion == "empty_memory":
        return np.zeros_like(senses)
    if lesion == "scrambled_memory":
        return np.random.default_rng(len(senses)).permutation(senses)
    return senses
