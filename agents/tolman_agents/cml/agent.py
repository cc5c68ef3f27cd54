"""The Cognitive Map Learner as an agent."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval
from gymnasium import Space

from tolman_agents.actions import action_count, highest, lowest, open_actions
from tolman_agents.base import Agent, Context, Episode, Step
from tolman_agents.cml.model import Embedding
from tolman_agents.settings import Count
from tolman_agents.tabular.states import States

Rate = Annotated[float, Interval(gt=0, le=0.5)]


class CognitiveMapLearner(Agent):
    """Takes the open move that is best aligned with goal − state, and never looks further ahead.

    States are observations, the goal is the state that last gave a reward, and a new world starts
    a new map. A move that it has chosen is inhibited for the rest of the episode, until the others
    there have been chosen as often. It learns once from a live step, and `epochs` times from a
    recorded one. The sense of direction reaches further as `state_rate` ÷ `move_rate` grows; the
    authors' 0.1 and 0.01 suit graphs that are a few steps across.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        dimensions: Count = 1000,
        state_rate: Rate = 0.3,
        move_rate: Rate = 0.003,
        epochs: Count = 10,
        normalise: bool = True,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.dimensions, self.epochs, self.normalise = dimensions, epochs, normalise
        self.state_rate, self.move_rate = state_rate, move_rate
        self.actions = action_count(action_space)
        self.chosen: Counter[tuple[int, int]] = Counter()
        self.goal: int | None = None
        self.updates = 0
        self._forget()

    def begin(self, observation: Any, context: Context) -> None:
        if context.new_world:
            self._forget()
        self.chosen.clear()

    def act(self, observation: Any) -> int:
        state = self._identify(observation)
        choices = open_actions(observation, self.actions)
        inhibition = [self.chosen[state, action] for action in choices.tolist()]
        choices = lowest(choices, inhibition)
        if self.goal is not None:
            utilities = self.embedding.utilities(state, self.goal, normalise=self.normalise)
            choices = highest(choices, utilities[choices])
        action = int(self.rng.choice(choices))
        self.chosen[state, action] += 1
        return action

    def observe(self, step: Step) -> None:
        self.embedding.learn(np.array([self._register(step)]))
        self.updates += 1

    def learn(self, episodes: Sequence[Episode]) -> None:
        recorded: list[tuple[int, int, int]] = []
        for episode in episodes:
            if episode.new_world:
                self._forget()
                recorded.clear()
            recorded += [self._register(step) for step in episode.steps()]
        steps = np.array(recorded, np.int64).reshape(-1, 3)
        for _ in range(self.epochs):
            self.embedding.learn(self.rng.permutation(steps))
        self.updates += self.epochs * len(steps)

    def _register(self, step: Step) -> tuple[int, int, int]:
        """The step in numbers. If it was rewarded, its end becomes the goal."""
        state, arrival = self._identify(step.observation), self._identify(step.next_observation)
        if step.reward > 0:
            if step.terminated and arrival == state:
                # Nothing seen shows that this choice led anywhere, so a win is given a state.
                arrival = self.states.number("won")
                self.embedding.reserve(len(self.states), self.rng)
            self.goal = arrival
        return state, int(step.action), arrival

    def _identify(self, observation: Any) -> int:
        state = self.states.identify(observation)
        self.embedding.reserve(len(self.states), self.rng)
        return state

    def _forget(self) -> None:
        self.states = States()
        self.embedding = Embedding(self.actions, self.dimensions, self.state_rate, self.move_rate)
        self.goal = None
