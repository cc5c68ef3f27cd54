"""Chooses the best of an agent's hyperparameter candidates."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tolman.config.schema import Rule
from tolman.core.cell import Finished, Outcome

MARGIN = 0.05
"""By how much of the scores' scale a candidate must beat the defaults, beyond a standard error."""

Table = dict[int, NDArray[np.float64]]
"""Each candidate's score and mastery on the same development cells, of shape (cells, 2)."""


def winner(searched: Finished, rule: Rule, mastery: float | None) -> int:
    """The number of the candidate to test. `mastery` is the least that counts as having learned.

    A candidate without a score on some cell cannot win. If none can, the defaults (0) are used.
    """
    rows = defaultdict(list)
    for job, outcome in searched:
        rows[job.candidate].append((outcome.measure("score"), outcome.measure("mastery")))
    table = {n: np.array(rows[n]) for n in sorted(rows) if not np.isnan(rows[n])[:, 0].any()}
    if not table:
        return 0
    return by_score(table) if rule == "score" else by_mastery(table, mastery)


def merit(outcomes: Sequence[Outcome], rule: Rule, threshold: float | None) -> float:
    """The one number that a searcher maximises: what the rule ranks this candidate by."""
    score, mastery = np.array([(o.measure("score"), o.measure("mastery")) for o in outcomes]).T
    if np.isnan(score).any():
        return -math.inf
    if rule == "score" or np.isnan(mastery).all():
        return float(score.mean())
    learned = float(np.nan_to_num(mastery).mean())
    return learned + float(score.mean()) if threshold is None or learned >= threshold else learned


def by_mastery(table: Table, threshold: float | None) -> int:
    """Candidates that learned the base task come first, and the defaults win unless beaten clearly.

    Those that learned it are ranked by score plus mastery, so that no luck on the score pays for a
    loss of mastery. If none did, their scores say nothing, and mastery alone ranks them.
    Defaults that miss the task in some cell get no favour over a candidate that masters it in all.
    """
    if all(np.isnan(cells[:, 1]).all() for cells in table.values()):
        merits = {n: cells[:, 0] for n, cells in table.items()}
    else:
        table = {n: np.nan_to_num(cells) for n, cells in table.items()}
        merits = {
            n: cells.sum(axis=1)
            for n, cells in table.items()
            if threshold is None or cells[:, 1].mean() >= threshold
        } or {n: cells[:, 1] for n, cells in table.items()}
    if 0 in merits:
        margin = MARGIN * max(np.nanmax(np.abs(cells)) for cells in table.values())
        clear = {n for n, m in merits.items() if _least(m - merits[0]) > margin}
        steady = {n for n in merits if threshold is not None and table[n][:, 1].min() >= threshold}
        contenders = {0} | clear | (set() if 0 in steady else steady)
        merits = {n: m for n, m in merits.items() if n in contenders}
    return max(merits, key=lambda n: merits[n].mean().round(12))


def by_score(table: Table) -> int:
    """The highest mean score, then mastery, then the earliest. Chance can beat a habit here."""
    means = {n: np.nan_to_num(cells.mean(axis=0), nan=-np.inf) for n, cells in table.items()}
    return max(means, key=lambda n: [round(mean, 12) for mean in means[n].tolist()])


def _least(gains: NDArray[np.float64]) -> float:
    """The mean less its standard error. One cell has none, and counts for half."""
    error = gains.std(ddof=1) / len(gains) ** 0.5 if len(gains) > 1 else abs(gains[0]) / 2
    return float(gains.mean() - error)
