"""The rules: moves, trials, rewards and limits."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval
from gymnasium import spaces

from tolman_envs import render
from tolman_envs.env import Info, Navigation, Task
from tolman_envs.halma.generator import draw_maze
from tolman_envs.halma.maze import SIDE, Maze, Move
from tolman_envs.halma.mnist import Pool, handwriting
from tolman_envs.halma.painter import COLOURS, SIZE, Painter
from tolman_envs.sampling import Split, check_split
from tolman_envs.world import Ints

TRIALS, TRIAL_STEPS, EPISODE_STEPS = 3, 200, 500
GOAL, UNAFFORDABLE = 100, -5

STRIDE = 3
"""The longest primitive."""

MOST_DIGITS = 10
"""Two for each direction, and two for the goal."""


def move_of(action: list[int]) -> Move:
    """A primitive of 0 is the end token, after which none counts."""
    direction, *primitives = action
    return direction, sum(primitives[: primitives.index(0)] if 0 in primitives else primitives)


class Halma(Task):
    """Three trials from one start in one maze.

    Observation
        `digits`, ten rows of (colour, value) in random order, where a value of 0 is a blank; and
        `hint`, which on a crossing is 1 more than the direction to take, and elsewhere 0. With a
        `painter`, the same panel as 128 × 128 RGB pixels.
    Actions
        A direction (0 left, 1 up, 2 right, 3 down) and `max_opt_len` primitives from 0 to 3. The
        move's length is their sum up to the first 0. One that would pass a wall stays put.
    Reward
        The fall in Manhattan distance to the goal, and 100 for landing on it; −5 at a wall.
    End
        A trial ends on the goal or after 200 steps, and the next begins at the start. The episode
        terminates at the third trial's goal, and is truncated at that trial's limit or 500 steps.
    """

    action_space: spaces.MultiDiscrete

    def __init__(
        self,
        maze: Maze,
        max_opt_len: int = 3,
        painter: Painter | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self.maze, self.max_opt_len, self.painter = maze, max_opt_len, painter
        self.place, self.trial, self.trial_steps, self.steps = maze.start, 0, 0, 0
        self.panels: dict[int, tuple[Any, int]] = {}
        self.action_space = spaces.MultiDiscrete([4] + [1 + STRIDE] * max_opt_len)
        self.observation_space = (
            spaces.Box(0, 255, (SIZE, SIZE, 3), np.uint8)
            if painter
            else spaces.Dict(
                digits=spaces.MultiDiscrete(np.tile([len(COLOURS), SIDE], (MOST_DIGITS, 1))),
                hint=spaces.Discrete(5),
            )
        )

    @property
    def fingerprint(self) -> str:
        return self.maze.layout.fingerprint

    @cached_property
    def reach(self) -> int:
        return STRIDE * self.max_opt_len

    @property
    def fewest_steps(self) -> int:
        """Of a trial."""
        return sum(math.ceil(length / self.reach) for _, length in self.maze.route(self.maze.start))

    def action(self, direction: int, length: int) -> Ints:
        """The action that makes this move, or as much of it as one action can."""
        return np.array([direction, *np.clip(length - np.arange(0, self.reach, STRIDE), 0, STRIDE)])

    def best_action(self) -> Ints:
        return self.action(*self.maze.route(self.place)[0])

    def sketch(self) -> dict[str, Any]:
        return Navigation(self.maze.world, self.maze.goal).sketch()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self.place, self.trial, self.trial_steps, self.steps = self.maze.start, 0, 0, 0
        return self._observation(), {"place": self.place}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        try:
            direction, length = _moves(self.max_opt_len)[tuple(np.asarray(action).tolist())]
        except (KeyError, TypeError):
            raise ValueError(f"the action {action!r} is not in {self.action_space}") from None
        maze, before = self.maze, self.place
        ray = maze.rays[before][direction]
        if valid := 0 < length <= len(ray):
            self.place = ray[length - 1]
        found = self.place == maze.goal
        reward = sum(maze.offsets[before]) - sum(maze.offsets[self.place]) + GOAL * found
        reward += UNAFFORDABLE * (length > len(ray))
        info: Info = {"trial": self.trial, "valid": valid, "goal": found}
        if self.trial == 0:  # A path that is drawn cannot show the jump back to the start.
            info["place"] = self.place

        self.steps += 1
        self.trial_steps += 1
        if found or self.trial_steps == TRIAL_STEPS:
            self.trial, self.trial_steps = self.trial + 1, 0
            if self.trial < TRIALS:
                self.place = maze.start
        terminated = found and self.trial == TRIALS
        truncated = not terminated and (self.trial == TRIALS or self.steps == EPISODE_STEPS)
        return self._observation(), float(reward), terminated, truncated, info

    def render(self) -> Any:
        """The map, which no agent sees."""
        if self.render_mode is None:
            return None
        if self.render_mode == "ansi":
            return render.text(self.maze.world, self.place, self.maze.goal).replace("0", ".")
        return render.pixels(self.maze.world, self.place, self.maze.goal)

    def _observation(self) -> Any:
        if self.place not in self.panels:
            digits = self.maze.digits(self.place)
            rows = np.array(digits + [(0, 0)] * (MOST_DIGITS - len(digits)))
            self.panels[self.place] = digits if self.painter else rows, self.maze.hint(self.place)
        shown, hint = self.panels[self.place]
        if self.painter:
            return self.painter.paint(shown, hint, self.np_random)
        return {"digits": shown.take(self.np_random.permutation(MOST_DIGITS), 0), "hint": hint}


@cache
def _moves(primitives: int) -> dict[tuple[int, ...], Move]:
    return {action: move_of(list(action)) for action in product(range(4), repeat=1 + primitives)}


@dataclass(frozen=True)
class Games:
    """The family. `mnist` is a folder of IDX files, to use in place of the packaged digits."""

    max_opt_len: Annotated[int, Interval(ge=1, le=5)] = 3
    visual: bool = False
    mnist: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.max_opt_len <= 5:
            raise ValueError(f"max_opt_len is {self.max_opt_len}, but must be from 1 to 5")
        if self.mnist is not None:
            handwriting("training", self.mnist)

    def painter(self, pool: Pool) -> Painter | None:
        return Painter(pool, self.mnist) if self.visual else None

    def game(self, maze: Maze, pool: Pool) -> Halma:
        return Halma(maze, self.max_opt_len, self.painter(pool))


class HalmaEnv(Halma):
    """What `gymnasium.make` gives: a new maze at each reset, unless `world_seed` pins one.

    Mazes are of the `split`, and digits of the `handwriting` pool. Other settings are the family's.
    """

    def __init__(
        self,
        *,
        split: Split = "dev",
        handwriting: Pool = "training",
        world_seed: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        check_split(split)
        if handwriting not in ("training", "dev", "test"):
            raise ValueError(f"handwriting is {handwriting!r}, not 'training', 'dev' or 'test'")
        family, maze = Games(**settings), draw_maze(np.random.default_rng(world_seed or 0), split)
        super().__init__(maze, family.max_opt_len, family.painter(handwriting), render_mode)
        self.split, self.pinned = split, world_seed is not None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        Task.reset(self, seed=seed)
        if not self.pinned:
            self.maze, self.panels = draw_maze(self.np_random, self.split), {}
        return super().reset(options=options)
