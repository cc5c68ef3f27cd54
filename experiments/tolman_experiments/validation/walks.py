"""Conan's impostor, which answers from the shape of a walk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_agents.conan.detective import solution
from tolman_envs.conan.game import TRACE_REWARD
from tolman_envs.conan.notebook import Notebook
from tolman_envs.conan.questions import ANSWER, read
from tolman_experiments.conan.blind import Discriminant, Floats, walk_features
from tolman_experiments.validation.diagnostic import Diagnostic


class WalkReader(Diagnostic):
    """Learns the answer from a walk's length, moves and rewards, and never from what was seen.

    Left to explore, it follows the traces, and reads the view only to choose its moves. It ignores
    `steps_left`, which is the same in all probes of a condition.

    Args:
        length_only: Whether it ignores all of a walk but its length.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        length_only: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.length_only = length_only
        self.discriminant = Discriminant(())

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.discriminant = Discriminant(
            (*solved, self._features(episode.actions[:-1].tolist(), episode.rewards[:-1].tolist()))
            for episode in episodes
            if (solved := solution(episode))
        )

    def begin(self, observation: Any, context: Context) -> None:
        self.notebook = Notebook()
        self.moves: list[int] = []
        self.rewards: list[float] = []

    def observe(self, step: Step) -> None:
        self.moves.append(step.action)
        self.rewards.append(step.reward)

    def rule(self, observation: Any) -> int | None:
        if "view" in observation and observation["exits"][:ANSWER].any():
            self.notebook.see(observation)
            if (move := self.notebook.lead()) is not None:
                return move
        features = self._features(self.moves, self.rewards)
        return ANSWER + self.discriminant.choose(read(observation["question"]), features)

    def _features(self, moves: list[int], rewards: list[float]) -> Floats:
        features = walk_features(moves, np.round(np.array(rewards) / TRACE_REWARD))
        return features[:1] if self.length_only else features
