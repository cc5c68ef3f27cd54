"""An impostor that imitates recorded trajectories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.base import Context, Episode, Step
from tolman_agents.tabular.observations import as_key
from tolman_experiments.validation.diagnostic import Diagnostic

Token = tuple[int, int]
"""An action, and a hash of the observation that followed it."""


class Copier(Diagnostic):
    """Replays the shortest recorded segment from a matching place to one that matches the goal.

    Args:
        context: How many preceding steps must be equal for two places to match.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        context: int = 3,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.context = context
        self.recorded: list[tuple[NDArray[np.int64], list[int]]] = []
        self.at_goal: list[Token] = []

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            steps = list(episode.steps())
            marks = [_token(-1, steps[0].observation), *map(_arrival, steps)]
            self.recorded.append((np.array(marks), episode.actions.tolist()))
            if episode.rewards[-1]:
                self.at_goal = marks

    def begin(self, observation: Any, context: Context) -> None:
        self.marks = [_token(-1, observation)]
        self.plan: list[int] | None = None

    def observe(self, step: Step) -> None:
        self.marks.append(_arrival(step))

    def rule(self, observation: Any) -> int | None:
        if self.plan is None:
            self.plan = min(self._stretches(), key=len, default=[]) if self.at_goal else []
        return self.plan.pop(0) if self.plan else None

    def _stretches(self) -> list[list[int]]:
        found = []
        for marks, actions in self.recorded:
            starts, goals = self._times(marks, self.marks), self._times(marks, self.at_goal)
            for start in starts.tolist():
                if (following := goals.searchsorted(start, side="right")) < len(goals):
                    found.append(actions[start : goals[following]])
        return found

    def _times(self, marks: NDArray[np.int64], ending: list[Token]) -> NDArray[np.intp]:
        """Return the time steps at which a recording matches the end of `ending`."""
        times = np.flatnonzero(marks[:, 1] == ending[-1][1])
        for back in range(min(self.context, len(ending) - 1)):
            times = times[times > back]
            same_move = marks[times - back, 0] == ending[-1 - back][0]
            times = times[same_move & (marks[times - back - 1, 1] == ending[-2 - back][1])]
        return times


def _token(action: int, observation: Any) -> Token:
    return action, hash(as_key(observation))


def _arrival(step: Step) -> Token:
    return _token(step.action, step.next_observation)
