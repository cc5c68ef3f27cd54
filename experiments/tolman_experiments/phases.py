"""A test is data: named arms, each a fresh agent and a script of phases."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Self

from gymnasium import Space

from tolman_agents.base import Agent, Episode
from tolman_envs.env import Task
from tolman_experiments.seeds import Seeds

Measures = dict[str, float]
Labels = Mapping[str, str | float]
AgentConstructor = Callable[[Space[Any], Space[Any], int], Agent]


@dataclass(frozen=True)
class Attempt:
    """What an agent did with control. `infos` starts at the handover, so it has one entry more."""

    task: Any
    actions: list[Any]
    rewards: list[float]
    infos: list[dict[str, Any]]

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        """Take the action, and note it with what came of it."""
        observation, reward, terminated, truncated, info = self.task.step(action)
        self.actions.append(action)
        self.rewards.append(float(reward))
        self.infos.append(info)
        return observation, float(reward), terminated, truncated

    @property
    def places(self) -> list[int]:
        return [info["place"] for info in self.infos if "place" in info]


Scorer = Callable[[Attempt], float]


def reward(attempt: Attempt) -> float:
    """The plainest scorer."""
    return sum(attempt.rewards)


@dataclass(frozen=True)
class Recording:
    """An episode, and the fingerprint of the world in which it was recorded."""

    episode: Episode
    fingerprint: str


@dataclass(frozen=True)
class Replay:
    """Hand over recorded episodes."""

    recordings: Sequence[Recording]


@dataclass(frozen=True)
class Practice:
    """Let the agent act for exactly `steps` steps, taking the tasks in turn, an episode each.

    An episode is cut off after `limit` steps. Each one that the budget did not cut short gives a
    point on the curve called `name`. `new_world` is what the first episode is told; a later one is
    in a new world if its task's fingerprint differs from the last.
    """

    name: str
    tasks: Sequence[Task]
    steps: int
    limit: int
    scorer: Scorer
    new_world: bool = False


@dataclass(frozen=True)
class Probe:
    """Fork the agent, walk it through the actions of the lead-in, give it `limit` steps, score it.

    The agent is told `limit`, so that must not depend on the answer. The measures count towards
    the arm's own condition and the cell's own variant, unless others are named here.
    """

    task: Task
    lead_in: Sequence[Any]
    limit: int
    scorers: Mapping[str, Scorer]
    labels: Labels = field(default_factory=dict)
    condition: str | None = None
    variant: str | None = None
    new_world: bool = False


Phase = Replay | Practice | Probe


@dataclass(frozen=True)
class Arm:
    """A script for a fresh agent: the cell's own, or a `reference` that the test brings."""

    phases: Sequence[Phase]
    reference: AgentConstructor | None = None


@dataclass(frozen=True)
class ProbeResult:
    """One probe's measures, with the places that the agent passed through."""

    condition: str
    variant: str | None
    labels: Labels
    measures: Measures
    steps: int
    path: list[int]


class Test(ABC):
    """A protocol. Its settings are the keyword arguments of its constructor."""

    __test__ = False  # For pytest, in the suites of those who import it.

    @property
    def conditions(self) -> tuple[str, ...]:
        """All that the arms and their probes report."""
        return ("main",)

    @abstractmethod
    def arms(self, family: Any, seeds: Seeds) -> dict[str, Arm]:
        """Script one cell. The result may depend on nothing but the settings and the arguments."""

    def objection(self, family: Any) -> str | None:
        """Why this test makes no sense on the family, if so."""
        return None

    def miniature(self) -> Self:
        """What planning and `tolman check` script a cell of. A slow test gives a smaller one."""
        return self

    def measures(self, probes: Iterable[ProbeResult]) -> Measures:
        """Reduce the probes of one condition to the cell's figures; by default their means."""
        values = defaultdict(list)
        for probe in probes:
            for name, value in probe.measures.items():
                values[name].append(value)
        return {name: fmean(column) for name, column in values.items()}

    def across(self, conditions: Mapping[str, Measures]) -> Measures:
        """Further measures for `main` that are read from several of the cell's conditions."""
        return {}
