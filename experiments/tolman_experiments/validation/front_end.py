"""Turns any view back into symbols and compass directions, so that impostors work unchanged."""

from functools import lru_cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from tolman_envs.env import Info
from tolman_envs.senses import pixels
from tolman_envs.senses.wrappers import AHEAD, FACING, Transition, Turns


class FrontEnd(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Reads pictures, and keeps track of turns, from nothing but what an agent sees and does.

    In the egocentric view, north is wherever the agent faced as the episode began.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.turning, self.heading = isinstance(env.action_space, Turns), AHEAD
        self.action_space = spaces.Discrete(4)
        if isinstance(env.observation_space, spaces.Box):
            self.observation_space = spaces.Dict(
                symbol=spaces.Discrete(pixels.PATTERNS), exits=spaces.MultiBinary(4)
            )

    def action_for(self, action: int) -> int:
        """Return the direction that the view's `action` would take."""
        return (action + self.heading - AHEAD) % 4

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        seen, info = self.env.reset(seed=seed, options=options)
        self.heading = AHEAD
        return self._read(seen), info

    def step(self, action: int) -> Transition:
        seen, reward, terminated, truncated, info = self.env.step(
            (action - self.heading + AHEAD) % 4
        )
        self.heading = action if self.turning else AHEAD
        return self._read(seen), reward, terminated, truncated, info

    def _read(self, seen: Any) -> dict[str, Any]:
        if self.turning:
            return {**seen, "exits": seen["exits"][FACING[(2 * AHEAD - self.heading) % 4]]}
        symbol, exits = _decoded(seen.tobytes())
        return {"symbol": symbol, "exits": exits.copy()}


@lru_cache(maxsize=2**12)
def _decoded(picture: bytes) -> tuple[int, Any]:
    symbol, exits = pixels.read(np.frombuffer(picture, np.uint8).reshape(pixels.SHAPE))
    return int(symbol), exits
