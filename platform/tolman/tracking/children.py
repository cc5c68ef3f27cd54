"""A study's child runs, made from its cells as they finish.

A run of `stage` search is a candidate, one of test is a seed, and one of agent sums up an agent.
In every metric, the mean over an agent's runs is the study's own mean over cells.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle
from statistics import fmean
from typing import Any

import pandas as pd

from tolman.analysis.curves import practice_curves, training_curves
from tolman.analysis.pretraining import stretch_records
from tolman.analysis.statistics import ENOUGH_UNITS
from tolman.analysis.tables import (
    PRETRAINING,
    PUBLISHED,
    curves_table,
    records,
    results_table,
    training_table,
)
from tolman.core.cell import Component, Finished, Job, Outcome
from tolman.core.constructors import aliases, class_of, defaults
from tolman.core.manifest import pretraining_text
from tolman.planning.plan import Plan
from tolman.planning.pretraining import outside_weights
from tolman.tracking.runs import Point, Run, key, params

HEADLINE = ("score", "mastery")
"""The measures that a run has as soon as its own cells have finished."""

_COLOURS = (
    "999999",
    "222222",
    "0072b2",
    "e69f00",
    "009e73",
    "cc79a7",
    "d55e00",
    "56b4e9",
    "7f3c8d",
    "b8c400",
    "8c564b",
    "e6194b",
    "00ced1",
    "ffb6c1",
)
"""Of the agents' runs, the bounds first. MLflow draws its own at random, and often one twice."""

_SECRET = re.compile(r"(?i)(password|secret|token|key)$")


@dataclass
class Entry:
    """One agent in one test and family. `prefix` keeps its metrics apart from other tests'.

    `searched` names the hyperparameters that are tuned.
    """

    prefix: str
    cells_per_seed: int
    searched: list[str]
    variants: int = 1
    outside: bool = False
    candidates: dict[int, Finished] = field(default_factory=lambda: defaultdict(list))
    seeds: dict[int, Finished] = field(default_factory=lambda: defaultdict(list))
    stretches: Finished = field(default_factory=list)
    finished: int = 0
    mean_curves: list[Point] = field(default_factory=list)

    def name(self, variant: str, condition: str, *rest: str) -> str:
        """Under `main`, a measure goes by its bare name."""
        level = variant.split(".")  # Cleaning would mangle 0.2.
        return self.prefix + key(*level, "" if condition == "main" else condition, *rest)

    def tuned(self, job: Job) -> str:
        """The values of those that are tuned, to be read at a glance."""
        names, values = aliases(class_of(job.cell.agent)), _in_force(job.cell.agent)
        own = [(name, values.get(name)) for name in (names.get(n, n) for n in self.searched)]
        return ", ".join(f"{n}={f'{v:.3g}' if type(v) is float else v}" for n, v in own)[:4000]


