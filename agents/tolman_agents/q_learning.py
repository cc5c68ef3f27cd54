"""Tabular Q-learning (Watkins 1989): the simplest model-free baseline."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.actions import FiniteAgent, open_actions
from tolman_agents.base import Context, Step
from tolman_agents.settings import Fraction, aliases
from tolman_agents.tabular.observations import as_key


@aliases(rate="learning_rate")
class QLearning(FiniteAgent):
    """One value per whole observation and action, updated once per step and never replayed.

    Q(o, a) ← Q(o, a) + α · (r + γ · max Q(o', ·) − Q(o, a)), with the maximum over the exits shown.

    Args:
        learning_rate: The step size α.
        discount: The discount factor γ.
        epsilon: The probability of a random action in practice. In probes it is greedy.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        learning_rate: Fraction = 0.5,
        discount: Fraction = 0.9,
        epsilon: Fraction = 0.2,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.learning_rate, self.discount, self.epsilon = learning_rate, discount, epsilon
        self.table: dict[Hashable, NDArray[np.float64]] = {}

    def begin(self, observation: Any, context: Context) -> None:
        self.practising = context.mode == "practice"

    def act(self, observation: Any) -> Any:
        return self.epsilon_greedy(observation, lambda: self._values(observation))

    def observe(self, step: Step) -> None:
        target = step.reward
        if not step.terminated:
            after = step.next_observation
            target += self.discount * self._values(after)[open_actions(after, self.actions)].max()
        values, action = self._values(step.observation), self.action_set.index(step.action)
        values[action] += self.learning_rate * (target - values[action])
        self.updates += 1

    def _values(self, observation: Any) -> NDArray[np.float64]:
        return self.table.setdefault(as_key(observation), np.zeros(self.actions))
