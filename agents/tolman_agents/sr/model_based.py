"""SR-MB: occupancies computed from a model of single steps and a cached policy."""

import numpy as np

from tolman_agents.sr.model import RECENCY, Floats, Model

MIN_PROBABILITY = 1e-12
"""Added to every action's probability, so that a policy remains if the usual one is blocked."""


class ModelBased(Model):
    """V = (I − discount · T)⁻¹ w, where T is one step of the policy through the open exits.

    The policy is a running mean of the actions taken. So a new wall changes all values at once,
    but they remain the values of the old policy.
    """

    def __init__(self, actions: int, lr: float, discount: float) -> None:
        super().__init__(actions, lr, discount)
        self.policy = np.zeros((0, actions))

    def action_values(self, state: int) -> Floats:
        return self._look_ahead(state, self.values)

    def values(self) -> Floats:
        """V, by one sparse solve: the occupancies themselves are never formed."""
        if not self.weights.any():
            return np.zeros_like(self.weights)
        return self._solve(self.weights)

    def successors(self, state: int) -> Floats:
        return self._solve(np.eye(1, len(self.weights), state)[0], transposed=True)

    def _solve(self, vector: Floats, *, transposed: bool = False) -> Floats:
        """(I − discount · T)⁻¹, or its transpose, times the vector."""
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        policy = (self.policy + MIN_PROBABILITY) * self.exits
        state, action = self.moves[self.exits[tuple(self.moves.T)]].T
        chance = np.outer(policy[state, action] / policy.sum(axis=1)[state], RECENCY)
        diagonal = np.arange(len(self.weights))
        entries = np.append(np.ones(len(diagonal)), -self.discount * chance)
        rows = np.append(diagonal, state.repeat(len(RECENCY)))
        columns = np.append(diagonal, self.outcomes[state, action])
        if transposed:
            rows, columns = columns, rows
        # Pivots on the diagonal avoid cancellation, so tiny values far from reward stay in order.
        factors = splu(csc_array((entries, (rows, columns))), diag_pivot_thresh=0)
        return np.asarray(factors.solve(vector))

    def move(self, state: int, action: int, arrival: int, *, last: bool) -> None:
        super().move(state, action, arrival, last=last)
        self.policy[state] *= 1 - self.lr
        self.policy[state, action] += self.lr

    def _grow(self, states: int) -> None:
        super()._grow(states)
        more = ((0, states - len(self.policy)), (0, 0))
        self.policy = np.pad(self.policy, more, constant_values=1 / self.actions)
