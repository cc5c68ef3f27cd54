"""Turns the runner's calls inside out, so that a training loop seems to step an environment.

The loop runs in a greenlet. `env.step` suspends it until the runner has asked for the action and
brought the result, so only the runner steps a task or counts a budget. Unlike a thread, a greenlet
gets Ctrl-C and the cell's timeout where it stands, and never runs unless it is resumed.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
from greenlet import getcurrent, greenlet
from gymnasium.envs.registration import EnvSpec

from tolman_agents.base import ContractError, Step


class Loop:
    """A suspended training loop. `reset` and `step` are called by it, and the rest for the runner.

    Attributes:
        budget: The steps of all its practice.
        taken: The steps whose results it has received.
        action: What it has passed to the `step` in which it waits.
        ended: Whether it has returned, raised or been stopped. A copy has always ended.
    """

    def __init__(self, ended: bool = False) -> None:
        self.ended = ended
        self.budget = self.taken = 0
        self.greenlet: greenlet | None = None
        self.observation: Any = None
        self.action: Any = None
        self.in_episode = False  # As the runner knows it.
        self.needs_reset = True  # As the loop knows it.

    def __reduce__(self) -> tuple[Any, ...]:
        return Loop, (True,)

    def begin(self, observation: Any, train: Callable[[int], object], budget: int) -> None:
        """Start an episode, and run the loop to its first action. The first call starts `train`."""
        if self.greenlet is None:
            self.budget, self.greenlet = budget, greenlet(partial(train, budget))
        self.observation, self.in_episode = observation, True
        self._resume()

    def observe(self, step: Step) -> None:
        """Return `step` from the loop's call, and run it until it needs the runner again."""
        self.taken += 1
        self.observation = step.next_observation
        self.needs_reset = step.terminated or step.truncated
        self.in_episode = not self.needs_reset
        self._resume(step)
        if self.taken == self.budget:
            self.stop()

    def stop(self) -> None:
        """Raise `GreenletExit` where the loop waits. If it catches that, it is never resumed."""
        waiting, self.ended = not self.ended, True
        if waiting and self.greenlet:
            self.greenlet.throw()

    def reset(self) -> Any:
        self._check_caller("reset")
        # A vectorised environment resets before it hands over an episode's last transition. After
        # the budget no episode will come, so it gets the last observation again.
        if self.ended or (not self.in_episode and self.taken < self.budget):
            self._suspend()
        self.needs_reset = False
        return copy.deepcopy(self.observation)

    def step(self, action: Any) -> Step:
        self._check_caller("step")
        if self.needs_reset and self.taken < self.budget and not self.ended:
            raise gymnasium.error.ResetNeeded(
                "call env.reset() first, and again whenever an episode is terminated or truncated"
            )
        self.action = action
        step: Step = self._suspend()
        return step

    def _resume(self, *step: Step) -> None:
        assert self.greenlet is not None
        try:
            self.greenlet.switch(*step)
        finally:
            self.ended = self.greenlet.dead

    def _suspend(self) -> Any:
        runner = getcurrent().parent
        assert runner is not None
        return runner.switch()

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
