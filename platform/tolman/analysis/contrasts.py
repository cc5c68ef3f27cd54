"""Estimates and verdicts for one agent, from its rows of results in one test and variant."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from tolman.analysis.statistics import Estimate, estimate, estimate_difference
from tolman.planning.criteria import Criterion

Verdict = Literal[
    "pass", "fail", "inconclusive", "not_learned", "not_applicable", "withheld", "unvalidated"
]


def contrast(rows: pd.DataFrame, criterion: Criterion) -> Estimate:
    """The criterion's score, or its gain over the control on the same cells."""
    by_cell = rows.pivot(index=["seed", "world"], columns="condition", values="score")
    scores = by_cell.reindex(columns=list(criterion.conditions)).dropna()
    if criterion.control is None:
        return estimate(scores[criterion.condition])
    return estimate_difference(scores[criterion.condition], scores[criterion.control])


def judge(rows: pd.DataFrame, criteria: Sequence[Criterion]) -> Verdict:
    """Pass if every interval is above its threshold; fail if any is wholly at or below it."""
    found = [(contrast(rows, criterion), criterion.threshold) for criterion in criteria]
    if all(estimate.low > threshold for estimate, threshold in found):
        return "pass"
    if any(estimate.high <= threshold for estimate, threshold in found):
        return "fail"
    return "inconclusive"
