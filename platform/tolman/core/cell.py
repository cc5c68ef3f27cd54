"""A cell: one agent with fixed settings on one (seed, world), and what came of running it."""

import hashlib
import json
import math
from collections.abc import Callable
from dataclasses import InitVar, asdict, dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal

from tolman_experiments.runner.handle import ForkMethod
from tolman_experiments.runner.records import CellRecord
from tolman_experiments.seeds import Seeds

if TYPE_CHECKING:
    from tolman.core.snapshot import Snapshot

RUNNER = "tolman_experiments.runner.cell.run_cell"
PRETRAINER = "tolman_experiments.runner.pretraining.run_stretch"
OWN_EXPLORATION = "tolman_experiments.exploration.OwnExploration"
SCOUTED = "tolman_experiments.validation.scout.Scouted"

STRETCHES = "pre-training of "
"""With an agent's name, the `Job.kind` of its stretches."""


@dataclass(frozen=True)
class Component:
    """A class with its settings.

    `source` identifies its code and the files in `depends_on`. `inputs` has the hash of each
    further file or folder that a setting names. A class that was passed to `tolman.run` is in
    `snapshot`, which is no field: `source` stands for it in keys and files.
    """

    target: str
    settings: dict[str, Any]
    depends_on: tuple[str, ...]
    source: str
    inputs: dict[str, str] = field(default_factory=dict)
    if TYPE_CHECKING:
        snapshot: Snapshot | None = None
    else:  # `replace` passes it on, and `asdict` leaves it out.
        snapshot: InitVar = None

    def __post_init__(self, snapshot: "Snapshot | None" = None) -> None:  # noqa: RUF033
        object.__setattr__(self, "snapshot", snapshot)

    @property
    def module(self) -> str:
        return self.target.rpartition(".")[0]

    def without_explorer(self) -> "Component":
        """The test as it is under `exploration=recorded`."""
        return Component(self.target, self.settings, self.depends_on, self.source, self.inputs)

    @property
    def wrappers(self) -> tuple[str, ...]:
        """The class that a family's setting `wrapper` names, if any. `source` covers its code."""
        entry = self.settings.get("wrapper")
        return (str(entry["_target_"]),) if isinstance(entry, dict) and "_target_" in entry else ()

    @property
    def modules(self) -> list[str]:
        if self.snapshot:
            return self.snapshot.modules
        return [target.rpartition(".")[0] for target in (self.target, *self.wrappers)]


@dataclass(frozen=True)
class Explored(Component):
    """A test under `exploration=own`. It is built inside the class `explorer`, of this source."""

    explorer: str = OWN_EXPLORATION
    explorer_source: str = ""


