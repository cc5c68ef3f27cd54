"""The lower bound."""

from typing import Any

from gymnasium.spaces import Discrete

from tolman_agents.actions import open_actions
from tolman_agents.base import Agent


class RandomAgent(Agent):
    """Samples uniformly among the exits shown, or from the whole action space."""

    version = 1

    def act(self, observation: Any) -> Any:
        if not isinstance(self.action_space, Discrete):
            return self.action_space.sample()
        choices = open_actions(observation, int(self.action_space.n))
        return int(self.action_space.start + choices[self.rng.integers(len(choices))])
