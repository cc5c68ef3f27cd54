"""The worlds that `Agent.pretrain` is given, and the budget that they draw on."""

import copy
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import gymnasium

from tolman_agents.base import ContractError, Episode, Step
from tolman_envs.env import Info
from tolman_experiments.episodes import shortened
from tolman_experiments.phases import Arm, Probe, Recording, Test, recordings_of
from tolman_experiments.runner.handle import checked_action
from tolman_experiments.seeds import Seeds


@dataclass
class Budget:
    """What one stretch of pre-training allows, and what the agent has had of it.

    `reserved` steps are set aside for tasks that were promised, so that none has to be withdrawn.
    """

    allowed: int
    steps: int = 0
    reserved: int = 0
    worlds: int = 0
    solver_actions: int = 0
    fingerprints: set[str] = field(default_factory=set)

    @property
    def free(self) -> int:
        return self.allowed - self.steps - self.reserved


def main_script(test: Test, family: Any, seeds: Seeds) -> tuple[list[Recording], list[Probe]]:
    """The recordings and the probes of a cell's main condition."""

    def probes(name: str, arm: Arm) -> list[Probe]:
        return [p for p in arm.phases if isinstance(p, Probe) and (p.condition or name) == "main"]

    name, arm = next(item for item in test.arms(family, seeds).items() if probes(*item))
    return recordings_of(arm), probes(name, arm)


class Worlds(Iterator["World"]):
    """New worlds while the budget lasts. Tasks that end early return steps, and it then goes on."""

    def __init__(self, test: Test, family: Any, seeds: Seeds, budget: Budget) -> None:
        self._test, self._family, self._seeds, self._budget = test, family, seeds, budget

    def __next__(self) -> "World":
        if not self._budget.free:
            raise StopIteration
        self._budget.worlds += 1
        seeds = replace(self._seeds, world=self._budget.worlds)
        world = World(*main_script(self._test, self._family, seeds), seeds, self._budget)
        if not world.episodes and not world.tasks:
            raise StopIteration
        return world


class World:
    """The runner's `DevelopmentWorld`. Its recordings are charged as it is made."""

    def __init__(
        self, recordings: Sequence[Recording], probes: Sequence[Probe], seeds: Seeds, budget: Budget
    ) -> None:
        episodes: list[Episode] = []
        for recording in recordings:
            if budget.free:
                episodes.append(shortened(recording.episode, budget.free))
                budget.steps += len(episodes[-1])
                budget.fingerprints.add(recording.fingerprint)
        if episodes and not episodes[0].new_world:
            episodes[0] = replace(episodes[0], new_world=True)
        self.episodes = tuple(episodes)
        self.env = ProbeEnv(probes, seeds, budget, new_world=not episodes)

    @property
    def tasks(self) -> int:
        return self.env._tasks

    def best_action(self) -> Any:
        action = self.env._running().task.best_action()
        self.env._budget.solver_actions += 1
        return action


class ProbeEnv(gymnasium.Env[Any, Any]):
    """A world's probes, an episode each. Its `info` holds nothing of the task's own."""

    def __init__(
        self, probes: Sequence[Probe], seeds: Seeds, budget: Budget, *, new_world: bool
    ) -> None:
        self.observation_space = copy.deepcopy(probes[0].task.observation_space)
        self.action_space = copy.deepcopy(probes[0].task.action_space)
        self.action_space.seed(seeds.integer("actions"))
        self._offered, self._budget, self._new_world = probes, budget, new_world
        self._resets, self._is_first = seeds.rng("resets"), budget.worlds == 1
        self._waiting: deque[Probe] = deque()
        self._probe, self._left = probes[0], 0

    @cached_property
    def _tasks(self) -> int:
        """Reserve the most that each probe can take. The last that fits may get a lower limit."""
        for probe in self._offered:
            if (limit := min(probe.limit, self._budget.free - len(probe.lead_in))) < 1:
                break
            self._waiting.append(replace(probe, limit=limit))
            self._budget.reserved += len(probe.lead_in) + limit
        if not self._waiting and self._is_first and self._budget.worlds > 1:
            raise ContractError(
                "pretrain() spent its whole stretch on recordings before it asked for a task. Read "
                "world.tasks as you take each world, which sets steps aside for them"
            )
        return len(self._waiting)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if not self._tasks or not self._waiting:
            raise ContractError(
                f"pretrain() reset a world more often than its {self._tasks} tasks. Loop over "
                "range(world.tasks), which is lower where the budget ends"
            )
        self._release()
        probe = self._probe = self._waiting.popleft()
        self._left = len(probe.lead_in) + probe.limit
        self._seen, _ = probe.task.reset(seed=int(self._resets.integers(2**31)))
        self._budget.fingerprints.add(probe.task.fingerprint)
        lead_in = [self._take(action) for action in probe.lead_in]
        if not self._left:
            raise ValueError("the test's lead-in ended the episode before the agent had control")
        new_world, self._new_world = self._new_world or probe.new_world, False
        return self._seen, {"lead_in": lead_in, "limit": probe.limit, "new_world": new_world}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        space = self._running().task.action_space
        step = self._take(checked_action(action, space, "pretrain() gave world.env.step()"))
        return step.next_observation, step.reward, step.terminated, step.truncated, {"step": step}

    def _take(self, action: Any) -> Step:
        after, reward, terminated, truncated, _ = self._probe.task.step(action)
        self._left -= 1
        self._budget.reserved -= 1
        self._budget.steps += 1
        cut_off = not terminated and (truncated or not self._left)
        before, self._seen = self._seen, after
        if terminated or cut_off:
            self._release()
        return Step(before, action, float(reward), after, terminated, cut_off)

    def _release(self) -> None:
        """End the episode, and give back the steps that it did not take."""
        self._budget.reserved -= self._left
        self._left = 0

    def _running(self) -> Probe:
        if not self._left:
            raise ContractError(
                "pretrain() called step() or best_action() outside an episode. Call "
                "world.env.reset() first, and again after an episode has ended"
            )
        return self._probe
