"""A test is data: named arms, each a fresh agent and a script of phases."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Any, Self

from gymnasium import Space

from tolman_agents.base import Agent, Episode
from tolman_envs.env import Navigation, Task
from tolman_experiments.animals import Species
from tolman_experiments.seeds import Seeds

Measures = dict[str, float]
Labels = Mapping[str, str | float]
AgentConstructor = Callable[[Space[Any], Space[Any], int], Agent]

_COLUMNS = ("experiment", "env", "variant", "agent", "seed", "world", "condition", "steps")
PROBE_COLUMNS = (*_COLUMNS, "probe", "path")
RESULT_COLUMNS = (
    *_COLUMNS,
    "cpu_seconds",
    "updates",
    "cell",
    "arm_name",
    "protocol",
    "departures",
    "independent_probes",
    "pretraining",
)


def check_names(names: Sequence[str], columns: Sequence[str]) -> None:
    """Raise `ValueError` if one value would replace another in a table that has these columns."""
    for name in names:
        if name in columns or names.count(name) > 1:
            raise ValueError(
                f"the name '{name}' is already a column of the study's tables. Give each scorer, "
                f"measure, label and fact a name of its own, other than {', '.join(columns)}"
            )


@dataclass(frozen=True)
class Attempt:
    """What an agent did in one episode, after any lead-in. A scorer reads this.

    Attributes:
        task: The environment, as the episode left it.
        actions: The agent's own actions.
        rewards: The reward for each.
        infos: The task's `info` when the agent got control, and after each action.
    """

    task: Any
    actions: list[Any]
    rewards: list[float]
    infos: list[dict[str, Any]]

    def step(self, action: Any) -> tuple[Any, float, bool, bool]:
        """Step the task, and return its observation, reward, `terminated` and `truncated`."""
        observation, reward, terminated, truncated, info = self.task.step(action)
        self.actions.append(action)
        self.rewards.append(float(reward))
        self.infos.append(info)
        return observation, float(reward), terminated, truncated

    @property
    def moves(self) -> int:
        """The number of the agent's actions, without those that slipped."""
        return len(self.actions) - sum(info.get("slipped", False) for info in self.infos[1:])

    @property
    def bumps(self) -> int | None:
        """The number of moves into a wall, in `Navigation` or a task with `info["bumped"]`."""
        if isinstance(self.task.unwrapped, Navigation) and self.places:
            return self.moves - sum(here != there for here, there in pairwise(self.places))
        bumped = [bool(info["bumped"]) for info in self.infos[1:] if "bumped" in info]
        return sum(bumped) if bumped else None

    @property
    def places(self) -> list[int]:
        """The agent's path, if the task reports `info["place"]`."""
        return [info["place"] for info in self.infos if "place" in info]


Scorer = Callable[[Attempt], float]
Diagnosis = Callable[[Attempt], str]


def reward(attempt: Attempt) -> float:
    """The episode's undiscounted return."""
    return sum(attempt.rewards)


@dataclass(frozen=True)
class Recording:
    """A recorded episode.

    Attributes:
        episode: What the agent is given.
        fingerprint: That of the world in which it was recorded. Only the audit reads it.
        task: One in which its actions can be taken again: through a family's senses, or by the
            agent itself under `exploration=own`.
        places: Those that it passed through, if the task is navigation.
    """

    episode: Episode
    fingerprint: str
    task: Task | None = None
    places: Sequence[int] = ()


@dataclass(frozen=True)
class Replay:
    """A phase of offline learning.

    Attributes:
        recordings: Their episodes are passed to `Agent.learn`, in one call.
    """

    recordings: Sequence[Recording]


@dataclass(frozen=True)
class Practice:
    """A phase of online learning, in which the agent acts for an exact number of steps.

    Attributes:
        name: That of its learning curve. Each episode that the budget did not cut short is a point.
        tasks: Taken in turn, an episode each.
        steps: The budget of the whole phase.
        limit: The steps after which an episode is truncated.
        scorer: Scores an episode for the curve. With None there is no curve.
        new_world: What the first episode is told. A later one is in a new world if its task's
            fingerprint differs from the last.
        summary: Gives measures of all its episodes, which join those of the arm's probes.

    Raises:
        ValueError: The budget could never be used up.
    """

    name: str
    tasks: Sequence[Task]
    steps: int
    limit: int
    scorer: Scorer | None
    new_world: bool = False
    summary: Callable[[Sequence[Attempt]], Measures] | None = None

    def __post_init__(self) -> None:
        if self.steps < 0 or self.steps % 1 or (self.steps and (self.limit < 1 or not self.tasks)):
            raise ValueError(
                f"the practice '{self.name}' has steps={self.steps}, limit={self.limit} and "
                f"{len(self.tasks)} tasks, but needs whole steps, a limit of 1 or more, and a task"
            )


