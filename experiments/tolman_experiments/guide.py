"""A navigation task in which a guide takes some of the steps."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from tolman_envs.env import Info, Navigation, Task
from tolman_experiments.sensing import Sensed


class Guided(Task):
    """Wraps a task, and names under `info["guided"]` the next action if it is not the agent's.

    The world is left as it is: a guide keeps the agent within bounds without showing it a wall that
    is not there, or a place beyond them.

    Args:
        task: Navigation, with or without senses.
        route: The places through which the guide leads first. The episode starts at the first.
        ways: The places at which the guide chooses from then on, each with those that it may go to.
        limit: The steps after which the episode is truncated.
        seed: If given, that of the senses in every episode.
    """

    def __init__(
        self,
        task: Task,
        route: Sequence[int],
        ways: Mapping[int, Sequence[int]],
        limit: int,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        old: Any = task.unwrapped
        self.navigation = Navigation(old.world, old.goal, route[0], traps=old.traps)
        senses = task.senses if isinstance(task, Sensed) else None
        self.sensed = Sensed(self.navigation, senses, seed) if senses else None
        self.task: Task = self.sensed or self.navigation
        self.route, self.ways, self.limit = route, ways, limit
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.compass = task.compass

    @property
    def unwrapped(self) -> Navigation:
        return self.navigation

    @property
    def fingerprint(self) -> str:
        return self.navigation.fingerprint

    def best_action(self) -> Any:
        if self.navigation.goal is not None:
            return self.task.best_action()
        return self._towards(self.navigation.world.neighbours[self.navigation.place])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.stream, self.ahead, self.steps = random.Random(seed), list(self.route[:0:-1]), 0
        observation, info = self.task.reset(seed=seed, options=options)
        return observation, self._with_guidance(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.task.step(action)
        self.steps += 1
        if self.ahead and self.navigation.place == self.ahead[-1]:  # The move may have slipped.
            self.ahead.pop()
        truncated = truncated or self.steps == self.limit
        return observation, reward, terminated, truncated, self._with_guidance(info)

    def _with_guidance(self, info: Info) -> Info:
        ways = self.ahead[-1:] or self.ways.get(self.navigation.place)
        return info | {"guided": self._towards(ways)} if ways else info

    def _towards(self, places: Sequence[int]) -> Any:
        """The action that leads to one of these neighbours, at random."""
        step = self.navigation.place, self.stream.choice(places)
        (move,) = self.navigation.world.actions_along(step)
        return self.sensed.action_for(move) if self.sensed else move
