"""Estimates and verdicts for one agent, from its rows of results in one test and variant."""

import math
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from tolman.analysis.statistics import (
    Estimate,
    Sample,
    differences,
    estimate,
    scores,
    units_needed,
)
from tolman.analysis.tables import fewest_probes
from tolman.planning.criteria import Criterion

Verdict = Literal[
    "pass", "fail", "inconclusive", "not_learned", "not_applicable", "withheld", "unvalidated"
]


def contrast(rows: pd.DataFrame, criterion: Criterion) -> Estimate:
    """The criterion's score, or its gain over the control on the same cells."""
    return estimate(_sample(rows, criterion))


def judge(rows: pd.DataFrame, criteria: Sequence[Criterion]) -> Verdict:
    """Pass if every interval is above its threshold; fail if any is wholly at or below it."""
    found = [(contrast(rows, criterion), criterion.threshold) for criterion in criteria]
    if all(estimate.low > threshold for estimate, threshold in found):
        return "pass"
    if any(estimate.high <= threshold for estimate, threshold in found):
        return "fail"
    return "inconclusive"


def cells_to_settle(rows: pd.DataFrame, criteria: Sequence[Criterion]) -> float:
    """About how many cells in all would settle an `inconclusive`, if they score as these do.

    Infinite if no practical number would, and NaN if there is no interval to go by.
    """
    passing, failing = [], []
    for criterion in criteria:
        sample = _sample(rows, criterion)
        if math.isnan((found := estimate(sample)).low):
            return math.nan
        if found.mean <= criterion.threshold:
            failing.append(units_needed(sample, criterion.threshold))
        else:
            passing.append(units_needed(sample, criterion.threshold))
    return min(failing) if failing else max(passing)


def _sample(rows: pd.DataFrame, criterion: Criterion) -> Sample:
    by_cell = rows.pivot(index=["seed", "world"], columns="condition", values="score")
    paired = by_cell.reindex(columns=list(criterion.conditions)).dropna()
    probes = fewest_probes(rows[rows.condition.isin(criterion.conditions)])
    if criterion.control is None:
        return scores(paired[criterion.condition], probes)
    return differences(paired[criterion.condition], paired[criterion.control], probes)