@dataclass(frozen=True)
class Probe:
    """One evaluation episode, on a fork of the agent that is thrown away afterwards.

    Attributes:
        task: The environment.
        lead_in: Actions that are taken for the agent, and that it observes, before it gets control.
        limit: The steps that it may then take. It is told this, so it must not hint at the answer.
        scorers: A function of the `Attempt` for each measure. `score` is the headline.
        labels: Further columns for this probe in `probes.csv`.
        condition: The condition that the measures count towards; by default the arm's name.
        variant: Likewise; by default the cell's own.
        new_world: What the agent is told as the episode starts.
        diagnose: Says in a few words what went wrong in the `Attempt`, or gives "" if nothing did.
            By default a navigation task gets the names of `failures.lost`, and any other none.
        title: Stands above its maze in the report.
        routes: Lists of places to mark on that maze, each with a name that others may share.

    Raises:
        ValueError: A scorer or a label has the name of another column.
    """

    task: Task
    lead_in: Sequence[Any]
    limit: int
    scorers: Mapping[str, Scorer]
    labels: Labels = field(default_factory=dict)
    condition: str | None = None
    variant: str | None = None
    new_world: bool = False
    diagnose: Diagnosis | None = None
    title: str = ""
    routes: Sequence[tuple[str, Sequence[int]]] = ()

    def __post_init__(self) -> None:
        check_names([*self.scorers, *self.labels], PROBE_COLUMNS)
        check_names([*self.scorers], RESULT_COLUMNS)


@dataclass(frozen=True)
class Trial(Probe):
    """A probe that the agent itself takes, and learns from, as an animal does.

    It is told that the episode is practice. Agents then differ in the steps that they have had.
    """


Phase = Replay | Practice | Probe


@dataclass(frozen=True)
class Arm:
    """What one fresh agent goes through, such as the main condition or a control.

    Attributes:
        phases: Run in order.
        reference: Builds the agent from the two spaces and a seed, if the test brings its own.
    """

    phases: Sequence[Phase]
    reference: AgentConstructor | None = None


def recordings_of(arm: Arm) -> list[Recording]:
    """Return those of all its `Replay` phases, in order."""
    return [r for phase in arm.phases if isinstance(phase, Replay) for r in phase.recordings]


@dataclass(frozen=True)
class ProbeResult:
    """One probe's measures, with the places that the agent passed through.

    Attributes:
        actions: The agent's own, from which the probe can be played again. None in tuning, in
            cells that an earlier release stored, and where an action is no number or array.
        seen: A hash of the rewards and observations that followed, to check such a playback by.
        failure: The name of what went wrong, "" if nothing did, or None if it has no names.
        bumps: Its moves into a wall, if the task has walls.
    """

    condition: str
    variant: str | None
    labels: Labels
    measures: Measures
    steps: int
    path: list[int]
    actions: list[Any] | None = None
    seen: str | None = None
    failure: str | None = None
    bumps: int | None = None


class Test(ABC):
    """A protocol. Subclass this and write `arms`. Settings are the constructor's arguments."""

    __test__ = False  # For pytest, in the suites of those who import it.

    @property
    def conditions(self) -> tuple[str, ...]:
        """The name of every condition that the arms and their probes report."""
        return ("main",)

    @abstractmethod
    def arms(self, family: Any, seeds: Seeds) -> dict[str, Arm]:
        """Script one cell, from nothing but the settings and the arguments.

        Args:
            family: The generator of worlds. Take only worlds of `seeds.split` from it.
            seeds: The source of all randomness.

        Returns:
            Each arm by its name. `main` is the one that is tuned on and judged.

        Raises:
            ValueError: No such cell can be built. The study is then refused, with this message.
        """

    def objection(self, family: Any) -> str | None:
        """Return why this test does not support the family, or None if it does."""
        return None

    def for_own_exploration(self) -> Self:
        """Return the test whose recordings `exploration=own` replaces. By default, this one.

        Shaping shows the places beside a rewarded run. Override this if that gives an answer away.
        """
        return self

    def most_places(self, family: Any) -> int:
        """Return a bound on a world's places, if the test builds far larger ones than its family.

        The setting `aliasing` sizes its alphabet by it, so that all cells have the same spaces.
        """
        return 0

    def miniature(self) -> Self:
        """Return a version that is quick to script, for planning and for `tolman check`."""
        return self

    def measures(self, probes: Iterable[ProbeResult]) -> Measures:
        """Take the probes of one condition, and return its measures: by default their means."""
        values = defaultdict(list)
        for probe in probes:
            for name, value in probe.measures.items():
                values[name].append(value)
        return {name: fmean(column) for name, column in values.items()}

    def across(self, conditions: Mapping[str, Measures]) -> Measures:
        """Take each condition's measures, and return further ones for `main`."""
        return {}

    def animals(self, family: Any) -> Sequence[Species]:
        """Return what animals or people did in this test, to be shown beside the agents."""
        return ()
