"""Tabular Q-learning (Watkins 1989): the simplest model-free baseline."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.actions import FiniteAgent, open_actions
from tolman_agents.base import Context, Step
from tolman_agents.settings import Fraction, aliases
from tolman_agents.tabular.history import History, Length, Past
from tolman_agents.tabular.observations import as_key

FADED = 1e-3
"""A trace that has fallen below this is dropped."""


class Table(dict[Hashable, list[float]]):
    """Each state's action values. Lists are faster than arrays for one entry at a time."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Table":
        return Table({state: values.copy() for state, values in self.items()})


@aliases(rate="learning_rate")
class QLearning(FiniteAgent):
    """One value per whole observation and action, updated once per step and never replayed.

    Q(o, a) ← Q(o, a) + α · (r + γ · max Q(o', ·) − Q(o, a)), with the maximum over the exits shown.
    With `td_lambda` it is Watkins's Q(λ): the same error also updates the episode's earlier pairs,
    back to the last action that was not greedy, by replacing traces that fade by γλ a step.

    Args:
        learning_rate: The step size α.
        discount: The discount factor γ.
        epsilon: The probability of a random action in practice. In probes it is greedy.
        td_lambda: The decay λ of the eligibility traces. With 0 the update is one-step.
        history: How many of the last steps are part of the state, where places look alike.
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
        td_lambda: Fraction = 0.0,
        history: Length = 0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.learning_rate, self.discount, self.epsilon = learning_rate, discount, epsilon
        self.table = Table()
        self.td_lambda, self.history = td_lambda, History(history)
        self.traces: dict[Hashable, tuple[int, float]] = {}  # Each state's last action, and trace.

    def begin(self, observation: Any, context: Context) -> None:
        self.practising = context.mode == "practice"
        self.history.begin(new_world=context.new_world)
        self.traces = {}

    def act(self, observation: Any) -> Any:
        seen = as_key(observation)
        past = self.history.nearest(observation, lambda past: any(self._values(past, seen)))
        return self.epsilon_greedy(observation, lambda: np.array(self._values(past, seen)))

    def observe(self, step: Step) -> None:
        before, after = self.history.follow(step)
        target = step.reward
        if not step.terminated:
            ahead = self._values(after, as_key(step.next_observation))
            target += self.discount * self._best(ahead, step.next_observation)
        seen, action = as_key(step.observation), self.action_set.index(step.action)
        values = self._values(before, seen)
        if self.traces and values[action] < self._best(values, step.observation):
            self.traces = {}
        error = float(target) - values[action]
        traces = self.traces | {(before, seen): (action, 1.0)}
        self.traces, fading = {}, self.discount * self.td_lambda
        for state, (taken, trace) in traces.items():
            self.table[state][taken] += self.learning_rate * trace * error
            if fading * trace >= FADED:
                self.traces[state] = taken, fading * trace
        self.updates += 1

    def _best(self, values: list[float], observation: Any) -> float:
        exits: list[int] = open_actions(observation, self.actions).tolist()
        return max([values[action] for action in exits])

    def _values(self, past: Past, seen: Hashable) -> list[float]:
        return self.table.setdefault((past, seen), [0.0] * self.actions)