class Children:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.entries: dict[tuple[str, str, str], Entry] = {}
        envs = Counter(pairing.experiment for pairing in plan.pairings)
        for pairing in plan.pairings:
            test, env = pairing.experiment, pairing.env
            section = key(test if len(envs) > 1 else "", env if envs[test] > 1 else "")
            for agent, spec in plan.entered(pairing).items():
                size = pairing.worlds * len(pairing.families)
                entry = Entry(section and f"{section}/", size, list(spec.config.search))
                entry.variants, entry.outside = len(pairing.families), bool(outside_weights(spec))
                self.entries[test, env, agent] = entry

    def add(self, job: Job, outcome: Outcome) -> Iterator[Run]:
        """Take a finished cell, and give the runs that it starts or changes."""
        if job.stage == "pretrain":
            self.entries[job.experiment, job.env, job.agent].stretches.append((job, outcome))
        if job.stage not in ("search", "test"):
            return
        entry, config = self.entries[job.experiment, job.env, job.agent], self.plan.config
        if job.stage == "search":
            (cells := entry.candidates[job.candidate]).append((job, outcome))
            if len(cells) in (1, config.search.cells):
                yield self._candidate(entry, cells)
            return
        if not entry.finished:  # The test jobs are the first to tell who has won.
            for number, cells in entry.candidates.items():
                run, won = self._candidate(entry, cells), number == job.candidate
                name = run.name.replace(" · ", " (winner) · ", 1) if won else run.name
                yield replace(run, name=name, later_tags={"winner": str(won).lower()})
        (cells := entry.seeds[job.cell.seeds.seed]).append((job, outcome))
        entry.finished += 1
        if entry.finished == config.seeds * entry.cells_per_seed:
            yield from self._all_seeds(entry)
        elif len(cells) in (1, entry.cells_per_seed):
            yield self._seed(entry, cells)

    def agents(self, summary: pd.DataFrame) -> Iterator[Run]:
        """A run for each agent, with its winning hyperparameters, means, intervals and curves."""
        for colour, (agent, rows) in zip(cycle(_COLOURS), summary.groupby("agent", sort=False)):
            tags = {"stage": "agent", "agent": str(agent), "split": self.plan.config.split}
            tags["mlflow.runColor"] = f"#{colour}"
            chosen: dict[str, str] = {}
            metrics, cells = [], []
            for (test, env), own in rows.groupby(["experiment", "env"], sort=False):
                entry = self.entries[str(test), str(env), str(agent)]
                cells += (tested := _in_order([c for seed in entry.seeds.values() for c in seed]))
                in_force = hyperparameters(tested[0][0].cell.agent)
                chosen |= {entry.prefix + name: value for name, value in in_force.items()}
                metrics += [*_estimates(entry, own), *entry.mean_curves]
                for row in own.query("condition == 'main' and measure == 'score'").itertuples():
                    tags[entry.name(str(row.variant), "main", "result")] = _result(row)
                if before := own.iloc[0].get("pretraining"):
                    tags[entry.name("", "main", "pretraining")] = before
                    seconds = math.fsum(a.cpu_seconds for _, a in stretch_records(entry.stretches))
                    metrics.append((entry.name("", "main", "pretraining_cpu_seconds"), seconds, 0))
                if entry.searched:
                    tags[entry.name("", "main", "tuned")] = entry.tuned(tested[0][0])
            yield _run(str(agent), tags, cells, metrics, params=chosen)

    def _candidate(self, entry: Entry, cells: Finished) -> Run:
        job, complete = cells[0][0], len(cells) == self.plan.config.search.cells
        means = {name: fmean(o.measure(name) for _, o in cells) for name in HEADLINE}
        metrics = [
            (entry.name("", "search", n), v, 0) for n, v in means.items() if math.isfinite(v)
        ]
        run = _child(job, "candidate", job.candidate, cells, metrics)
        run.tags["tuned"] = entry.tuned(job)
        return run if complete else replace(run, metrics=[], status="RUNNING")

    def _seed(self, entry: Entry, cells: Finished) -> Run:
        values = defaultdict(list)
        for job, record in records(cells):
            for score in (score for score in record.scores if score.condition == "main"):
                for name in score.measures.keys() & HEADLINE:
                    values[score.variant or job.variant, name].append(score.measures[name])
        means = {entry.name(v, "main", name): fmean(own) for (v, name), own in values.items()}
        metrics = [(name, mean, 0) for name, mean in sorted(means.items()) if math.isfinite(mean)]
        run = _child(cells[0][0], "seed", cells[0][0].cell.seeds.seed, cells, metrics)
        run.tags.update(self._marks(entry, cells[0][0]))
        complete = len(cells) == entry.cells_per_seed
        return run if complete else replace(run, metrics=[], status="RUNNING")

    def _marks(self, entry: Entry, job: Job) -> dict[str, str]:
        """The tag `pretraining` of a seed's run. Its stretches have all ended by now."""
        own = [
            record
            for stretch, record in stretch_records(entry.stretches)
            if (stretch.candidate, stretch.cell.seeds.seed) == (job.candidate, job.cell.seeds.seed)
        ]
        text = pretraining_text(
            round(sum(record.steps for record in own) / entry.variants),
            solver=any(record.solver_actions for record in own),
            outside=entry.outside,
        )
        return {"pretraining": text} if text else {}

    def _all_seeds(self, entry: Entry) -> Iterator[Run]:
        """The seeds with all of their measures and curves, which need one grid of steps.

        A mean of seeds' means is not the mean over cells if one seed has more values than another.
        Such a metric is left to the agent's own run.
        """
        cells = _in_order([cell for seed in entry.seeds.values() for cell in seed])
        results, points = results_table(records(cells)), defaultdict(list)
        for (variant, condition), rows in results.groupby(["variant", "condition"]):
            by_seed = rows.loc[:, "score":].select_dtypes("number").groupby(rows.seed)
            even = by_seed.count().reindex(list(entry.seeds), fill_value=0).nunique() == 1
            for measure, means in by_seed.mean().loc[:, even].dropna(axis=1).items():
                name = entry.name(str(variant), str(condition), str(measure))
                for seed, mean in means.items():
                    points[seed].append((name, float(mean), 0))
        for name, is_main, by_cell in self._curves(entry, cells, results):
            if is_main:
                entry.mean_curves += _points(name, by_cell.mean(axis=1))
            seeds = by_cell.T.groupby("seed")
            if seeds.size().reindex(list(entry.seeds), fill_value=0).nunique() == 1:
                for seed, means in seeds.mean().iterrows():
                    points[seed] += _points(name, means)
        for seed, own in entry.seeds.items():
            run, names = self._seed(entry, own), {point[0] for point in points[seed]}
            first = {point[0]: point for point in run.metrics if point[0] in names}
            later = [point for point in points[seed] if point[0] not in first]
            yield replace(run, metrics=list(first.values()), later_metrics=later)

    def _curves(
        self, entry: Entry, cells: Finished, results: pd.DataFrame
    ) -> Iterator[tuple[str, bool, pd.DataFrame]]:
        """Each curve's name, whether it is of the main arm, and its values by step and cell."""
        for labels, rows in curves_table(cells).groupby(["variant", "condition", "phase"]):
            variant, condition, phase = map(str, labels)
            name = entry.name(variant, condition, phase, "curve" if phase in results else "")
            own = results[results.variant == variant] if variant else results
            yield name, condition == "main", practice_curves(rows, own)
        logged = training_table(_in_order(entry.stretches) + cells, sealed=self.plan.sealed)
        for labels, rows in logged[logged.condition == PRETRAINING].groupby(["variant", "metric"]):
            variant, metric = map(str, labels)
            yield entry.name(variant, "main", PRETRAINING, metric), True, training_curves(rows)
        for labels, rows in logged[logged.condition == "main"].groupby(["variant", "metric"]):
            variant, metric = map(str, labels)
            yield entry.name(variant, "main", "training", metric), True, training_curves(rows)


