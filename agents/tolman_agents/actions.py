"""Action indices, action masks and greedy choices."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import ArrayLike, NDArray

from tolman_agents.base import Agent, Step

Actions = NDArray[np.intp]


def action_count(action_space: Space[Any]) -> int:
    """The number of actions of a `Discrete` space. Raises `TypeError` for any other."""
    if not isinstance(action_space, Discrete):
        raise TypeError(f"this agent needs a Discrete action space, not {action_space}")
    return int(action_space.n)


def open_actions(observation: Any, actions: int) -> Actions:
    """The indices that the observation's `exits` mask allows; all if it is absent or empty."""
    shown = isinstance(observation, dict) and "exits" in observation
    exits: Actions = observation["exits"].nonzero()[0] if shown else np.arange(0)
    return exits if len(exits) else np.arange(actions)


def highest(choices: Actions, scores: ArrayLike) -> Actions:
    """The choices that tie for the highest score, given a score for each."""
    scores = np.asarray(scores)
    best: Actions = choices[scores == scores.max()]
    return best


def lowest(choices: Actions, scores: ArrayLike) -> Actions:
    """The choices that tie for the lowest score, given a score for each."""
    return highest(choices, np.negative(scores))


class ActionSet:
    """Indexes the actions of a `Discrete` space, or the combinations of a `MultiDiscrete` one.

    Indices run from 0 whatever the space's `start`, as do those of an observation's `exits`.

    Raises:
        TypeError: For any other kind of space.
    """

    def __init__(self, space: Space[Any]) -> None:
        if not isinstance(space, Discrete | MultiDiscrete):
            raise TypeError(f"this agent needs Discrete or MultiDiscrete actions, not {space}")
        self.start: Any = space.start
        self.sizes: Any = space.nvec if isinstance(space, MultiDiscrete) else None
        self.count = action_count(space) if self.sizes is None else int(self.sizes.prod())

    def index(self, action: Any) -> int:
        """The index of an action of the space."""
        if self.sizes is None:
            return int(action) - int(self.start)
        return int(np.ravel_multi_index(tuple(np.ravel(action - self.start)), self.sizes.ravel()))

    def action(self, index: Any) -> Any:
        """The action of the space that has this index."""
        if self.sizes is None:
            return int(index) + int(self.start)
        offsets = np.unravel_index(index, self.sizes.ravel())
        return self.start + np.array(offsets, self.start.dtype).reshape(self.sizes.shape)

    def indexed(self, step: Step) -> Step:
        """The step with its action replaced by that action's index."""
        if self.sizes is None and not self.start:
            return step
        return replace(step, action=self.index(step.action))


class FiniteAgent(Agent):
    """An agent that works with the indices of an `action_set`, of which there are `actions`.

    Attributes:
        updates: How many learning updates it has made, which a study reports.
        practising: Whether the episode is one of practice. Subclasses that need it set it.
        epsilon: The probability that `epsilon_greedy` explores in practice.
    """

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.action_set = ActionSet(action_space)
        self.actions = self.action_set.count
        self.updates = 0
        self.practising = False
        self.epsilon = 0.0

    def epsilon_greedy(self, observation: Any, values: Callable[[], NDArray[Any]]) -> Any:
        """The open action with the highest of `values()`, with ties broken at random.

        In practice, it is any open action with probability `epsilon`, and `values` is not called.
        """
        choices = open_actions(observation, self.actions)
        if not (self.practising and self.rng.random() < self.epsilon):
            choices = highest(choices, values()[choices])
        return self.action_set.action(choices[self.rng.integers(len(choices))])