@dataclass(frozen=True)
class Pretraining:
    """The `steps` that an agent has before a cell, in stretches of `every`, by code of `source`."""

    steps: int
    every: int
    source: str

    @property
    def stretches(self) -> int:
        return -(-self.steps // self.every)


@dataclass(frozen=True)
class Cell:
    """All that decides a result, with no names, criteria or reporting.

    `incidental` has the agent's settings that decide no result. They are no part of the key.
    Nor is `checkpoint`, the pickled agent that `previous` gave, which is added as the cell is run.
    """

    test: Component
    family: Component
    agent: Component
    runner: str
    seeds: Seeds
    conditions: tuple[str, ...]
    curves: bool
    fork: ForkMethod
    isolate: bool
    cpus: float
    gpus: float
    incidental: dict[str, Any] = field(default_factory=dict, compare=False)
    pretraining: Pretraining | None = None
    checkpoint: bytes | None = field(default=None, compare=False, repr=False)

    @property
    def components(self) -> tuple[Component, ...]:
        return self.test, self.family, self.agent

    @property
    def agent_to_build(self) -> Component:
        """The agent with its incidental settings too."""
        return replace(self.agent, settings=self.incidental | self.agent.settings)

    @property
    def description(self) -> dict[str, Any]:
        left_out = {"incidental", "checkpoint", *(() if self.pretraining else ["pretraining"])}
        return {name: value for name, value in asdict(self).items() if name not in left_out}

    @property
    def previous(self) -> "Stretch | None":
        """The stretch of pre-training whose checkpoint it starts from."""
        return self._stretch(self.pretraining.steps) if self.pretraining else None

    def _stretch(self, end: int) -> "Stretch":
        """Nothing in it tells of later steps, the study's split, or who explores in its cells."""
        assert self.pretraining
        so_far = replace(self.pretraining, steps=end)
        return Stretch(
            test=self.test.without_explorer(),
            family=self.family,
            agent=self.agent,
            runner=self.runner,
            seeds=Seeds("dev", self.seeds.seed, so_far.stretches - 1),
            conditions=(),
            curves=False,
            fork="copy",
            isolate=self.isolate,
            cpus=self.cpus,
            gpus=self.gpus,
            incidental=self.incidental,
            pretraining=so_far,
        )

    @cached_property
    def key(self) -> str:
        return hash_of(self.description)


@dataclass(frozen=True)
class DiagnosticCell(Cell):
    """A cell of `tolman validate`. Many quick agents share its script, so a worker keeps that."""


@dataclass(frozen=True)
class Stretch(Cell):
    """One call of `pretrain`, which ends at `pretraining.steps`. `seeds.world` is its number."""

    pretraining: Pretraining = field(kw_only=True)

    @property
    def start(self) -> int:
        return self.seeds.world * self.pretraining.every

    @property
    def steps(self) -> int:
        return self.pretraining.steps - self.start

    @property
    def previous(self) -> "Stretch | None":
        return self._stretch(self.start) if self.start else None


@dataclass(frozen=True)
class Job:
    """A cell's place in a study.

    `read_checkpoint` lets an executor fetch what the cell starts from, no sooner than it must.
    """

    stage: Literal["search", "home", "test", "pretrain", "home_pretrain"]
    experiment: str
    env: str
    variant: str
    agent: str
    candidate: int
    cell: Cell
    memory_gb: float | None = None
    read_checkpoint: Callable[[], bytes | None] = field(default=lambda: None, compare=False)

    @property
    def previous(self) -> "Job | None":
        """The job of the stretch that it starts from. Tuning and testing share theirs."""
        if not (stretch := self.cell.previous):
            return None
        at_home = self.stage in ("home", "home_pretrain")
        return replace(self, stage="home_pretrain" if at_home else "pretrain", cell=stretch)

    @property
    def kind(self) -> str:
        """Jobs of one kind take about the same time."""
        return STRETCHES + self.agent if isinstance(self.cell, Stretch) else self.agent

    @property
    def id(self) -> str:
        """A name that outlasts edits to the agent, unlike the cell's key."""
        seeds = self.cell.seeds
        where = (self.stage, self.experiment, self.env, self.variant, self.agent)
        return "/".join([*filter(None, where), f"c{self.candidate}", f"{seeds.seed}.{seeds.world}"])


@dataclass(frozen=True)
class Outcome:
    """A cell's record, or why there is none. `seconds` is the time that it kept a worker busy.

    A stretch of pre-training also gives a `checkpoint`, which is dropped once it is stored.
    If the outcome came with the release, `published` describes the machine that ran it.
    """

    record: CellRecord | None = None
    error: str | None = None
    diverged: bool = False
    seconds: float = 0.0
    checkpoint: bytes | None = field(default=None, compare=False, repr=False)
    published: dict[str, str] | None = None

    @property
    def failed(self) -> bool:
        """Whether there is no record, unless this is a tuning candidate that diverged."""
        return self.record is None and not self.diverged

    def measure(self, name: str = "score") -> float:
        """A measure under `main`, averaged over the variants that were probed; NaN if none."""
        mains = [s for s in self.record.scores if s.condition == "main"] if self.record else []
        values = [score.measures[name] for score in mains if name in score.measures]
        return fmean(values) if values else math.nan


Finished = list[tuple[Job, Outcome]]


def hash_of(description: object) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()
