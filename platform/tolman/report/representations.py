"""What each agent with `representation()` tells of places: its measures, and its rate maps."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tolman.report.numerals import number
from tolman.report.panels import Chart, Panel, Part
from tolman_experiments.figures import PALE, WIDTH

TITLE, TEMPLATE = "What it represents", "representations.html.jinja"
CAPTION = "Rate maps of the units that place explains best, in one world (dark: low; yellow: high)"
RANGED = ("decoding", "correlation")
"""The agent's own measures, which are shown with their range over its cells."""
COLUMNS = {
    "decoding": "place decoded",
    "decoding_recent": "from recent observations",
    "decoding_last": "from the last one",
    "chance": "chance",
    "correlation": "distances, ρ",
    "correlation_recent": "ρ of recent observations",
}
LABEL_WIDTH, TITLE_HEIGHT, GAP = 0.9, 0.16, 0.1
"""In inches."""


def panels(part: Part) -> Iterator[Panel]:
    table = part.rows(part.study.representations)
    if table.empty:
        return
    measured, unread = table[table.problem == ""], table[table.problem != ""]
    by_agent = {a: own for a in part.styles if len(own := measured[measured.agent == a])}
    values = {
        "header": ["agent", "cells", "units", *COLUMNS.values()],
        "rows": [[agent, *_line(own)] for agent, own in by_agent.items()],
        "problems": list(unread.groupby(["agent", "problem"], sort=False).size().items()),
    }
    maps = {
        agent: found
        for agent, own in by_agent.items()
        for text in own.maps[own.maps != ""][:1]
        if (found := json.loads(text))["units"]
    }
    charts = [Chart(f"{part.title} rate maps", CAPTION, rate_maps(maps))] if maps else []
    yield Panel(TITLE, TEMPLATE, values, charts)


def rate_maps(maps: dict[str, dict[str, Any]]) -> Figure:
    """A row for each agent. All mazes share one set of axes, in inches, which is far quicker."""
    spans = [np.ptp(own["positions"], axis=0) + 1 for own in maps.values()]
    across = 8 if np.max(spans) <= 12 else 4
    side = (WIDTH - LABEL_WIDTH) / across
    row_height = side * min(1, max(rows / columns for rows, columns in spans)) + TITLE_HEIGHT
    figure = Figure(figsize=(WIDTH, row_height * len(maps)), dpi=200)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(row_height * len(maps), 0))
    axes.set_axis_off()
    for row, ((agent, own), span) in enumerate(zip(maps.items(), spans, strict=True)):
        top, pitch = row * row_height + TITLE_HEIGHT, (side - GAP) / span.max()
        maze = (own["positions"] - np.min(own["positions"], axis=0) + 0.5)[:, ::-1] * pitch
        units, rates = own["units"][:across], np.array(own["rates"][:across])
        corners = [(LABEL_WIDTH + side * column, top) for column in range(len(units))]
        points = maze + np.array(corners)[:, None]
        passages = points[:, own["passages"]].reshape(-1, 2, 2)
        lines = LineCollection(list(passages), color=PALE, lw=25 * pitch, zorder=0, rasterized=True)
        axes.add_collection(lines, autolim=False)
        rates -= rates.min(axis=1, keepdims=True)
        rates /= np.where(rates.any(axis=1), rates.max(axis=1), 1)[:, None]
        x, y = points[:, own["places"]].reshape(-1, 2).T
        size = (0.68 * 72 * pitch) ** 2
        axes.scatter(x, y, size, rates.ravel(), marker="s", vmin=0, vmax=1, lw=0, rasterized=True)
        name = agent if len(agent) <= 13 else f"{agent[:6]}…{agent[-6:]}"
        axes.text(0.02, top + span[0] * pitch / 2, name, va="center", fontsize=7)
        for (left, _), unit in zip(corners, units, strict=True):
            axes.text(left, top - 0.02, str(unit), fontsize=7)
    return figure


def _line(cells: pd.DataFrame) -> Iterator[str]:
    yield str(len(cells))
    yield "–".join(dict.fromkeys(f"{n:,.0f}" for n in (cells.units.min(), cells.units.max())))
    for column in COLUMNS:
        values = cells[column].dropna()
        low, high = number(values.min()), number(values.max())
        spread = f" ({low}\xa0to\xa0{high})" if column in RANGED and low != high else ""
        yield number(values.mean()) + spread
