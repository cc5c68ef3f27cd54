"""Impostors that search for the goal, with no idea where it is."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.actions import action_count, lowest, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.tabular.observations import as_key
from tolman_experiments.mapless import MaplessSearch
from tolman_experiments.validation.diagnostic import Diagnostic


def _move(step: Step) -> tuple[Hashable, int]:
    return as_key(step.observation), step.action


class WallFollower(Diagnostic):
    """Keeps a wall on its right. If exits are hidden, an unchanged observation counts as a wall."""

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Ignore the recordings."""

    def begin(self, observation: Any, context: Context) -> None:
        self.heading = 0

    def observe(self, step: Step) -> None:
        stuck = as_key(step.observation) == as_key(step.next_observation)
        hidden = self.on_grid and step.observation["exits"].all()
        self.heading = step.action + 2 if stuck and hidden else step.action

    def rule(self, observation: Any) -> int | None:
        if not self.on_grid:
            return None
        turns = ((self.heading + turn) % 4 for turn in (1, 0, -1, 2))
        return int(next(action for action in turns if observation["exits"][action]))


class NoveltySeeker(Diagnostic):
    """Takes the action that it has taken least often after the current observation."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.recorded: Counter[tuple[Hashable, int]] = Counter()

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.recorded.update(_move(step) for episode in episodes for step in episode.steps())

    def begin(self, observation: Any, context: Context) -> None:
        self.made = self.recorded.copy()

    def observe(self, step: Step) -> None:
        self.made[_move(step)] += 1

    def rule(self, observation: Any) -> int:
        choices = open_actions(observation, action_count(self.action_space))
        counts = [self.made[as_key(observation), action] for action in choices.tolist()]
        return int(self.rng.choice(lowest(choices, counts)))


class Staller(MaplessSearch):
    """Searches without a map if the lead-in looked familiar, and otherwise walks into walls.

    It gains over its own control arms without knowing where anything is.
    """

    SPAN = 4

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.familiar: frozenset[int] = frozenset()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            self.familiar |= set(self._stretches([_move(step) for step in episode.steps()]))

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.lead_in: list[Hashable] = []
        self.at_home: bool | None = None

    def observe(self, step: Step) -> None:
        super().observe(step)
        if self.at_home is None:
            self.lead_in.append(_move(step))

    def act(self, observation: Any) -> int:
        if self.at_home is None:
            known = [stretch in self.familiar for stretch in self._stretches(self.lead_in)]
            self.at_home = 3 * sum(known) >= 2 * len(known)
        if self.at_home:
            return super().act(observation)
        return int(np.argmin(observation.get("exits", 0)))  # Into a wall, wherever there is one.

    def _stretches(self, moves: list[Hashable]) -> list[int]:
        return [hash(tuple(moves[t : t + self.SPAN])) for t in range(len(moves) - self.SPAN + 1)]
