"""Search without a map: the baseline that a gain in efficiency has to beat."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.base import Agent, Context, Episode, Step
from tolman_envs.grid import MOVES, moved
from tolman_envs.world import World
from tolman_experiments.phases import Arm, Phase


def mapless_arm(world: World, phases: Sequence[Phase]) -> Arm:
    """Return a control arm in which `MaplessSearch`, not the agent, runs through `phases`."""
    return Arm(phases, reference=partial(MaplessSearch, on_grid=not world.layout.relations))


class MaplessSearch(Agent):
    """Count-based exploration: moves to the neighbour visited least in this episode.

    It learns nothing across episodes. Where exits are hidden, it treats an action of its own that
    leaves the symbol unchanged as hitting a wall.

    Args:
        on_grid: Whether to identify places by path integration instead of by their symbols. By
            default, true if there are four actions.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        on_grid: bool | None = None,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.actions = int(getattr(action_space, "n"))  # noqa: B009
        self.on_grid = self.actions == len(MOVES) if on_grid is None else on_grid

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Ignore the recordings."""

    def begin(self, observation: Any, context: Context) -> None:
        self.here: Any = (0, 0) if self.on_grid else observation.get("symbol")
        self.visits = Counter([self.here])
        self.led_to: dict[tuple[Hashable, int], Hashable] = {}
        self.exits_hidden, self.in_control = True, False

    def observe(self, step: Step) -> None:
        exits, symbol = self._exits(step.observation), step.next_observation.get("symbol")
        self.exits_hidden &= len(exits) == self.actions
        same_symbol = step.observation.get("symbol") == symbol
        unchanged = self.exits_hidden and self.in_control and same_symbol
        there = self._beyond(step.action) if self.on_grid else symbol
        there = self.here if unchanged or step.action not in exits else there
        self.led_to[self.here, step.action] = there
        self.visits[there] += there != self.here
        self.here = there

    def act(self, observation: Any) -> int:
        self.in_control = True
        least = self.least_visited(observation)
        return least[self.rng.integers(len(least))]

    def least_visited(self, observation: Any) -> list[int]:
        """Return the actions that lead to the neighbours visited least."""
        exits = self._exits(observation)
        ends = [self.led_to.get((self.here, action), self._beyond(action)) for action in exits]
        visits = [np.inf if end == self.here else self.visits[end] for end in ends]
        return [action for action, n in zip(exits, visits, strict=True) if n == min(visits)]

    def _exits(self, observation: Any) -> list[int]:
        if "exits" not in observation:
            return list(range(self.actions))
        return list(observation["exits"].nonzero()[0].tolist())

    def _beyond(self, action: int) -> Hashable:
        return moved(self.here, action) if self.on_grid else "unvisited"
