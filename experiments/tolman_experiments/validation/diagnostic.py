"""The base class of the diagnostic agents."""

import copy
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Dict

from tolman_agents.random import RandomAgent


class Diagnostic(RandomAgent):
    """Follows `rule`, and acts at random where that gives no action, so it can run in any test.

    It learns only from recordings, and `begin` replaces all per-episode state. A fork is therefore
    a shallow copy.
    """

    @property
    def among_places(self) -> bool:
        """Whether the task is navigation, whose observations have `exits`."""
        return isinstance(self.observation_space, Dict) and "exits" in self.observation_space.spaces

    @property
    def on_grid(self) -> bool:
        """Whether the task is navigation with the four actions of a grid."""
        return self.among_places and getattr(self.action_space, "n", None) == 4

    def rule(self, observation: Any) -> int | None:
        """Return the action for `observation`, or None to act at random."""
        raise NotImplementedError

    def act(self, observation: Any) -> Any:
        action = self.rule(observation)
        return super().act(observation) if action is None else action

    def fork(self, seed: int) -> Self:
        twin = copy.copy(self)
        twin.rng = np.random.default_rng(seed)
        return twin
