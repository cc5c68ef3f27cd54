"""Paired differences: between agents under `main`, and between an agent's conditions."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from tolman.analysis.statistics import differences, estimate, holm, p_value
from tolman.analysis.tables import CELL, fewest_probes

PART = ["experiment", "env", "variant"]
SIDES = ["agent", "condition", "other_agent", "other_condition"]
FOUND = ["n", "mean", "low", "high", "p", "p_holm"]

FURTHER = ("efficiency", "recovery")
"""What is compared besides the score. These can separate agents that all pass."""

Side = tuple[str, str]
"""An agent and a condition."""


def compare(tables: Mapping[str, pd.DataFrame], config: dict[str, Any]) -> pd.DataFrame:
    """All paired differences in a study's `results` and `curves`, unless its `summary` withholds.

    Those in `score` fill the plain columns, and those in each of `FURTHER` that some test has, the
    columns that begin with its name.
    """
    results, summary = tables["results"], tables["summary"]
    results = results.merge(_recovery(tables["curves"]), "left", CELL, suffixes=("", " curve"))
    table = _compare(results, summary, config, "score")
    for measure in (name for name in FURTHER if name in results):
        if len(further := _compare(results, summary, config, measure)):
            named = further.rename(columns={column: f"{measure}_{column}" for column in FOUND})
            table = table.merge(named, "left", [*PART, *SIDES])
    return table


def by_measure(comparisons: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each measure that was compared, and its rows with the plain columns' names."""
    yield "score", comparisons
    for measure in (name for name in FURTHER if f"{name}_n" in comparisons):
        own = {column: comparisons[f"{measure}_{column}"] for column in FOUND}
        yield measure, comparisons.assign(**own).dropna(subset="n")


def _recovery(curves: pd.DataFrame) -> pd.DataFrame:
    """Each cell's area under its curve of recovery: the episodes' scores, weighted by length.

    A plain mean would count good episodes more, since they are short and so many.
    """
    episodes = curves[curves.phase == "recovery"]
    before = episodes.groupby(CELL).step.shift(fill_value=0)
    lengths = episodes.step - before.where(episodes.episode > 1, 0)  # Each phase counts anew.
    sums = episodes.assign(area=episodes.score * lengths, length=lengths).groupby(CELL)
    return (sums.area.sum() / sums.length.sum()).rename("recovery").astype(float).reset_index()


def _compare(
    results: pd.DataFrame, summary: pd.DataFrame, config: dict[str, Any], measure: str
) -> pd.DataFrame:
    """The differences in one measure, with Holm's correction within each test and variant.

    Differences between agents are one family of hypotheses, and those between conditions another.
    """
    table = []
    measured = results if measure == "score" else results.dropna(subset=measure)
    for part, rows in measured.groupby(PART, sort=False) if config["audited"] else ():
        judged = summary[(summary[PART] == list(part)).all(axis=1)]
        withheld = set(judged.agent[judged.verdict == "withheld"])
        agents = [name for name in rows.agent.unique() if name not in withheld]
        bounds = {name: config["agents"][name].get("bound") for name in agents}
        wide = rows.pivot(index=["seed", "world"], columns=["agent", "condition"], values=measure)
        values: dict[Any, Any] = dict(zip(wide.columns, wide.to_numpy(float).T, strict=True))
        probes = {side: fewest_probes(own) for side, own in rows.groupby(["agent", "condition"])}
        for family in _families(bounds, list(rows.condition.unique())):
            samples = {}
            for a, b in family:
                if a in values and b in values:
                    both = ~(np.isnan(values[a]) | np.isnan(values[b]))
                    fewest = 1 if measure == "recovery" else min(probes[a], probes[b])
                    samples[a, b] = differences(values[a][both], values[b][both], fewest)
            p = [p_value(sample) for sample in samples.values()]
            for ((a, b), sample), raw, adjusted in zip(samples.items(), p, holm(p), strict=True):
                table.append((*part, *a, *b, *estimate(sample), raw, adjusted))
    return pd.DataFrame(table, columns=[*PART, *SIDES, *FOUND])


def _families(
    bounds: dict[str, str | None], conditions: list[str]
) -> Iterator[list[tuple[Side, Side]]]:
    agents = [name for name, bound in bounds.items() if bound is None]
    lower = [name for name, bound in bounds.items() if bound == "lower"]
    yield [((b, "main"), (a, "main")) for a, b in combinations(lower + agents, 2)]
    yield [((a, "main"), (a, other)) for a in agents for other in conditions if other != "main"]
