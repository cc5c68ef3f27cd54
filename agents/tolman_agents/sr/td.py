"""SR-TD: occupancies learned from experience alone."""

import numpy as np

from tolman_agents.sr.model import Floats, Model


class TemporalDifference(Model):
    """M(s) ← M(s) + lr · (1ₛ + discount · M(s') − M(s)) at each step, and V = M w.

    A new reward changes all values at once. A new wall changes only those of states then visited.
    """

    def __init__(self, actions: int, lr: float, discount: float) -> None:
        super().__init__(actions, lr, discount)
        self.occupancies: Floats = np.eye(0)

    def action_values(self, state: int) -> Floats:
        return self._look_ahead(state, self.values)

    def values(self) -> Floats:
        """V, from the few columns of M that have a reward."""
        (rewarded,) = (self.weights != 0).nonzero()
        return np.asarray(self.occupancies[:, rewarded] @ self.weights[rewarded])

    def successors(self, state: int) -> Floats:
        return np.array(self.occupancies[state])

    def move(self, state: int, action: int, arrival: int, *, last: bool) -> None:
        super().move(state, action, arrival, last=last)
        target = self.discount * self.occupancies[arrival]
        target[state] += 1
        self.occupancies[state] += self.lr * (target - self.occupancies[state])

    def _grow(self, states: int) -> None:
        super()._grow(states)
        known, self.occupancies = self.occupancies, np.eye(states)
        self.occupancies[: len(known), : len(known)] = known
