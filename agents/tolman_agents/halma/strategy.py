"""The strategy that HALMA's authors give for every maze."""

from itertools import groupby
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import MultiDiscrete
from numpy.typing import NDArray

from tolman_agents.base import Agent, Context, Step

Move = tuple[int, int]
"""A direction and a length."""

GOAL_COLOURS = 4
"""The goal's digit for a direction has this much more than the direction as its colour."""

GOAL_REWARD = 50
"""Only a step onto the goal earns more."""


class Strategy(Agent):
    """Obeys a hint, or else heads for the goal, and stops at every crossing.

    Once it has found the goal, it repeats those moves with each straight run merged into one.
    """

    version = 1

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        assert isinstance(action_space, MultiDiscrete)
        self.strides = action_space.nvec[1:] - 1
        self.moves: list[Move] = []  # The moves of this trial.
        self.route: list[Move] = []

    def begin(self, observation: Any, context: Context) -> None:
        self.moves, self.route = [], []

    def act(self, observation: Any) -> Any:
        known = len(self.moves) < len(self.route)
        move = self.route[len(self.moves)] if known else self._explore(observation)
        return action_of(move, self.strides)

    def observe(self, step: Step) -> None:
        self.moves.append(move_of(step.action))
        if step.reward > GOAL_REWARD:
            self.route, self.moves = self._merged(), []

    def length(self, ahead: list[int], goal: list[int], sideways: bool) -> int:
        """How far to go, given the digits of this direction, and if the goal lies to one side."""
        return min(ahead + goal)

    def _explore(self, observation: Any) -> Move:
        digits = by_colour(observation)
        leading = [d for d in range(4) if digits[d] and digits[GOAL_COLOURS + d]]
        if not (observation["hint"] or leading):  # Someone else has led it into a dead end.
            return int(self.rng.choice([d for d in range(4) if digits[d]])), 1
        direction = observation["hint"] - 1 if observation["hint"] else leading[0]
        sideways = sum(map(len, digits[GOAL_COLOURS:])) > 1
        return direction, self.length(digits[direction], digits[GOAL_COLOURS + direction], sideways)

    def _merged(self) -> list[Move]:
        route, reach = [], int(self.strides.sum())
        for direction, run in groupby(self.moves, key=lambda move: move[0]):
            total = sum(length for _, length in run)
            route += [(direction, min(reach, left)) for left in range(total, 0, -reach)]
        return route


def by_colour(observation: Any) -> list[list[int]]:
    values: list[list[int]] = [[] for _ in range(2 * GOAL_COLOURS)]
    for colour, value in observation["digits"].tolist():
        if value > 0:
            values[colour].append(value)
    return values


def action_of(move: Move, strides: NDArray[Any]) -> NDArray[Any]:
    """The action that makes a move, given the longest stride of each of its primitives."""
    direction, length = move
    return np.array([direction, *np.clip(length - (strides.cumsum() - strides), 0, strides)])


def move_of(action: Any) -> Move:
    primitives = np.asarray(action[1:])
    return int(action[0]), int(primitives[np.logical_and.accumulate(primitives > 0)].sum())
