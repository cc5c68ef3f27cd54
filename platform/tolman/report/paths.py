"""Agents' paths, drawn on the world of one probe."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from tolman.report.style import VERMILION
from tolman_experiments.figures import BLUE, GREEN

PANELS_PER_ROW = 7

_PROBE = ["seed", "world", "probe"]


def paths(scenes: list[dict[str, Any]], probes: pd.DataFrame, order: list[str]) -> Figure:
    """For each scene, a panel per agent: a dot where it takes control, and a star at the goal."""
    agents = [name for name in order if name in set(probes.agent)]
    lines = math.ceil(len(agents) / PANELS_PER_ROW)
    across = math.ceil(len(agents) / lines)
    height, width = np.ptp(scenes[0]["positions"], axis=0) + 2
    tall = 0.3 + 1.25 * float(np.clip(height / width, 0.4, 1.6))
    figure = Figure(figsize=(1.3 * across, tall * lines * len(scenes)))
    panels = figure.subplots(lines * len(scenes), across, squeeze=False).reshape(len(scenes), -1)
    for scene, row in zip(scenes, panels, strict=True):
        here = probes[(probes[_PROBE] == [scene[column] for column in _PROBE]).all(axis=1)]
        for axes in row:
            axes.set_axis_off()
        for agent, axes in zip(agents, row, strict=False):
            _draw(axes, scene, [json.loads(path) for path in here.path[here.agent == agent]])
            axes.set(title=agent, aspect="equal" if height > 2 else "auto")
    return figure


def _draw(axes: Axes, scene: dict[str, Any], walks: list[list[int]]) -> None:
    points = np.array(scene["positions"], dtype=float)[:, ::-1]
    passages = list(points[scene["passages"]])
    axes.add_collection(LineCollection(passages, color="#d9dde1", lw=3.5, capstyle="round"))
    for passage in scene["blocks"]:
        axes.plot(*points[passage].mean(axis=0), "X", color=VERMILION, markersize=6)
    if scene["goal"] is not None:
        axes.plot(*points[scene["goal"]], "*", color=GREEN, markersize=9)
    for walk in walks:
        # Jitter shows how often a passage was taken.
        jitter = np.random.default_rng(0).normal(0, 0.05, (len(walk), 2))
        axes.plot(*(points[walk] + jitter).T, color=BLUE, lw=0.9)
        axes.plot(*points[walk[0]], "o", color="black", markersize=3.5)
    axes.margins(0.08)
    axes.invert_yaxis()
