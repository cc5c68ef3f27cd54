"""The tables of single cells, probes and curves."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from tolman.core.cell import Finished, Job
from tolman_experiments.runner.records import CellRecord

Row = dict[str, Any]
CELL = ["experiment", "env", "variant", "agent", "seed", "world", "condition"]
SEARCH = ["experiment", "env", "agent", "candidate", "settings", "seed", "world", "score"]


def tabulate(finished: Finished) -> dict[str, pd.DataFrame]:
    tested = list(records(finished, "test"))
    return {
        "results": results_table(tested),
        "search": _frame(_search_rows(finished), [*SEARCH, "mastery", "cpu_seconds"]),
        "probes": _frame(
            (row for cell in tested for row in _probe_rows(*cell)),
            [*CELL, "probe", "steps", "path"],
        ),
        "curves": _frame(
            (row for cell in tested for row in _curve_rows(*cell)),
            [*CELL, "phase", "episode", "step", "score"],
        ),
    }


def records(finished: Finished, stage: str | None = None) -> Iterator[tuple[Job, CellRecord]]:
    """The jobs that gave a record, of one stage or of all."""
    for job, outcome in finished:
        if outcome.record and stage in (None, job.stage):
            yield job, outcome.record


def results_table(cells: Iterable[tuple[Job, CellRecord]]) -> pd.DataFrame:
    rows = []
    for job, record in cells:
        for score in record.scores:
            arm = record.arms[score.arm]
            spent = {"steps": arm.steps, "cpu_seconds": round(arm.cpu_seconds, 4)}
            further = {**score.measures, "updates": arm.updates, **arm.facts, "cell": job.id}
            rows.append(further | _where(job, score.condition, score.variant) | spent)
    return _frame(rows, [*CELL, "score", "steps", "cpu_seconds"])


def _search_rows(finished: Finished) -> Iterator[Row]:
    for job, outcome in finished:
        if job.stage == "search":
            yield {
                **{key: value for key, value in _where(job, "main").items() if key in SEARCH},
                "candidate": job.candidate,
                "settings": json.dumps(job.cell.agent.settings, sort_keys=True),
                "score": outcome.measure(),
                "mastery": outcome.measure("mastery"),
                "cpu_seconds": sum(arm.cpu_seconds for arm in outcome.record.arms.values())
                if outcome.record
                else None,
                "cell": job.id,
            }


def _probe_rows(job: Job, record: CellRecord) -> Iterator[Row]:
    for arm in record.arms.values():
        for number, probe in enumerate(arm.probes):
            own = {"probe": number, "steps": probe.steps, "path": json.dumps(probe.path)}
            where = _where(job, probe.condition, probe.variant)
            yield {**probe.labels, **probe.measures, **own, **where}


def _curve_rows(job: Job, record: CellRecord) -> Iterator[Row]:
    for name, arm in record.arms.items():
        for point in arm.curve:
            yield _where(job, name) | asdict(point)


def _where(job: Job, condition: str, variant: str | None = None) -> Row:
    seeds = job.cell.seeds
    values = (job.experiment, job.env, variant or job.variant, job.agent, seeds.seed, seeds.world)
    return dict(zip(CELL, (*values, condition), strict=True))


def _frame(rows: Iterable[Mapping[str, Any]], first: list[str]) -> pd.DataFrame:
    """The given columns first, and then any others."""
    table = pd.DataFrame(list(rows))
    others = sorted((name for name in table if name not in first), key=lambda name: name == "cell")
    return table.reindex(columns=first + others)