def hyperparameters(agent: Component) -> dict[str, str]:
    """All that are in force, without any object's address, which differs between launches."""
    return {n: re.sub(r" at 0x\w+>", ">", value) for n, value in params(_in_force(agent)).items()}


def _in_force(agent: Component) -> dict[str, Any]:
    """Its settings over its constructor's defaults. A default that looks secret is struck out."""
    cls = class_of(agent)
    usual = {
        name: "***" if isinstance(value, str) and _SECRET.search(name) else value
        for name, value in defaults(cls).items()
    }
    return usual | {aliases(cls).get(name, name): value for name, value in agent.settings.items()}


def _child(job: Job, kind: str, number: int, cells: Finished, metrics: list[Point]) -> Run:
    tags = {"stage": job.stage, "experiment": job.experiment, "env": job.env, "agent": job.agent}
    tags |= {kind: str(number), "split": job.cell.seeds.split}
    name = f"{job.agent} {kind} {number} · {job.experiment} {job.env}"
    return _run(name, tags, cells, metrics, hyperparameters(job.cell.agent))


def _run(
    name: str, tags: dict[str, str], cells: Finished, metrics: list[Point], params: dict[str, str]
) -> Run:
    failed = any(outcome.record is None for _, outcome in cells)
    seconds = math.fsum(outcome.seconds for _, outcome in cells)
    if published := sum(bool(outcome.published) for _, outcome in cells):
        share = "" if published == len(cells) else f"{published} of {len(cells)} "
        tags["origin"] = share + PUBLISHED
    return Run(name, tags, params, metrics, "FAILED" if failed else "FINISHED", seconds)


def _estimates(entry: Entry, summary: pd.DataFrame) -> Iterator[Point]:
    """Each measure under `main`, and each condition's score. That of `main` has its interval."""
    for row in summary[(summary.condition == "main") | (summary.measure == "score")].to_dict(
        "records"
    ):
        headline = (row["condition"], row["measure"]) == ("main", "score")
        for end in ("mean", "low", "high") if headline else ("mean",):
            if math.isfinite(row[end]):
                suffix = "" if end == "mean" else end
                yield (
                    entry.name(row["variant"], row["condition"], row["measure"], suffix),
                    row[end],
                    0,
                )


def _result(row: Any) -> str:
    """A row of the summary as the terminal shows it: the mean, its interval and the verdict."""
    if not row.n:
        return "no result"
    mark = "~" if row.n < ENOUGH_UNITS else ""
    interval = f"{mark}[{row.low:.2f}, {row.high:.2f}]" if row.n > 1 else ""
    before = f"({row.pretraining})" if getattr(row, "pretraining", "") else ""
    terms = (f"{row.mean:.2f}", interval, row.verdict.replace("_", " "), before)
    return " ".join(filter(None, terms))


def _points(name: str, values: "pd.Series[float]") -> list[Point]:
    return [(name, *point) for point in zip(values.tolist(), values.index.tolist(), strict=True)]


def _in_order(cells: Finished) -> Finished:
    """So that sums are rounded in one way, whichever cell finished first."""
    return sorted(cells, key=lambda cell: cell[0].id)
