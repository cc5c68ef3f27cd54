"""A study's saved views of MLflow's list of runs, in the form that its Views menu keeps them.

Left alone, that list folds every child under its parent, shows no metric and charts ten runs.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tolman.tracking.runs import Run, View

MOST = 30
"""Of columns, and of charts in a section, so that a view fits in a tag."""

_UNSMOOTHED = {"xAxisKey": "step", "lineSmoothness": 0}


def agents(study: str, runs: Sequence[Run]) -> View:
    """A row for each agent, with its intervals and tuned hyperparameters; and their charts."""
    tags = list(dict.fromkeys(name for run in runs for name in run.tags))
    texts = [*_named(tags, "origin"), *_named(tags, "result"), *_named(tags, "tuned")][:MOST]
    points = Counter((run.name, name) for run in runs for name, _, _ in run.metrics)
    metrics = list(dict.fromkeys(name for _, name in points))
    curves = list(dict.fromkeys(name for (_, name), count in points.items() if count > 1))
    scores = [name.removesuffix("result") + "score" for name in _named(tags, "result")]
    bars = [name for name in (*scores, *_named(metrics, "mastery")) if name in metrics]
    columns = [f"tags.`{name}`" for name in texts]
    charts = {"Scores": ("BAR", bars[:MOST]), "Curves": ("LINE", curves[:MOST])}
    state = _listing(study, "agent", "stage", averaged=False) | {
        "orderByKey": f"metrics.`{scores[0]}`",
        **_columns(columns, 150),
        "isAccordionReordered": True,
        "compareRunSections": [
            {"uuid": title, "name": title, "display": True, "isReordered": True, "columns": 2}
            for title in charts
        ],
        "compareRunCharts": [
            {"uuid": name, "type": kind, "metricKey": name, "metricSectionId": title} | _UNSMOOTHED
            for title, (kind, names) in charts.items()
            for name in names
        ],
    }
    return View(study, "agents", state)


def seeds(study: str) -> View:
    """Each agent's mean over the seeds that have finished, with their range."""
    return View(study, "seeds", _listing(study, "test", "agent", averaged=True))


def candidates(study: str, prefixes: Sequence[str]) -> View:
    """Each agent's candidates, with their scores in each test and the values that they tried."""
    measures = [f"{prefix}search.{name}" for prefix in prefixes for name in ("score", "mastery")]
    columns = [*(f"metrics.`{name}`" for name in measures[:MOST]), "tags.`tuned`"]
    state = _listing(study, "search", "agent", averaged=False) | _columns(columns, 280)
    return View(study, "candidates", state)


def _columns(columns: list[str], name_width: int) -> dict[str, Any]:
    widths = {"attributes.`Run Name`": name_width}
    for column in columns:
        fitting = 210 if column.startswith("tags.") else 6 * len(column)
        widths[column] = 600 if column.endswith("tuned`") else fitting
    return {"selectedColumns": columns, "columnOrder": list(widths), "columnWidths": widths}


def _listing(study: str, stage: str, group: str, *, averaged: bool) -> dict[str, Any]:
    return {
        "searchFilter": f"tags.study = '{study}' and tags.stage = '{stage}'",
        "groupBy": {
            "aggregateFunction": "average",
            "groupByKeys": [{"mode": "tag", "groupByData": group}],
        },
        "useGroupedValuesInCharts": averaged,
        "runsHiddenMode": "SHOW_ALL",
    }


def _named(names: Sequence[str], last: str) -> list[str]:
    """Those that end in this part, whatever their test and variant."""
    return [name for name in names if name.replace("/", ".").rpartition(".")[2] == last]
