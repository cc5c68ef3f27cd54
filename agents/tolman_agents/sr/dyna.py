"""SR-Dyna: occupancies learned from experience, and improved by replay."""

from math import ceil

import numpy as np

from tolman_agents.sr.model import RECENCY, Floats, Model

AGES = RECENCY.cumsum()[:-1]
"""A uniform sample's rank among these is the age of the outcome that is replayed."""


class Dyna(Model):
    """H(s, a) ← H(s, a) + lr · (1(s') + discount · H(s', a') − H(s, a)), and Q = H w.

    In a real step a' is the action taken next; in a replay it is the best one. With enough replay
    the values are those of the best policy. H has a column per state, as reward depends on no more.
    """

    def __init__(self, actions: int, lr: float, discount: float) -> None:
        super().__init__(actions, lr, discount)
        self.occupancies = np.zeros((0, actions, 0))
        self.used = np.zeros((0, actions, 0), np.bool_)  # See `kernels.back_up`.
        self._previous: tuple[int, int, int] | None = None

    def action_values(self, state: int) -> Floats:
        return np.asarray(self.occupancies[state] @ self.weights)

    def successors(self, state: int) -> Floats:
        """Averaged over the open exits."""
        exits = self.exits[state]
        return np.asarray(exits @ self.occupancies[state] / exits.sum())

    def move(self, state: int, action: int, arrival: int, *, last: bool) -> None:
        from tolman_agents.sr.kernels import back_up

        super().move(state, action, arrival, last=last)
        if self._previous and self._previous[2] == state:
            back_up(self.occupancies, self.used, *self._previous, action, self.lr, self.discount)
        self._previous = None if last else (state, action, arrival)
        if last:
            best = int(np.where(self.exits[arrival], self.action_values(arrival), -np.inf).argmax())
            back_up(
                self.occupancies, self.used, state, action, arrival, best, self.lr, self.discount
            )

    def replay(self, count: int, rng: np.random.Generator) -> int:
        """Moves are sampled uniformly, and their outcomes by recency."""
        from tolman_agents.sr.kernels import replay

        if not len(self.moves):
            return 0
        which, age, ties = rng.random((3, count))
        states, actions = self.moves[(which * len(self.moves)).astype(np.intp)].T
        arrivals = self.outcomes[states, actions, AGES.searchsorted(age)]
        model = self.occupancies, self.used, self.weights, self.exits
        replay(*model, states, actions, arrivals, ties, self.lr, self.discount)
        return count

    def _grow(self, states: int) -> None:
        from tolman_agents.sr.kernels import BLOCK

        super()._grow(states)
        more = (0, states - len(self.occupancies))
        self.occupancies = np.pad(self.occupancies, (more, (0, 0), more))
        more_blocks = (0, ceil(states / BLOCK) - self.used.shape[2])
        self.used = np.pad(self.used, (more, (0, 0), more_blocks))


class Sarsa(Dyna):
    """The same without replay: a choice's occupancies change only when that choice is made."""

    def replay(self, count: int, rng: np.random.Generator) -> int:
        return 0
