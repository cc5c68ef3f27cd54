"""An agent as the runner holds it: built, forked and held to the interface."""

import copy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from tolman_agents.base import Agent, Context, ContractError, Episode, Step, reseed
from tolman_envs.env import Task
from tolman_experiments.phases import AgentConstructor
from tolman_experiments.seeds import seed_global_generators
from tolman_experiments.subject import Oracle

ForkMethod = Literal["copy", "replay"]


@dataclass(frozen=True)
class AgentFactory:
    """How to make an agent, and how to copy it for a probe."""

    constructor: AgentConstructor
    fork: ForkMethod = "copy"
    pretrained: bool = False


class AgentHandle:
    """One live agent. `steps` counts the transitions that have reached it.

    With `fork="replay"` the handle keeps every call, to repeat them on a new agent. A pre-trained
    agent comes from `elsewhere`, so its first episode is in a new world, whatever the test says.
    """

    def __init__(
        self, factory: AgentFactory, task: Task, seed: int, agent: Agent | None = None
    ) -> None:
        self.factory, self.task, self.seed = factory, task, seed
        self.agent = self._build() if agent is None else agent
        self.steps, self.elsewhere = 0, factory.pretrained
        self.released = False
        self.history: list[Callable[[Agent], object]] = []

    def reseed(self, seed: int) -> None:
        self._call(lambda agent: seed_global_generators(seed))

    def learn(self, episodes: Sequence[Episode]) -> None:
        if self.elsewhere and episodes:
            episodes, self.elsewhere = [replace(episodes[0], new_world=True), *episodes[1:]], False
        self.steps += sum(map(len, episodes))
        self._call(lambda agent: agent.learn(list(episodes)))

    def begin(self, observation: Any, context: Context) -> None:
        if self.elsewhere:
            context, self.elsewhere = replace(context, new_world=True), False
        self._call(lambda agent: agent.begin(observation, context))

    def observe(self, step: Step) -> None:
        self.steps += 1
        self._call(lambda agent: agent.observe(step))

    def act(self, observation: Any, task: Task) -> Any:
        if type(self.agent) is Oracle:
            return task.best_action()
        return checked_action(self._call(lambda agent: agent.act(observation)), task.action_space)

    def fork(self, seed: int) -> "AgentHandle":
        clone = self._copy(seed) if self.factory.fork == "copy" else self._rebuild(seed)
        seed_global_generators(seed)
        factory = AgentFactory(self.factory.constructor, pretrained=self.elsewhere)
        return AgentHandle(factory, self.task, seed, clone)

    def release(self) -> Agent:
        """Return the agent, which the handle then no longer closes."""
        self.released = True
        return self.agent

    def close(self) -> None:
        if not self.released:
            self.agent.close()

    def _call(self, call: Callable[[Agent], Any]) -> Any:
        if self.factory.fork == "replay":
            self.history.append(call)
        return call(self.agent)

    def _build(self) -> Agent:
        had_torch = "torch" in sys.modules
        spaces = copy.deepcopy((self.task.observation_space, self.task.action_space))
        for space in spaces:
            space.seed(self.seed)
        seed_global_generators(self.seed)
        agent = self.factory.constructor(*spaces, self.seed)
        if "torch" in sys.modules and not had_torch:
            agent.close()  # It loaded torch itself, so its weights came from an unseeded generator.
            return self._build()
        if not hasattr(agent, "rng") or not hasattr(agent, "action_space"):
            raise ContractError(
                "__init__() must call super().__init__(observation_space, action_space, seed)"
            )
        return agent

    def _copy(self, seed: int) -> Agent:
        seed_global_generators(seed)
        try:
            clone = self.agent.fork(seed)
        except Exception as error:
            if type(self.agent).fork is not Agent.fork:
                raise
            raise ContractError(
                f"it cannot be copied for a probe ({error}). Write a fork() method, or set "
                "`fork: replay` in its config to have it rebuilt and fed its history again"
            ) from None
        if clone is self.agent or not isinstance(clone, Agent):
            raise ContractError("fork() must return a new agent, so that no probe teaches another")
        return clone

    def _rebuild(self, seed: int) -> Agent:
        clone = self._build()
        for call in self.history:
            call(clone)
        reseed(clone, seed)
        return clone


def checked_action(action: Any, space: Space[Any], source: str = "act() returned") -> Any:
    """The action as a task takes it. Raises if it has diverged, or is not in the space."""
    if hasattr(action, "detach"):  # A torch tensor.
        action = np.array(action.tolist(), space.dtype if isinstance(space, Box) else None)
    if not space.contains(action):
        if _has_diverged(action):
            raise FloatingPointError(f"{source} {action!r}")
        raise ContractError(f"{source} {action!r}, which is not in {space}")
    if isinstance(space, Discrete):
        return int(action)
    return action if space.shape is None else np.array(action)


def _has_diverged(action: Any) -> bool:
    """Whether an action holds a NaN or an infinity, in whatever kind of number or container."""
    if isinstance(action, dict | list | tuple):
        return any(map(_has_diverged, action.values() if isinstance(action, dict) else action))
    values = np.asarray(action.tolist() if hasattr(action, "tolist") else action)
    return values.dtype.kind == "f" and not np.isfinite(values).all()
