"""What every form of the successor representation knows of single steps and of reward."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RECENCY = np.exp(-np.arange(16) / 5)
"""The weight of each of a move's last outcomes, the newest first."""
RECENCY /= RECENCY.sum()


class Model(ABC):
    """Values are expected future occupancies times `weights`, the reward on reaching each state.

    A move is a state and an action. `exits[state]` marks the actions that were open when the state
    was last seen, and `outcomes[state, action]` lists where the move led, or −1 if it is untried.
    A state that ends episodes is simply one from which no move is made.
    """

    def __init__(self, actions: int, lr: float, discount: float) -> None:
        self.actions, self.lr, self.discount = actions, lr, discount
        self.weights = np.zeros(0)
        self.exits = np.zeros((0, actions), np.bool_)
        self.outcomes = np.zeros((0, actions, len(RECENCY)), np.int32)
        self.moves = np.zeros((0, 2), np.int32)

    @abstractmethod
    def action_values(self, state: int) -> Floats:
        """The value of each action; 0 for one that is untried."""

    @abstractmethod
    def successors(self, state: int) -> Floats:
        """The discounted future occupancy of each state, from this one."""

    def see(self, state: int, exits: NDArray[np.intp]) -> None:
        """These actions are open here. A state must be seen before anything else is said of it."""
        if state >= len(self.weights):
            self._grow(state + 16 + state // 4)
        is_open = self.exits[state]
        is_open.fill(False)
        is_open[exits] = True

    def move(self, state: int, action: int, arrival: int, *, last: bool) -> None:
        """Learn from a step, which may be the `last` of its episode."""
        outcomes = self.outcomes[state, action]
        if outcomes[0] < 0:
            outcomes[:] = arrival
            self.moves = np.vstack([self.moves, (state, action)], dtype=np.int32)
        outcomes[1:] = outcomes[:-1]
        outcomes[0] = arrival

    def reward(self, state: int, reward: float) -> None:
        """w(s) ← w(s) + lr · (r − w(s))."""
        self.weights[state] += self.lr * (reward - self.weights[state])

    def replay(self, count: int, rng: np.random.Generator) -> int:
        """Replay this many moves, if this form replays at all. Returns how many it did."""
        return 0

    def _look_ahead(self, state: int, values: Callable[[], Floats]) -> Floats:
        """For each action, the expected value of the state to which it leads."""
        outcomes = self.outcomes[state]
        untried = outcomes[:, 0] < 0
        if untried.all():
            return np.zeros(self.actions)
        return np.where(untried, 0, values().take(outcomes) @ RECENCY)

    def _grow(self, states: int) -> None:
        more = (0, states - len(self.weights))
        self.weights = np.pad(self.weights, more)
        self.exits = np.pad(self.exits, (more, (0, 0)))
        self.outcomes = np.pad(self.outcomes, (more, (0, 0), (0, 0)), constant_values=-1)
