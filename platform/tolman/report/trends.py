"""Scores with their intervals against one quantity, with a line for each agent."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pandas.api.types import is_any_real_numeric_dtype

from tolman.report.style import VERMILION, Styles

_DODGE = 0.012
"""The share of the axis between neighbouring agents' points, so that no bar hides another."""


def draw_trend(
    axes: Axes, rows: pd.DataFrame, key: str, styles: Styles, criterion: float | None = None
) -> dict[Any, float]:
    """Plot each agent's score and interval against the column `key`.

    Numbers are joined by lines, on a logarithmic axis if that spreads them more evenly. Other
    values stand in the order of their rows, and only the bounds are joined.

    Args:
        axes: Where to draw.
        rows: At most one for each agent and value, with `agent`, `score`, `low` and `high`.
        key: The column for the horizontal axis.
        styles: Keyword arguments of `plot` for each agent. One without a marker is a bound.
        criterion: A score to mark.

    Returns:
        Where each value stands on the axis.
    """
    values = list(dict.fromkeys(rows[key]))
    numeric = is_any_real_numeric_dtype(rows[key]) and bool(np.isfinite(values).all())
    values = sorted(values) if numeric else values
    places, logarithmic = _places(values) if numeric else (np.arange(len(values)), False)
    place_of, span = dict(zip(values, places, strict=True)), np.ptp(places) or 1
    marked = [
        name for name, style in styles.items() if "marker" in style and name in set(rows.agent)
    ]
    gap = min(
        _DODGE * span if numeric else 0.12,
        0.6 * min(np.diff(places), default=1) / max(len(marked), 1),
    )
    for name, style in styles.items():
        own = rows[rows.agent == name].assign(place=lambda r: [place_of[v] for v in r[key]])
        own = own.sort_values("place")
        x = own.place + (
            gap * (marked.index(name) - (len(marked) - 1) / 2) if name in marked else 0
        )
        if name in marked:
            axes.vlines(x, own.low, own.high, color=style["color"], linewidth=1, alpha=0.6)
            axes.plot(x, own.score, **style, linestyle="-" if numeric else "none")
        elif len(own):
            axes.plot(x, own.score, **style, linewidth=1, marker="_", markersize=8, zorder=1)
    if criterion is not None:
        axes.axhline(criterion, color=VERMILION, linewidth=0.8, linestyle="-.", zorder=0)
    every = -(-len(values) // 9) if numeric else 1
    labels = [f"{value:g}" if numeric else str(value) for value in values[::every]]
    room = 36 * min(np.diff(places[::every]), default=span) / span  # Characters between two ticks.
    crowded = sum(map(len, labels)) > 36 or max(map(len, labels), default=0) > room
    slanted: Any = {"rotation": 30, "ha": "right"} if crowded else {}
    axes.set_xticks(places[::every], labels, **slanted)
    axes.set(xlabel=f"{key} (log scale)" if logarithmic else key, ylabel="score")
    if not numeric or len(values) == 1:
        axes.set_xlim(places[0] - 0.5, places[-1] + 0.5)
    if rows.score.dropna().between(0, 1).all():
        axes.set_ylim(-0.03, 1.03)
    return place_of


def _places(values: Sequence[float]) -> tuple[np.ndarray, bool]:
    """Where rising numbers stand on the axis, and whether that is at their logarithms."""
    plain = np.array(values, dtype=float)
    if len(plain) > 2 and plain[0] > 0:
        logarithms = np.log(plain)
        if _unevenness(logarithms) < _unevenness(plain) / 1.5:
            return logarithms, True
    return plain, False


def _unevenness(places: np.ndarray) -> float:
    gaps = np.diff(places)
    return float(gaps.max() / gaps.min())
