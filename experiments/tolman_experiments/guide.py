"""Navigation tasks in which a guide takes some of the steps.

The world is left as it is: a guide keeps the agent within bounds without showing it a wall that is
not there, or a place beyond them.
"""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from tolman_envs.env import Info, Navigation, Task
from tolman_envs.walks import passages_along
from tolman_experiments.sensing import Sensed


class Guided(Task):
    """Wraps a task, and names under `info["guided"]` the next action if it is not the agent's.

    Args:
        task: Navigation, with or without senses.
        route: The places through which the guide leads first. The episode starts at the first.
        limit: The steps after which the episode is truncated.
        back: The places at which the guide takes over from then on, each with where it leads.
        seed: If given, that of the senses in every episode.
    """

    def __init__(
        self,
        task: Task,
        route: Sequence[int],
        limit: int,
        *,
        back: Mapping[int, int] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__()
        old: Any = task.unwrapped
        self.navigation = Navigation(old.world, old.goal, route[0], traps=old.traps)
        senses = task.senses if isinstance(task, Sensed) else None
        self.sensed = Sensed(self.navigation, senses, seed) if senses else None
        self.task: Task = self.sensed or self.navigation
        self.route, self.limit, self.back = route, limit, back or {}
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.compass = task.compass

    @property
    def unwrapped(self) -> Navigation:
        return self.navigation

    @property
    def fingerprint(self) -> str:
        return self.navigation.fingerprint

    def best_action(self) -> Any:
        return self.task.best_action()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.ahead, self.steps = list(self.route[1:]), 0
        observation, info = self.task.reset(seed=seed, options=options)
        return observation, self._with_guidance(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        before = self.navigation.place
        observation, reward, terminated, truncated, info = self.task.step(action)
        self.steps += 1
        if self.navigation.place != before:  # It may have slipped, or met a wall.
            self._moved(before, self.navigation.place)
        truncated = truncated or self.steps == self.limit
        return observation, reward, terminated, truncated, self._with_guidance(info)

    def _moved(self, before: int, after: int) -> None:
        del self.ahead[:1]

    def _take_over(self, place: int) -> list[int]:
        """The places through which the guide leads from here; none if the agent is to choose."""
        return [self.back[place]] if place in self.back else []

    def _with_guidance(self, info: Info) -> Info:
        self.ahead = self.ahead or self._take_over(self.navigation.place)
        return info | {"guided": self._towards(self.ahead[0])} if self.ahead else info

    def _towards(self, neighbour: int) -> Any:
        (move,) = self.navigation.world.actions_along([self.navigation.place, neighbour])
        return self.sensed.action_for(move) if self.sensed else move


class Bounded(Guided):
    """Free exploration within the passages that a walk took, from the place where it started.

    At an edge, where an exit leads out of them, the guide takes one of the others at random. A
    curious agent would come straight back for ever. So while some passage is still new, the guide
    leads a step farther each time that the agent returns to an edge without having found one.

    Args:
        task: Navigation without a goal, with or without senses.
        walk: Its places.
        limit: The steps after which the episode is truncated.
    """

    def __init__(self, task: Task, walk: Sequence[int], limit: int) -> None:
        super().__init__(task, walk[:1], limit)
        self.passages = passages_along(walk)
        neighbours = self.navigation.world.neighbours
        self.ways = {p: [q for q in neighbours[p] if {p, q} in self.passages] for p in set(walk)}
        self.edges = {place for place, ways in self.ways.items() if ways != neighbours[place]}

    def best_action(self) -> Any:
        """Without a goal, the oracle walks at random."""
        return self._towards(self.stream.choice(self.ways[self.navigation.place]))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.stream, self.new = random.Random(seed), set(self.passages)
        self.returns: Counter[int] = Counter()
        return super().reset(seed=seed, options=options)

    def _moved(self, before: int, after: int) -> None:
        super()._moved(before, after)
        if (passage := frozenset((before, after))) in self.new:
            self.new.remove(passage)
            self.returns.clear()

    def _take_over(self, place: int) -> list[int]:
        if place not in self.edges or not self.ways[place]:
            return []
        self.returns[place] += bool(self.new)
        path = [place]
        for _ in range(self.returns[place] or 1):
            ways = self.ways[path[-1]]
            path.append(self.stream.choice([p for p in ways if p not in path[-2:]] or ways))
        return path[1:]
