"""Choosing among actions."""

import math
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import ArrayLike, NDArray

Actions = NDArray[np.intp]


def action_count(action_space: Space[Any]) -> int:
    """The number of actions, for an agent that can only choose among a few."""
    if not isinstance(action_space, Discrete):
        raise TypeError(f"this agent needs a Discrete action space, not {action_space}")
    return int(action_space.n)


def open_actions(observation: Any, actions: int) -> Actions:
    """The exits that the observation shows, or every action where it shows none."""
    shown = isinstance(observation, dict) and "exits" in observation
    exits: Actions = observation["exits"].nonzero()[0] if shown else np.arange(0)
    return exits if len(exits) else np.arange(actions)


def highest(choices: Actions, scores: ArrayLike) -> Actions:
    """The choices that tie for the highest score, given a score for each."""
    best: Actions = choices[np.equal(scores, np.max(scores))]
    return best


def lowest(choices: Actions, scores: ArrayLike) -> Actions:
    return highest(choices, np.negative(scores))


class ActionSet:
    """Numbers the actions of a `Discrete` space, or the combinations of a `MultiDiscrete` one."""

    def __init__(self, space: Space[Any]) -> None:
        self.sizes = tuple(space.nvec.tolist()) if isinstance(space, MultiDiscrete) else None
        self.count = math.prod(self.sizes) if self.sizes else action_count(space)

    def number(self, action: Any) -> int:
        return int(np.ravel_multi_index(tuple(action), self.sizes) if self.sizes else action)

    def action(self, number: Any) -> Any:
        return np.array(np.unravel_index(number, self.sizes)) if self.sizes else int(number)
