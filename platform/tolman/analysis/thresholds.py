"""Each agent's threshold: the level of difficulty at which its score crosses the criterion."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from tolman.planning.criteria import Criterion
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan

COLUMNS = ["experiment", "env", "agent", "difficulty", "threshold", "low", "high", "finding"]


class Threshold(NamedTuple):
    """A level with its 95% interval. What the levels do not show is NaN, and `finding` says why."""

    threshold: float = math.nan
    low: float = math.nan
    high: float = math.nan
    finding: str = ""


def threshold(levels: Sequence[float], margins: ArrayLike) -> Threshold:
    """Find where an agent stops meeting its criteria, if more difficulty never helps it.

    The interval runs from the hardest level that passes to the easiest that fails, so it assumes
    no shape of curve. The estimate interpolates a monotone fit of the means between those two.

    Args:
        levels: From the easiest to the hardest. They may rise or fall.
        margins: Shape (levels, 3). The mean, lower end and upper end of the score at each level,
            less the criterion. With several criteria, the least of each.
    """
    mean, lower, upper = np.asarray(margins, dtype=float).T
    passes, fails = np.flatnonzero(lower > 0), np.flatnonzero(upper <= 0)
    ends = [levels[passes[-1]] if len(passes) else math.nan]
    ends += [levels[fails[0]] if len(fails) else math.nan]
    low, high = ends if levels[0] < levels[-1] else ends[::-1]
    if not len(passes) or not len(fails):
        finding = "never_fails" if len(passes) else "never_passes" if len(fails) else "inconclusive"
        return Threshold(math.nan, low, high, finding)
    if fails[0] < passes[-1]:
        return Threshold(finding="not_monotone")
    between = [n for n in range(passes[-1], fails[0] + 1) if not math.isnan(mean[n])]
    fit = isotonic_regression(mean[between], increasing=False).x
    crossing = np.interp(0, -fit, np.take(levels, between))
    return Threshold(float(crossing), low, high, "crosses")


def least_margins(rows: pd.DataFrame, criteria: Sequence[Criterion]) -> pd.DataFrame:
    """For each variant in one agent's rows of the summary, the `margins` of `threshold`."""
    scores = rows[rows.measure == "score"].set_index("variant")
    margins = [
        scores.loc[scores.condition == c.name, ["mean", "low", "high"]] - c.threshold
        for c in criteria
    ]
    return pd.concat(margins).groupby("variant").min(skipna=False)


def thresholds(plan: Plan, summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each agent, but the bounds, in each pairing with levels of difficulty."""
    rows = [row for pairing in plan.pairings for row in _rows(plan, pairing, summary)]
    return pd.DataFrame(rows, columns=COLUMNS)


def _rows(plan: Plan, pairing: Pairing, summary: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    if not (difficulty := pairing.difficulty) or not difficulty.criteria:
        return
    here = summary[(summary.experiment == pairing.experiment) & (summary.env == pairing.env)]
    for agent in (name for name, spec in plan.entered(pairing).items() if not spec.config.bound):
        rows = here[here.agent == agent]
        verdicts = set(rows.verdict[rows.condition == "main"])
        if plan.sealed:  # With the scores, a threshold would give the criterion away.
            found = Threshold(finding="sealed")
        elif "withheld" in verdicts:
            found = Threshold(finding="withheld")
        elif "not_applicable" in verdicts and any(c.condition == "main" for c in pairing.criteria):
            found = Threshold(finding="not_applicable")
        else:
            margins = least_margins(rows, difficulty.criteria).reindex(list(difficulty.levels))
            found = threshold(list(difficulty.levels.values()), margins)
        yield pairing.experiment, pairing.env, agent, difficulty.name, *found
