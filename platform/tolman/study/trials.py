"""Runs the cells of diagnostic agents, and keeps only their scores."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import pandas as pd

from tolman.analysis.tables import records, results_table
from tolman.core.cell import DiagnosticCell, Job
from tolman.errors import InputError
from tolman.planning.criteria import Criterion
from tolman.planning.exploration import as_taken_by
from tolman.planning.plan import Plan
from tolman.planning.validation import Target, role
from tolman.study.scheduler import Progress, Scheduler
from tolman_experiments.seeds import Seeds

Purpose = Literal["training", "tuning", "scoring"]


class OpenProgress(Progress, Protocol):
    """Receives the progress of work whose size depends on its results."""

    def expect(self, cells: Mapping[str, int]) -> None:
        """Add each agent's further cells to the total."""


def seeds_for(target: Target, purpose: Purpose, number: int) -> Seeds:
    """The salt keeps each purpose's cells apart from the others', and from those of any study."""
    split = "dev" if purpose == "training" else target.split
    return Seeds(split, number, 0, f"validation {purpose} ")


@dataclass(frozen=True)
class Trial:
    """One agent with fixed hyperparameters, on the first `cells` cells of one purpose.

    Without `controls`, the control arms that need the agent are left out.
    """

    target: Target
    condition: str
    variant: str
    agent: str
    purpose: Purpose
    cells: int
    settings: dict[str, Any] = field(default_factory=dict)
    controls: bool = True

    @property
    def criteria(self) -> list[Criterion]:
        return [c for c in self.target.pairing.criteria if c.condition == self.condition]


class Trials:
    """Runs trials together. Arms that do not depend on the agent are run once for all."""

    def __init__(self, plan: Plan, scheduler: Scheduler, progress: OpenProgress) -> None:
        if pretrained := [name for name, spec in plan.specs.items() if plan.pretraining(spec)]:
            raise InputError(f"{pretrained[0]}.pretrain: validation pre-trains no agent")
        self.plan, self.scheduler, self.progress = plan, scheduler, progress
        self.oracle = next(name for name, spec in plan.agents.items() if role(spec) == "oracle")
        self.scores: dict[str, list[dict[Any, Any]]] = {}
        self.columns: list[Any] = []
        self.errors: dict[str, str] = {}

    def run(self, stage: str, trials: Iterable[Trial]) -> list[tuple[pd.DataFrame, str | None]]:
        """For each trial, its rows of results and any error. Only probes name a `variant`."""
        jobs = [self._jobs(trial) for trial in trials]
        new = {job.cell.key: job for own in jobs for job in own if job.cell.key not in self.scores}
        self.progress.stage(stage)
        self.progress.expect(Counter(job.agent for job in new.values()))
        finished = self.scheduler.run(sorted(new.values(), key=_script))
        self.errors |= {job.cell.key: outcome.error for job, outcome in finished if outcome.error}
        self.scores |= {key: [] for key in new}
        keyed = ((replace(job, agent=job.cell.key, variant=""), r) for job, r in records(finished))
        table = results_table(keyed).dropna(subset="score")
        self.columns = list(dict.fromkeys([*self.columns, *table]))
        for row in table.to_dict("records"):
            self.scores[row["agent"]].append({k: v for k, v in row.items() if pd.notna(v)})
        self.scheduler.outcomes.clear()  # Whole records would fill gigabytes.
        return [self._results([job.cell.key for job in own]) for own in jobs]

    def _results(self, keys: list[str]) -> tuple[pd.DataFrame, str | None]:
        rows = [row for key in keys for row in self.scores[key]]
        table = pd.DataFrame(rows, columns=self.columns)
        return table, next((self.errors[key] for key in keys if key in self.errors), None)

    def _jobs(self, trial: Trial) -> list[Job]:
        controls = dict.fromkeys(c.control for c in trial.criteria if c.control)
        shared = [name for name in controls if name in trial.target.references]
        own = [name for name in controls if name not in shared and trial.controls]
        jobs = self._cells(trial, [trial.condition, *own])
        if shared:
            jobs += self._cells(replace(trial, agent=self.oracle, settings={}), shared)
        return jobs

    def _cells(self, trial: Trial, conditions: list[str]) -> list[Job]:
        pairing = replace(trial.target.pairing, worlds=1, conditions=tuple(conditions))
        job = self.plan.test_jobs(pairing, trial.agent, 0, trial.settings)[0]
        test = (
            pairing.test
            if trial.agent == self.oracle
            else as_taken_by(job.cell.agent, pairing.test)
        )
        cell = DiagnosticCell(**vars(replace(job.cell, test=test, curves=False)))
        return [
            replace(job, cell=replace(cell, seeds=seeds_for(trial.target, trial.purpose, number)))
            for number in range(trial.cells)
        ]


def _script(job: Job) -> tuple[object, ...]:
    """Jobs with one script go together, since a worker keeps the latest."""
    settings = repr((job.cell.test, job.cell.family.settings))
    return job.experiment, job.env, job.variant, settings, job.cell.seeds.seed
