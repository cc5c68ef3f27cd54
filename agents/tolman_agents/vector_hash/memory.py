"""Sensory patterns, associated with the states of a scaffold."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tolman_agents.vector_hash.scaffold import Scaffold

RIDGE = 1e-6
"""Keeps a pseudoinverse finite where patterns repeat. It is far below any pattern's energy."""


class Memory:
    """Pseudoinverse weights from the hippocampus to the senses, S H⁺, and back, H S⁺.

    Recall is exact for as many patterns as there are hippocampal cells, and then fades gradually.
    A cue finds its state if the patterns are linearly independent, which aliased ones are not.
    """

    def __init__(self, scaffold: Scaffold, states: ArrayLike, senses: NDArray[np.float64]) -> None:
        self.scaffold = scaffold
        activity = scaffold.hippocampus(states)
        self.to_senses = _least_squares(activity, senses)
        self.from_senses = _least_squares(senses, activity)

    def recall(self, states: ArrayLike) -> NDArray[np.float64]:
        """What is sensed in these grid states."""
        return self.scaffold.hippocampus(states) @ self.to_senses

    def cue(self, senses: NDArray[np.float64]) -> NDArray[np.int64]:
        """The grid states into which these patterns send the scaffold."""
        return self.scaffold.settle(np.maximum(senses @ self.from_senses, 0))


def _least_squares(x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
    """x⁺ y, through the smaller of the two Gram matrices."""
    rows, columns = x.shape
    if rows < columns:
        return x.T @ np.linalg.solve(x @ x.T + RIDGE * np.eye(rows), y)
    return np.linalg.solve(x.T @ x + RIDGE * np.eye(columns), x.T @ y).astype(np.float64)
