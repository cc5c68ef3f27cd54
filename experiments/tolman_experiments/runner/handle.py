"""An agent as the runner holds it: built, forked and held to the interface."""

import copy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tolman_agents.base import Agent, Context, Episode, Step
from tolman_envs.env import Task
from tolman_experiments.phases import AgentConstructor
from tolman_experiments.seeds import seed_global_generators
from tolman_experiments.subject import Oracle

ForkMethod = Literal["copy", "replay"]


class ContractError(Exception):
    """An agent broke the interface. The message says all that there is to say."""


@dataclass(frozen=True)
class AgentFactory:
    """How to make an agent, and how to copy it for a probe."""

    constructor: AgentConstructor
    fork: ForkMethod = "copy"


class AgentHandle:
    """One live agent. With `fork="replay"` it keeps the agent's history, to feed to a new one."""

    def __init__(
        self, factory: AgentFactory, task: Task, seed: int, agent: Agent | None = None
    ) -> None:
        self.factory, self.task, self.seed = factory, task, seed
        self.agent = self._build() if agent is None else agent
        self.history: list[Callable[[Agent], object]] = []

    def reseed(self, seed: int) -> None:
        self._tell(lambda agent: seed_global_generators(seed))

    def learn(self, episodes: Sequence[Episode]) -> None:
        self._tell(lambda agent: agent.learn(list(episodes)))

    def begin(self, observation: Any, context: Context) -> None:
        self._tell(lambda agent: agent.begin(observation, context))

    def observe(self, step: Step) -> None:
        self._tell(lambda agent: agent.observe(step))

    def act(self, observation: Any, task: Task) -> Any:
        if type(self.agent) is Oracle:
            return task.best_action()
        action = self._tell(lambda agent: agent.act(observation))
        if isinstance(action, float | np.floating) and np.isnan(action):
            raise FloatingPointError("act() returned NaN")
        if hasattr(action, "detach"):  # A torch tensor.
            action = np.array(action.tolist())
        if not task.action_space.contains(action):
            raise ContractError(f"act() returned {action!r}, which is not in {task.action_space}")
        return int(action) if np.ndim(action) == 0 else np.array(action)

    def fork(self, seed: int) -> "AgentHandle":
        twin = self._copy(seed) if self.factory.fork == "copy" else self._rebuild(seed)
        seed_global_generators(seed)
        return AgentHandle(AgentFactory(self.factory.constructor), self.task, seed, twin)

    def close(self) -> None:
        self.agent.close()

    def _tell(self, call: Callable[[Agent], Any]) -> Any:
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
            twin = self.agent.fork(seed)
        except Exception as error:
            if type(self.agent).fork is not Agent.fork:
                raise
            raise ContractError(
                f"it cannot be copied for a probe ({error}). Write a fork() method, or set "
                "`fork: replay` in its config to have it rebuilt and fed its history again"
            ) from None
        if twin is self.agent or not isinstance(twin, Agent):
            raise ContractError("fork() must return a new agent, so that no probe teaches another")
        return twin

    def _rebuild(self, seed: int) -> Agent:
        twin = self._build()
        for call in self.history:
            call(twin)
        twin.rng = np.random.default_rng(seed)
        twin.action_space.seed(seed)
        return twin
