"""Explores for the built-in solvers and impostors, which learn only from whole episodes."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from gymnasium import Space

from tolman_agents.actions import action_count, open_actions
from tolman_agents.base import Agent, Context, Step
from tolman_agents.tabular.observations import as_key
from tolman_envs.grid import moved
from tolman_envs.senses.wrappers import Turns
from tolman_experiments.episodes import Transition, to_recording
from tolman_experiments.exploration import SHAPING, OwnExploration
from tolman_experiments.phases import Arm, Phase, Practice, Recording, Replay
from tolman_experiments.runner.cell import practise
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.records import ArmRecord
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class Scouted(OwnExploration):
    """The test under `exploration=own`, with the episodes that a `Scout` had there as recordings.

    An agent that takes it is the same as one that lets the scout act and learns from the result,
    but each cell is walked once for all agents. Shaping is left out: it repeats the guided runs.
    """

    version = 1

    def arms(self, family: Any, seeds: Seeds) -> dict[str, Arm]:
        return {
            name: arm if arm.reference else Arm(list(_walked(arm, seeds)))
            for name, arm in super().arms(family, seeds).items()
        }


class Scout(Agent):
    """Takes an exit that it has not tried here, or else walks at random and seldom turns back.

    It tells places by path integration within an episode, or off a grid by how they look. A step
    of its own that changes nothing in a world with hidden exits is taken for a wall, and not kept.
    """

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.actions = action_count(action_space)
        self.on_grid = self.actions == 4 and not isinstance(action_space, Turns)
        self.tried: set[tuple[Hashable, int]] = set()
        self.episodes: list[tuple[Any, bool, list[Step]]] = []

    def begin(self, observation: Any, context: Context) -> None:
        self.here: Any = (0, 0) if self.on_grid else as_key(observation)
        self.tried = set() if self.on_grid else self.tried
        self.walls: set[tuple[Hashable, int]] = set()
        self.back: int | None = None
        self.chose, self.exits_hidden = False, self.on_grid
        self.episodes.append((observation, context.new_world, []))

    def act(self, observation: Any) -> int:
        self.chose = True
        exits = open_actions(observation, self.actions).tolist()
        self.exits_hidden &= len(exits) == self.actions
        onward = [a for a in exits if a != self.back and (self.here, a) not in self.walls]
        untried = [a for a in exits if (self.here, a) not in self.tried]
        ways = [a for a in untried if a != self.back] or untried or onward or exits
        return int(ways[int(self.rng.random() * len(ways))])

    def observe(self, step: Step) -> None:
        chose, self.chose = self.chose, False
        self.tried.add((self.here, step.action))
        if (
            chose
            and self.exits_hidden
            and as_key(step.observation) == as_key(step.next_observation)
        ):
            self.walls.add((self.here, step.action))
            return
        self.episodes[-1][2].append(step)
        if self.on_grid:
            self.here, self.back = moved(self.here, step.action), (step.action + 2) % 4
        else:
            self.here = as_key(step.next_observation)


def _walked(arm: Arm, seeds: Seeds) -> Iterator[Phase]:
    """The arm's phases, with one `Replay` for each series of live phases that replaced one."""
    for live, phases in groupby(arm.phases, lambda p: isinstance(p, Practice) and not p.scorer):
        if live:
            wanted = [p for p in phases if isinstance(p, Practice) and p.name != SHAPING]
            yield Replay(_Walks(wanted, seeds))
        else:
            yield from phases


class _Walks(Sequence[Recording]):
    """Walked when they are first read, since validation asks for few of a cell's arms."""

    def __init__(self, phases: list[Practice], seeds: Seeds) -> None:
        self.phases, self.seeds = phases, seeds

    @cached_property
    def recordings(self) -> list[Recording]:
        return [r for n, phase in enumerate(self.phases) for r in _episodes(phase, self.seeds, n)]

    def __getitem__(self, index: Any) -> Any:
        return self.recordings[index]

    def __len__(self) -> int:
        return len(self.recordings)


def _episodes(phase: Practice, seeds: Seeds, number: int) -> Iterator[Recording]:
    task = phase.tasks[0]
    scout = Scout(task.observation_space, task.action_space, seeds.integer(f"scout {number}"))
    handle = AgentHandle(AgentFactory(Scout), task, 0, scout)
    practise(replace(phase, summary=None), handle, seeds.rng(f"resets {number}"), ArmRecord())
    for first, new_world, steps in scout.episodes:
        moves = [
            Transition(s.action, 1.0, s.next_observation, s.reward, s.terminated, s.truncated)
            for s in steps
        ]
        if moves:
            yield to_recording(task, first, moves, new_world=new_world)
