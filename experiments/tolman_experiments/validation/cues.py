"""The solver of the memory control."""

from collections.abc import Hashable, Sequence
from typing import Any

from gymnasium import Space

from tolman_agents.base import Context, Episode
from tolman_agents.tabular.observations import as_key
from tolman_experiments.validation.diagnostic import Diagnostic


class CueKeeper(Diagnostic):
    """Remembers an episode's first observation, and takes the action last rewarded after it."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.rewarded: dict[Hashable, int] = {}

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            if episode.rewards[-1] > 0:
                self.rewarded[as_key(next(episode.steps()).observation)] = episode.actions[-1]

    def begin(self, observation: Any, context: Context) -> None:
        self.cue = as_key(observation)

    def rule(self, observation: Any) -> int | None:
        return self.rewarded.get(self.cue)
