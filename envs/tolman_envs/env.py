"""The base class of all environments, and the navigation environment."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tolman_envs import render
from tolman_envs.sampling import check_choice
from tolman_envs.world import Ints, World

Info = dict[str, Any]


class Task(gymnasium.Env[Any, Any]):
    """A Gymnasium environment that a test can use.

    Besides `reset`, `step` and the two spaces, a subclass implements `fingerprint` and
    `best_action`, which the runner reads and agents never see. Tasks are reused between episodes,
    so `reset` must restore all state that `step` changes. If `info` has a `"place"`, the runner
    records it as the agent's path.

    Attributes:
        compass: False if what an action does depends on a heading that the agent is not told.

    Args:
        render_mode: `"ansi"`, `"rgb_array"` or None.

    Raises:
        ValueError: If `render_mode` is not supported.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    compass = True

    def __init__(self, render_mode: str | None = None) -> None:
        check_choice("render_mode", render_mode, (*self.metadata["render_modes"], None))
        self.render_mode = render_mode

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """An id of the world. The audit checks that no id occurs in both splits."""

    @abstractmethod
    def best_action(self) -> Any:
        """Return an optimal action in the current state. The oracle takes it."""

    def facts(self) -> dict[str, float]:
        """Return statistics of the world by name, to be stored with the results."""
        return {}

    def sketch(self) -> dict[str, Any] | None:
        """Describe the map on which the report plots paths.

        Returns:
            None if there is no map. Otherwise a dictionary with `positions`, the (row, column) of
            each place; `passages` and `blocks`, lists of pairs of places; and the place `goal`.
        """
        return None


class Navigation(Task):
    """Find the goal in a world.

    Observation
        `symbol`, the mark at this place, and `exits`, 1 for each action that leads somewhere.
    Actions
        On grids 0 is left, 1 up, 2 right and 3 down. A move into a wall stays put.
    Reward
        1 at the goal, which ends the episode. The places in `traps` end it with nothing.
    Start
        `start`, or a random place other than the goal.
    """

    def __init__(
        self,
        world: World,
        goal: int | None,
        start: int | None = None,
        *,
        traps: Collection[int] = (),
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self.world, self.goal, self.start, self.traps = world, goal, start, frozenset(traps)
        self.place = 0
        self.action_space = spaces.Discrete(world.actions)
        self.observation_space = spaces.Dict(
            symbol=spaces.Discrete(world.symbol_count), exits=spaces.MultiBinary(world.actions)
        )

    @property
    def fingerprint(self) -> str:
        return self.world.layout.fingerprint

    @cached_property
    def distances(self) -> Ints:
        """The length of the shortest path from each place to the goal, avoiding traps."""
        assert self.goal is not None
        return self.world.distances(self.goal, avoid=self.traps)

    def facts(self) -> dict[str, float]:
        return {"places": int(self.world.in_use.sum()), "aliasing": self.world.aliasing}

    def sketch(self) -> dict[str, Any]:
        world = self.world
        return {
            "positions": world.layout.positions.tolist(),
            "passages": [(a, b) for a, row in enumerate(world.neighbours) for b in row if a < b],
            "blocks": [(a, b) for a, b in world.closed if a < b and world.in_use[[a, b]].all()],
            "goal": self.goal,
        }

    def best_action(self) -> int:
        after = self.distances[self.world.next_place[self.place]]
        return int(np.argmax(after == self.distances[self.place] - 1))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if self.start is None:
            ends = {self.goal, *self.traps}
            starts = [place for place in range(self.world.places) if place not in ends]
            self.place = int(self.np_random.choice(starts))
        else:
            self.place = self.start
        return self.observation(), {"place": self.place}

    def step(self, action: int) -> tuple[Any, float, bool, bool, Info]:
        self.check(action)
        self.place = place = self.world.next_place.item(self.place, action)
        found = place == self.goal
        terminated = found or place in self.traps
        return self.observation(), float(found), terminated, False, {"place": place}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        draw = render.text if self.render_mode == "ansi" else render.pixels
        return draw(self.world, self.place, self.goal)

    def check(self, action: int) -> None:
        """Raise `ValueError` unless `action` is in the action space."""
        if not 0 <= action < self.world.actions:
            raise ValueError(f"the action {action!r} is not in {self.action_space}")

    def observation(self) -> dict[str, Any]:
        """Return a new observation of the present place."""
        world = self.world
        return {"symbol": world.symbols.item(self.place), "exits": world.exits[self.place].copy()}
