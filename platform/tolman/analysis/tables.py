"""The tables of raw results: cells, tuning trials, probes, learning curves and agents' logs."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from tolman.analysis.pretraining import tested_chains
from tolman.core.cell import Finished, Job, Stretch
from tolman_experiments.runner.records import ArmRecord, CellRecord, Score

Row = dict[str, Any]
CELL = ["experiment", "env", "variant", "agent", "seed", "world", "condition"]
SEARCH = ["experiment", "env", "agent", "candidate", "settings", "seed", "world", "score"]
TRAINING = [*CELL, "metric", "step", "value", "count"]

PRETRAINING = "pretraining"
"""The `condition` of the rows of `training` that were logged before any cell."""

PUBLISHED, RUN = "published", "run"
"""The `origin` of a cell: it came with the release, or it was run for the user."""

MANY_PROBES = 10
"""Fewer independent probes than this count as one: such a cell is nearly pass or fail."""


def tabulate(finished: Finished, *, sealed: bool = False) -> dict[str, pd.DataFrame]:
    """While a study is `sealed`, it has no paths, labels, names or logs: they may show worlds."""
    search = _frame(_search_rows(finished), [*SEARCH, "mastery", "cpu_seconds"])
    return {
        "results": _with_origin(results_table(records(finished, "test")), finished),
        "search": _with_origin(search, finished),
        "probes": _frame(_probe_rows(finished, sealed), [*CELL, "probe", "steps", "path"]),
        "curves": curves_table(finished),
        "training": training_table(finished, sealed=sealed),
    }


def _with_origin(table: pd.DataFrame, finished: Finished) -> pd.DataFrame:
    """If any cell of tuning or of a test is published, each row says whether its own is."""
    if published := {j.id for j, o in finished if o.published and j.stage in ("search", "test")}:
        table["origin"] = [PUBLISHED if c in published else RUN for c in table.get("cell", ())]
    return table


def curves_table(finished: Finished) -> pd.DataFrame:
    return _frame(_curve_rows(finished), [*CELL, "phase", "episode", "step", "score"])


def training_table(finished: Finished, *, sealed: bool) -> pd.DataFrame:
    return _frame([] if sealed else _training_rows(finished), TRAINING)


def records(finished: Finished, stage: str | None = None) -> Iterator[tuple[Job, CellRecord]]:
    """The jobs that gave a record: of one stage, or of all but pre-training."""
    for job, outcome in finished:
        if outcome.record and (job.stage == stage if stage else not isinstance(job.cell, Stretch)):
            yield job, outcome.record


def arm_records(finished: Finished, stage: str | None = None) -> list[tuple[Job, str, ArmRecord]]:
    """The same for each arm of those jobs, with its name."""
    return [(job, *arm) for job, record in records(finished, stage) for arm in record.arms.items()]


def results_table(cells: Iterable[tuple[Job, CellRecord]]) -> pd.DataFrame:
    rows = []
    for job, record in cells:
        for score in record.scores:
            arm = record.arms[score.arm]
            spent = {"steps": arm.steps, "cpu_seconds": round(arm.cpu_seconds, 4)}
            further = {**score.measures, "updates": arm.updates, **arm.facts, "cell": job.id}
            further["arm_name"] = score.arm
            further["independent_probes"] = _independent_probes(arm, score)
            rows.append(further | row_labels(job, score.condition, score.variant) | spent)
    return _frame(rows, [*CELL, "score", "steps", "cpu_seconds"])


def trainings(results: pd.DataFrame) -> pd.DataFrame:
    """One row of `results` for each arm of each cell. Its others only repeat the arm's cost."""
    return results.drop_duplicates(["cell", "arm_name"]) if len(results) else results


def _independent_probes(arm: ArmRecord, score: Score) -> int:
    """How many of a score's probes begin differently, up to the number of the arm's worlds.

    Probes in one world may all succeed or fail together. Nothing that the agent does changes this.
    """
    shown = (phase.handed for phase in arm.phases if phase.is_episode)
    distinct = {
        start
        for start, probe in zip(shown, arm.probes, strict=True)
        if (probe.condition, probe.variant) == (score.condition, score.variant)
    }
    count = min(len(distinct), len(arm.fingerprints))
    return count if count >= MANY_PROBES else 1


def fewest_probes(rows: pd.DataFrame) -> int:
    """The least `independent_probes` in these rows of results, or 1 if any does not give it."""
    if rows.empty or "independent_probes" not in rows:
        return 1
    return int(rows.independent_probes.fillna(1).min())


def _search_rows(finished: Finished) -> Iterator[Row]:
    for job, outcome in finished:
        if job.stage == "search":
            arms = outcome.record.arms.values() if outcome.record else None
            yield labels(job, "experiment", "env", "agent", "candidate", "seed", "world") | {
                "settings": json.dumps(job.cell.agent.settings, sort_keys=True),
                "score": outcome.measure(),
                "mastery": outcome.measure("mastery"),
                "cpu_seconds": None if arms is None else sum(arm.cpu_seconds for arm in arms),
                "cell": job.id,
            }


def _probe_rows(finished: Finished, sealed: bool) -> Iterator[Row]:
    for job, _, arm in arm_records(finished, "test"):
        for number, probe in enumerate(arm.probes):
            path, shown = ([], {}) if sealed else (probe.path, probe.labels)
            own = {"probe": number, "steps": probe.steps, "path": json.dumps(path)}
            where = row_labels(job, probe.condition, probe.variant)
            # A test's own label or measure of either name keeps its column.
            how = {"failure": None if sealed else probe.failure, "bumps": probe.bumps}
            yield {**how, **shown, **probe.measures, **own, **where}


def _curve_rows(finished: Finished) -> Iterator[Row]:
    for job, name, arm in arm_records(finished, "test"):
        for point in arm.curve:
            yield row_labels(job, name) | asdict(point)


def _training_rows(finished: Finished) -> Iterator[Row]:
    for job, name, arm in arm_records(finished, "test"):
        for metric, bins in arm.training.items():
            where = row_labels(job, name) | {"metric": metric}
            for step, value, count in bins:
                yield where | {"step": step, "value": value, "count": count}
    for chain in tested_chains(finished):
        earlier = 0
        for job, arm in chain:
            for metric, bins in arm.training.items():
                where = row_labels(job, PRETRAINING) | {"world": 0, "metric": metric}
                for step, value, count in bins:
                    yield where | {"step": earlier + step, "value": value, "count": count}
            earlier += arm.steps


def labels(job: Job, *names: str) -> Row:
    """The named fields of a job, or of its seeds (`seed`, `world`)."""
    fields = vars(job.cell.seeds) | vars(job)
    return {name: fields[name] for name in names}


def row_labels(job: Job, condition: str, variant: str | None = None) -> Row:
    """The columns in `CELL`."""
    return labels(job, *CELL[:-1]) | {"condition": condition, "variant": variant or job.variant}


def _frame(rows: Iterable[Mapping[str, Any]], first: list[str]) -> pd.DataFrame:
    """The given columns first, and then any others."""
    table = pd.DataFrame(list(rows))
    others = sorted((name for name in table if name not in first), key=lambda name: name == "cell")
    return table.reindex(columns=first + others)
