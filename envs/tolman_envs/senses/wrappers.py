"""Gymnasium wrappers between a place on a grid and the agent."""

import random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from tolman_envs.env import Info, Navigation
from tolman_envs.senses import pixels

LEFT, AHEAD, RIGHT, BACK = range(4)
"""The egocentric actions. Each is a turn, and then a step."""

FACING = [np.roll(range(4), AHEAD - heading) for heading in range(4)]
"""For each heading, the compass direction of each egocentric action."""

Transition = tuple[Any, Any, bool, bool, Info]


class Turns(spaces.Discrete[np.int64]):
    """The action space of the egocentric view. Its class tells an agent what its actions do."""


class _Sense(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Has a random stream of its own, so that no other wrapper or level changes what it draws."""

    def __init__(self, env: gymnasium.Env[Any, Any], **settings: Any) -> None:
        RecordConstructorArgs.__init__(self, **settings)
        gymnasium.Wrapper.__init__(self, env)
        assert isinstance(env.unwrapped, Navigation)
        self.task, self.stream = env.unwrapped, random.Random()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if seed is not None:
            self.stream.seed(f"{type(self).__name__} {seed}")
        return self.env.reset(seed=seed, options=options)


class Slip(_Sense):
    """Each action fails with probability `slip`, and the agent observes the same place again.

    Only `info["slipped"]` tells of it, which no agent sees. It wraps `Navigation` directly.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], slip: float) -> None:
        super().__init__(env, slip=slip)
        self.slip = slip

    def step(self, action: int) -> Transition:
        if self.stream.random() >= self.slip:
            return self.env.step(action)
        task = self.task
        task.check(action)
        return task.observation(), 0.0, False, False, {"place": task.place, "slipped": True}


class Misread(_Sense):
    """With probability `noise`, an observation shows another of the world's symbols."""

    def __init__(self, env: gymnasium.Env[Any, Any], noise: float) -> None:
        super().__init__(env, noise=noise)
        self.noise = noise

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = super().reset(seed=seed, options=options)
        self._misread(observation, self.stream.random())
        return observation, info

    def step(self, action: int) -> Transition:
        transition = self.env.step(action)
        self._misread(transition[0], self.stream.random())
        return transition

    def _misread(self, observation: dict[str, Any], draw: float) -> None:
        # One draw for each observation, so a higher level keeps the misreads of a lower one.
        if draw < self.noise:
            alphabet = self.task.world.alphabet
            other = alphabet[int(draw / self.noise * (len(alphabet) - 1))]
            observation["symbol"] = alphabet[-1] if other == observation["symbol"] else other


class Egocentric(_Sense):
    """Actions and exits are relative to a hidden heading, which starts at random.

    The actions are to turn left, not at all, right or about, and then to step. The turn is made
    even if the step fails.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.action_space, self.heading = Turns(4), 0

    def action_for(self, action: int) -> int:
        """Return the action that moves in the compass direction `action`."""
        return (action - self.heading + AHEAD) % 4

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = super().reset(seed=seed, options=options)
        self.heading = int(4 * self.stream.random())
        observation["exits"] = observation["exits"][FACING[self.heading]]
        return observation, info

    def step(self, action: int) -> Transition:
        self.task.check(action)
        self.heading = (self.heading + int(action) - AHEAD) % 4
        transition = self.env.step(self.heading)
        transition[0]["exits"] = transition[0]["exits"][FACING[self.heading]]
        return transition


class Pixels(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """The observation is a picture of the place from above, with north at the top."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.observation_space = spaces.Box(0, 255, pixels.SHAPE, np.uint8)

    def observation(self, observation: dict[str, Any]) -> Any:
        return pixels.draw(observation["symbol"], observation["exits"].tobytes()).copy()
