"""Conan's environments and family: the agent is a detective who explores, and then answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tolman_envs.conan import art
from tolman_envs.conan.cases import Case, sample_case
from tolman_envs.conan.questions import ANSWER, CHOICES, TOKENS, WORDS
from tolman_envs.conan.templates import CATEGORIES
from tolman_envs.conan.tiles import CODES, GROUND, LAYERS, SIDE, SIGHT, WALKABLE, Codes, has_trace
from tolman_envs.env import Info, Task
from tolman_envs.grid import moved
from tolman_envs.sampling import SPLITS, Split, check_choice

LIMIT = 400
"""The default step limit of an episode, including the answer."""

TRACE_REWARD = 0.01
"""The reward for each tile with a trace that comes into view."""

TILE = 12
"""The side of a tile, in pixels."""

_ACROSS = 2 * SIGHT + 1
_LETTERS = ' ..,~#^TAcid"'


class Inquiry(Task):
    """One question about one scene. The detective starts where the vandal did, and alone moves.

    Observation
        `view`, the 9 × 9 tiles about the detective, with a code from each of `tiles.LAYERS`; or, if
        `visual`, `pixels` of them. `place` is its row and column. `question` has the tokens that
        `questions.read` turns into text. `exits` is 1 for each action that is of any use.
    Actions
        0 to 3 move left, up, right and down, over grass, sand and cave floor. 4 to 7 answer.
    Reward
        1 for the right answer, and 0.01 for each tile with a trace when it first comes into view.
    End
        An answer terminates. At the last of the `limit` steps, `exits` shows only the answers.
    """

    def __init__(
        self,
        case: Case,
        *,
        visual: bool = False,
        limit: int = LIMIT,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        if not isinstance(limit, int) or limit < 1:
            raise ValueError(f"limit is {limit!r}, but must be a whole number from 1")
        self.case, self.visual, self.limit = case, visual, limit
        self.place, self.steps, self.answered = case.scene.start, 0, False
        self.action_space = spaces.Discrete(ANSWER + CHOICES)
        sizes = np.tile([len(layer) for layer in LAYERS], (_ACROSS, _ACROSS, 1))
        sight: dict[str, spaces.Space[Any]] = (
            {"pixels": spaces.Box(0, 255, (_ACROSS * TILE, _ACROSS * TILE, 3), np.uint8)}
            if visual
            else {"view": spaces.MultiDiscrete(sizes, np.uint8)}
        )
        self.observation_space = spaces.Dict(
            sight,
            place=spaces.MultiDiscrete([SIDE, SIDE], np.uint8),
            question=spaces.MultiDiscrete([len(WORDS)] * TOKENS, np.uint8),
            exits=spaces.MultiBinary(ANSWER + CHOICES),
        )

    @property
    def fingerprint(self) -> str:
        return self.case.scene.fingerprint

    @cached_property
    def bordered(self) -> Codes:
        tiles = np.zeros((SIDE + 2 * SIGHT, SIDE + 2 * SIGHT, len(LAYERS)), np.uint8)
        tiles[..., GROUND] = CODES["edge"][1]
        tiles[SIGHT:-SIGHT, SIGHT:-SIGHT] = self.case.scene.tiles
        return tiles

    def best_action(self) -> int:
        return ANSWER + self.case.best_guess()

    def view(self) -> Codes:
        row, column = self.place
        return self.bordered[row : row + _ACROSS, column : column + _ACROSS]

    def seen_as(self, size: int) -> Codes:
        return art.sight(self.view(), size)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        question = self.case.question
        self.place, self.steps, self.tokens = self.case.scene.start, 0, question.tokens()
        self.answered = False
        self.unfound: NDArray[np.bool_] = has_trace(self.bordered)
        self._find()
        info = {"question": question.template.text, "choices": question.choices}
        return self._observation(), info

    def step(self, action: int) -> tuple[Any, float, bool, bool, Info]:
        if not self.action_space.contains(action):
            raise ValueError(f"the action {action!r} is not in {self.action_space}")
        if self.answered:
            raise gymnasium.error.ResetNeeded("the question has been answered")
        self.steps += 1
        if action >= ANSWER:
            self.answered = True
            return self._observation(), float(action - ANSWER == self.case.answer), True, False, {}
        if self._is_open(action):
            self.place = moved(self.place, action)
        return self._observation(), TRACE_REWARD * self._find(), False, self.steps >= self.limit, {}

    def render(self) -> Any:
        if self.render_mode != "ansi":
            return self.seen_as(2 * TILE) if self.render_mode else None
        letters = np.array(list(_LETTERS))[self.view()[..., GROUND]]
        letters[has_trace(self.view())], letters[SIGHT, SIGHT] = "!", "@"
        question = self.case.question
        return "\n".join([*map("".join, letters), question.template.text, *question.choices, ""])

    def _is_open(self, direction: int) -> bool:
        row, column = moved(self.place, direction)
        return bool(WALKABLE[self.bordered.item(row + SIGHT, column + SIGHT, GROUND)])

    def _find(self) -> int:
        row, column = self.place
        in_view = self.unfound[row : row + _ACROSS, column : column + _ACROSS]
        found = int(np.count_nonzero(in_view))
        in_view[:] = False
        return found

    def _observation(self) -> dict[str, Any]:
        may_move = self.steps < self.limit - 1
        exits = [may_move and self._is_open(d) for d in range(ANSWER)] + [True] * CHOICES
        return {
            **({"pixels": self.seen_as(TILE)} if self.visual else {"view": self.view().copy()}),
            "place": np.array(self.place, np.uint8),
            "question": self.tokens.copy(),
            "exits": np.array(exits, np.int8),
        }


@dataclass(frozen=True)
class Inquiries:
    """Conan's family.

    Attributes:
        visual: Whether observations have `pixels` instead of the tile codes in `view`.
    """

    version = 1

    visual: bool = False


class ConanEnv(Inquiry):
    """Conan for `gymnasium.make`. Each reset samples a new case.

    Args:
        split: The split of the scenes, `"dev"` or `"test"`.
        category: `"goal"`, `"intent"` or `"survival"`, or None for all three.
        **settings: `visual`, `limit` and `render_mode`, as for `Inquiry`.

    Raises:
        ValueError: If an argument has an invalid value.
    """

    def __init__(
        self, *, split: Split = "dev", category: str | None = None, **settings: Any
    ) -> None:
        check_choice("split", split, SPLITS)
        check_choice("category", category, (*CATEGORIES, None))
        self.split, self.category = split, category
        super().__init__(sample_case(np.random.default_rng(0), split, category), **settings)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        Task.reset(self, seed=seed)
        self.case = sample_case(self.np_random, self.split, self.category)
        vars(self).pop("bordered", None)
        return super().reset(options=options)
