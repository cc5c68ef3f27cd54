"""Curves over steps, on one grid for all of an agent's cells. The report and MLflow show these."""

import numpy as np
import pandas as pd

PRACTICE_BINS = 15
"""Per practice phase. Single episodes are too noisy to read."""

TRAINING_BINS = 32

_CELL = ["seed", "world"]
_LARGEST = 1e100
"""A value beyond this has diverged, and would overflow the axes of a plot."""


def practice_curves(episodes: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """From one agent's rows of `curves` for one phase: a column per cell, and a row per step.

    There is no row if some cell of its `results` never ended an episode.
    """
    width = -(-episodes.step.max() // PRACTICE_BINS)
    curves = _by_cell(episodes.assign(value=episodes.score, count=1), int(width))
    return curves if curves.shape[1] >= results.groupby(_CELL).ngroups else curves.iloc[:0]


def training_curves(logged: pd.DataFrame) -> pd.DataFrame:
    """The same from its rows of `training` for one metric. Their bins' widths are powers of 2."""
    width = 1 << (int(logged.step.max() - logged.step.min()) // TRAINING_BINS).bit_length()
    return _by_cell(logged, width)


def _by_cell(rows: pd.DataFrame, width: int) -> pd.DataFrame:
    """Each cell's mean in each bin, or else in its latest, at the steps where every cell has one.

    A mean before every cell has a value would be of the quick ones only.
    """
    sane = rows.value.where(rows.value.abs() < _LARGEST, np.inf)  # NaN would be skipped.
    binned = rows.assign(step=-(-rows.step // width) * width, value=sane * rows["count"])
    sums = binned.groupby(["step", *_CELL])[["value", "count"]].sum()
    means = (sums.value / sums["count"]).fillna(np.inf).unstack(_CELL)
    steps = range(int(binned.step.min()), int(binned.step.max()) + 1, width)
    return means.reindex(steps).ffill().replace(np.inf, np.nan).dropna()
