"""Tabular Q-learning (Watkins 1989): the plainest habit learner."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.actions import action_count, highest, open_actions
from tolman_agents.base import Agent, Context, Step
from tolman_agents.settings import Fraction
from tolman_agents.tabular.observations import as_key


class QLearning(Agent):
    """One value per whole observation and action, updated once per step and never replayed.

    Q(o, a) ← Q(o, a) + rate · (r + discount · max Q(o', ·) − Q(o, a)), over the exits shown.
    It explores with probability `epsilon` in practice, and is greedy in probes.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rate: Fraction = 0.5,
        discount: Fraction = 0.9,
        epsilon: Fraction = 0.2,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.rate, self.discount, self.epsilon = rate, discount, epsilon
        self.actions = action_count(action_space)
        self.table: dict[Hashable, NDArray[np.float64]] = {}
        self.exploring = False
        self.updates = 0

    def begin(self, observation: Any, context: Context) -> None:
        self.exploring = context.mode == "practice"

    def act(self, observation: Any) -> int:
        choices = open_actions(observation, self.actions)
        if not (self.exploring and self.rng.random() < self.epsilon):
            choices = highest(choices, self._values(observation)[choices])
        return int(self.rng.choice(choices))

    def observe(self, step: Step) -> None:
        target = step.reward
        if not step.terminated:
            after = step.next_observation
            target += self.discount * self._values(after)[open_actions(after, self.actions)].max()
        values = self._values(step.observation)
        values[step.action] += self.rate * (target - values[step.action])
        self.updates += 1

    def _values(self, observation: Any) -> NDArray[np.float64]:
        return self.table.setdefault(as_key(observation), np.zeros(self.actions))
