"""Vector-HaSH as a memory of items, for worlds that have no geometry."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from tolman_agents.vector_hash.memory import Memory
from tolman_agents.vector_hash.scaffold import Scaffold


class Choices:
    """Each rewarded observation takes the next grid state, where its actions' rewards are stored.

    The observation, as a one-hot cue, recalls that state, and the state recalls the rewards.
    """

    def __init__(self, scaffold: Scaffold, actions: int) -> None:
        self.scaffold, self.actions = scaffold, actions
        self._stored: dict[Hashable, NDArray[np.float64]] = {}
        self._memories: tuple[Memory, Memory] | None = None

    def store(self, seen: Hashable, action: int, reward: float) -> None:
        """Note the latest reward for this choice."""
        if reward or seen in self._stored:
            rewards = self._stored.setdefault(seen, np.zeros(self.actions))
            if rewards[action] != reward:
                rewards[action], self._memories = reward, None

    def recall(self, seen: Hashable) -> NDArray[np.float64]:
        """The reward of each action, or zeros for an observation that cues nothing."""
        cue = np.array([seen == stored for stored in self._stored], np.float64)
        if not cue.any():
            return np.zeros(self.actions)
        if self._memories is None:
            states = np.column_stack(np.divmod(np.arange(len(cue)), self.scaffold.side))
            self._memories = (
                Memory(self.scaffold, states, np.eye(len(cue))),
                Memory(self.scaffold, states, np.array(list(self._stored.values()))),
            )
        cues, rewards = self._memories
        return rewards.recall(cues.cue(cue))
