"""Choices between two items of an ordered series."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from tolman_envs import render
from tolman_envs.env import Info, Task


class Comparison(Task):
    """Pick the item that comes earlier in `series`.

    Observation
        `left` and `right`, the symbols of two items.
    Actions
        0 picks the left item and 1 the right. Either ends the episode.
    Reward
        1 for the earlier item. Without `feedback`, always 0.
    Start
        The items at the two `ranks`, or a random adjacent pair on random sides.
    """

    def __init__(
        self,
        series: Sequence[int],
        symbol_count: int,
        name: str,
        ranks: tuple[int, int] | None = None,
        *,
        feedback: bool = True,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(render_mode)
        self.series, self.name, self.ranks = series, name, ranks
        self.feedback = feedback
        self.shown = ranks or (0, 1)
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Dict(
            left=spaces.Discrete(symbol_count), right=spaces.Discrete(symbol_count)
        )

    @property
    def fingerprint(self) -> str:
        return self.name

    def best_action(self) -> int:
        return int(self.shown[1] < self.shown[0])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if self.ranks is None:
            rank, side = divmod(int(self.np_random.random() * 2 * (len(self.series) - 1)), 2)
            self.shown = (rank + side, rank + 1 - side)
        return self.observation(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, Info]:
        if action not in (0, 1):
            raise ValueError(f"the action {action!r} is not in {self.action_space}")
        reward = float(self.feedback and action == self.best_action())
        return self.observation(), reward, True, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        left, right = self.observation().values()
        return f"{left} or {right}?\n" if self.render_mode == "ansi" else render.pair(left, right)

    def observation(self) -> dict[str, int]:
        return {"left": self.series[self.shown[0]], "right": self.series[self.shown[1]]}
