"""Turns the runner's calls inside out, so that a training loop seems to step an environment.

The loop runs in a greenlet. `env.step` suspends it until the runner has asked for the action and
brought the result, so only the runner steps a task or counts a budget. Unlike a thread, a greenlet
gets Ctrl-C and the cell's timeout where it stands, and never runs unless it is resumed.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from greenlet import getcurrent, greenlet
from gymnasium.envs.registration import EnvSpec

from tolman_agents.base import ContractError, Step


class Loop:
    """A suspended training loop. `reset` and `step` are called by it, and the rest for the runner.

    Attributes:
        left: The steps of practice to come, which may be its own or guided.
        action: What it has passed to the `step` in which it waits.
        ended: Whether it has returned, raised or been stopped. A copy has always ended.
    """

    def __init__(self, ended: bool = False) -> None:
        self.ended, self.left = ended, 0
        self.greenlet: greenlet | None = None
        self.observation: Any = None  # What `reset` returns. None until it is the loop's turn.
        self.action: Any = None
        self.result: Step | None = None  # Of its action, until it is known whether it acts again.
        self.needs_reset = True

    def __reduce__(self) -> tuple[Any, ...]:
        return Loop, (True,)

    def advance(self, observation: Any, train: Callable[[int], object]) -> None:
        """Run the loop until it has an `action` for this observation. The first call starts it."""
        if self.greenlet is None:
            self.greenlet = greenlet(partial(train, self.left))
        self.observation = observation
        self._resume()

    def observe(self, step: Step, *, guided: bool) -> None:
        """Take a step of practice. The loop sees no guided step, but a truncation before it."""
        self.left -= 1
        if not guided:
            self.result = step
        elif self.result:
            self.result = replace(self.result, truncated=True)
        if not self.left and self.greenlet:
            # A vectorised environment resets before it hands over an episode's last transition.
            # No episode will come, so it gets the last observation again.
            self.observation = step.next_observation
            self._resume()
            self.stop()
        elif self.result and (self.result.terminated or self.result.truncated):
            self.observation = None
            self._resume()

    def stop(self) -> None:
        """Raise `GreenletExit` where the loop waits. If it catches that, it is never resumed."""
        waiting, self.ended = not self.ended, True
        if waiting and self.greenlet:
            self.greenlet.throw()

    def reset(self) -> Any:
        self._check_caller("reset")
        if self.ended or self.observation is None:
            self._suspend()
        self.needs_reset = False
        return copy.deepcopy(self.observation)

    def step(self, action: Any) -> Step:
        self._check_caller("step")
        if self.needs_reset and self.left and not self.ended:
            raise gymnasium.error.ResetNeeded(
                "call env.reset() first, and again whenever an episode is terminated or truncated"
            )
        self.action = action
        self._suspend()
        step, self.result = self.result, None
        assert step is not None
        self.needs_reset = step.terminated or step.truncated
        return step

    def _resume(self) -> None:
        assert self.greenlet is not None
        try:
            self.greenlet.switch()
        finally:
            self.ended = self.greenlet.dead

    def _suspend(self) -> None:
        runner = getcurrent().parent
        assert runner is not None
        runner.switch()

    def _check_caller(self, method: str) -> None:
        if getcurrent() is not self.greenlet:
            raise ContractError(
                f"env.{method}() works only within train(), in its thread, and on self.env itself "
                "or a wrapper of it. The environment cannot be copied or run in parallel"
            )


class LoopEnv(gymnasium.Env[Any, Any]):
    """The practice of one arm, as an environment. Its `info` is always empty.

    The test chooses where episodes start. So `reset` ignores its options, its seed reaches only
    `np_random`, and in mid-episode it returns the present observation and moves nothing.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        loop: Loop,
    ) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self._loop = loop
        unconnected = partial(LoopEnv, observation_space, action_space, Loop(ended=True))
        self.spec = EnvSpec("TolmanPractice-v0", unconnected, nondeterministic=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._loop.reset(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._loop.step(action)
        return step.next_observation, step.reward, bool(step.terminated), bool(step.truncated), {}
