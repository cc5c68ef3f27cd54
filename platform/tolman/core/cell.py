"""A cell: one agent with fixed settings on one (seed, world), and what came of running it."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

from tolman_experiments.runner.handle import ForkMethod
from tolman_experiments.runner.records import CellRecord
from tolman_experiments.seeds import Seeds

RUNNER = "tolman_experiments.runner"


@dataclass(frozen=True)
class Component:
    """A class with its settings. `source` is the hash of its code and of `depends_on`."""

    target: str
    settings: dict[str, Any]
    depends_on: tuple[str, ...]
    source: str

    @property
    def module(self) -> str:
        return self.target.rpartition(".")[0]


@dataclass(frozen=True)
class Cell:
    """All that decides a result, and nothing else: no names, criteria or reporting."""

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

    @cached_property
    def key(self) -> str:
        return hash_of(asdict(self))


@dataclass(frozen=True)
class Job:
    """A cell's place in a study."""

    stage: Literal["search", "home", "test"]
    experiment: str
    env: str
    variant: str
    agent: str
    candidate: int
    cell: Cell

    @property
    def id(self) -> str:
        """A name that outlasts edits to the agent, unlike the cell's key."""
        seeds = self.cell.seeds
        where = (self.stage, self.experiment, self.env, self.variant, self.agent)
        return "/".join([*filter(None, where), f"c{self.candidate}", f"{seeds.seed}.{seeds.world}"])


@dataclass(frozen=True)
class Outcome:
    """A cell's record, or why there is none. `seconds` is the time that it kept a worker busy."""

    record: CellRecord | None = None
    error: str | None = None
    diverged: bool = False
    seconds: float = 0.0

    @property
    def failed(self) -> bool:
        """A candidate that diverges is merely spent; anything else without a record has failed."""
        return self.record is None and not self.diverged


Finished = list[tuple[Job, Outcome]]


def hash_of(description: object) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()
