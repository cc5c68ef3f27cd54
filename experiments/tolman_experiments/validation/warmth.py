"""A family of impostors that play "warmer, colder" on what the recordings have in common."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_agents.settings import Fraction, NonNegative
from tolman_envs.grid import moved
from tolman_experiments.validation.chart import Node, Percept
from tolman_experiments.validation.familiarity import Stalling, stretches_of

Gram = tuple[Hashable, ...]
"""The latest observations, with the actions between them."""


class WarmthSeeker(Stalling):
    """Searches where the observations are warm, and recalls the way once it can.

    The goal's walk is the one that shares most with the rewarded run, and only its transitions are
    recalled. Any other walk is a bag of observations, whose warmth is the share of them that the
    goal's walk has too. An observation has the mean warmth of the bags that hold it. As the
    `mapless` reference does, it keeps track of where it has been in the present episode.

    Args:
        context: How many steps before an observation count as a part of it.
        warmth: The weight of the warmth beside an untried exit, where a step to it costs 1.
        slope: On a grid, the weight of the direction in which this episode has grown warmer.
        stall: It stalls unless this share of the lead-in's stretches were recorded. With 0, never.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        context: Annotated[int, Ge(0)] = 0,
        warmth: NonNegative = 20.0,
        slope: NonNegative = 30.0,
        stall: Fraction = 0.5,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.context, self.warmth, self.slope, self.stall = context, warmth, slope, stall
        self.has_tiles = self.on_grid
        self.warmth_of: dict[Gram, float] = {}
        self.recalled: dict[Gram, int] = {}

    def learn(self, episodes: Sequence[Episode]) -> None:
        episodes = list(filter(len, episodes))
        if not (episodes and episodes[-1].rewards[-1] > 0):
            return
        self.familiar = stretches_of(episodes)
        grams = [self._grams(episode) for episode in episodes]
        *bags, run = map(set, grams)
        own = max(range(len(bags)), key=lambda i: len(bags[i] & run), default=-1)
        near, shares = set(grams[own]), defaultdict(list)
        for bag in bags:
            share = len(bag & near) / len(bag)
            for gram in bag:
                shares[gram].append(share)
        self.warmth_of = {gram: fmean(column) for gram, column in shares.items()}

        sources: dict[Gram, dict[Gram, int]] = defaultdict(dict)
        for i in (own, -1):
            actions = episodes[i].actions.tolist()
            for before, action, after in zip(grams[i], actions, grams[i][1:], strict=False):
                sources[after][before] = action
        self.recalled, queue = {}, deque([grams[-1][-1]])
        while queue:
            for before, action in sources.pop(queue.popleft(), {}).items():
                self.recalled.setdefault(before, action)
                queue.append(before)

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.here: Node = (0, 0) if self.has_tiles else observation["symbol"]
        self.gram: Gram = (Percept.of(observation),)
        self.exits = {self.here: observation["exits"].tolist()}
        self.felt: dict[Node, float] = {}
        self.led_to: dict[tuple[Node, int], Node] = {}
        self.followed: set[tuple[Node, int]] = set()
        self._feel()

    def observe(self, step: Step) -> None:
        if not step.observation["exits"][step.action]:
            return
        seen = step.next_observation
        there = moved(self.here, step.action) if self.has_tiles else seen["symbol"]
        self.led_to[self.here, step.action] = self.here = there
        self.exits[there] = seen["exits"].tolist()
        self.gram = self._extended(self.gram, step.action, Percept.of(seen))
        self._feel()
        super().observe(step)

    def rule(self, observation: Any) -> int | None:
        action = self.recalled.get(self.gram)
        if action is not None and (self.here, action) not in self.followed:
            self.followed.add((self.here, action))
            return action
        return max(self._openings(), default=(0, 0, None))[2]

    def _openings(self) -> Iterator[tuple[float, float, int]]:
        """For each untried exit of this episode: its appeal, a tie-break, and the first action."""
        down, right = self._slope()
        queue: deque[tuple[Node, list[int]]] = deque([(self.here, [])])
        reached = {self.here}
        while queue:
            node, way = queue.popleft()
            for action in (a for a, is_open in enumerate(self.exits[node]) if is_open):
                there = moved(node, action) if self.has_tiles else self.led_to.get((node, action))
                if there not in self.exits:
                    appeal = self.warmth * self.felt.get(node, 0) - len(way)
                    if there is not None:
                        appeal += self.slope * (down * there[0] + right * there[1])
                    yield appeal, self.rng.random(), [*way, action][0]
                elif there not in reached:
                    reached.add(there)
                    queue.append((there, [*way, action]))

    def _slope(self) -> list[float]:
        """The ridge regression of the warmth felt in this episode on the row and column."""
        if not (self.has_tiles and self.felt):
            return [0.0, 0.0]
        tiles = np.array(list(self.felt), dtype=float)
        tiles -= tiles.mean(axis=0)
        moments = tiles.T @ list(self.felt.values())
        return list(np.linalg.solve(tiles.T @ tiles + np.eye(2), moments).tolist())

    def _feel(self) -> None:
        if self.gram in self.warmth_of:
            self.felt[self.here] = self.warmth_of[self.gram]

    def _extended(self, gram: Gram, action: int, percept: Percept) -> Gram:
        return (*gram, action, percept)[-1 - 2 * self.context :]

    def _grams(self, episode: Episode) -> list[Gram]:
        symbols, exits = (episode.observations[key].tolist() for key in ("symbol", "exits"))
        first, *later = map(Percept, symbols, map(tuple, exits))
        grams: list[Gram] = [(first,)]
        for action, percept in zip(episode.actions.tolist(), later, strict=True):
            grams.append(self._extended(grams[-1], action, percept))
        return grams
