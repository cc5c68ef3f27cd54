"""Dyna-Q as an agent."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval
from gymnasium import Space

from tolman_agents.actions import FiniteAgent, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.dyna_q.planner import PrioritisedPlanner, UniformPlanner
from tolman_agents.settings import Discount, Fraction
from tolman_agents.tabular.history import History, Length, Past
from tolman_agents.tabular.states import States


class DynaQ(FiniteAgent):
    """Learns a model of single steps, and updates its action values from that model as it goes.

    States are observations, and a new world starts a new model.

    Args:
        prioritised: Whether to plan by prioritised sweeping, or else with random known moves.
        planning_steps: The most updates from the model after each step.
        rest: The most updates per known (state, action) pair, both after recordings and before the
            first action of an episode.
        learning_rate: The step size α. The model already averages over outcomes, so 1 is safe.
        discount: The discount factor γ.
        epsilon: The probability of a random action in practice. In probes it is greedy.
        history: How many of the last steps are part of the state, where places look alike.
        recency: The least weight of a move's newest outcome in the model, which can therefore
            follow a change. With 1 it keeps only that outcome, as Sutton and Barto's does.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        prioritised: bool = True,
        planning_steps: Annotated[int, Ge(0)] = 10,
        rest: Annotated[int, Ge(0)] = 50,
        learning_rate: Annotated[float, Interval(gt=0, le=1)] = 1.0,
        discount: Discount = 0.9,
        epsilon: Fraction = 0.1,
        history: Length = 0,
        recency: Fraction = 0.1,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.prioritised, self.planning_steps, self.rest = prioritised, planning_steps, rest
        self.learning_rate, self.discount, self.epsilon = learning_rate, discount, epsilon
        self.history, self.recency = History(history), recency
        self.rested = False
        self._reset()

    def begin(self, observation: Any, context: Context) -> None:
        if context.new_world:
            self._reset()
        self.history.begin(new_world=context.new_world)
        self.practising, self.rested = context.mode == "practice", False

    def act(self, observation: Any) -> Any:
        def values(past: Past) -> list[float]:
            return self.planner.action_values(self._see(observation, past))

        self._see(observation, self.history.past)
        if not self.rested:
            self._rest()
        past = self.history.nearest(observation, lambda past: any(values(past)))
        return self.epsilon_greedy(observation, lambda: np.array(values(past)))

    def observe(self, step: Step) -> None:
        before, after = self.history.follow(step)
        state, arrival = (
            self._see(step.observation, before),
            self._see(step.next_observation, after),
        )
        action = self.action_set.index(step.action)
        self.planner.learn(state, action, step.reward, None if step.terminated else arrival)
        self.updates += 1 + self.planner.plan(self.planning_steps, self.rng)

    def learn(self, episodes: Sequence[Episode]) -> None:
        super().learn(episodes)
        self._rest()

    def _see(self, observation: Any, past: Past) -> int:
        state = self.states.identify(observation, past)
        self.planner.see(state, open_actions(observation, self.actions).tolist())
        return state

    def _rest(self) -> None:
        self.updates += self.planner.plan(self.rest * len(self.planner.outcomes), self.rng)
        self.rested = True

    def _reset(self) -> None:
        kind = PrioritisedPlanner if self.prioritised else UniformPlanner
        self.states = States()
        self.planner = kind(self.actions, self.learning_rate, self.discount, self.recency)
