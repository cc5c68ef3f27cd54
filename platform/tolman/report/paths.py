"""The maze of a probe, with its routes and blocks, and agents' paths on it."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tolman.report.style import COLOURS, VERMILION
from tolman_experiments.figures import BLUE, GREEN, ORANGE, WIDTH, wrapped

PANELS_PER_ROW = 5

Scene = dict[str, Any]

_PROBE = ["seed", "world", "probe"]
_ROUTE_COLOURS = (ORANGE, BLUE, GREEN, *COLOURS[3:])


def maze(scenes: list[Scene], probes: pd.DataFrame) -> Figure:
    """A panel for each scene that has a title of its own, with the routes that its test names."""
    shown = list({scene["title"]: scene for scene in scenes}.values())
    figure = Figure(figsize=(WIDTH, 0.8 + 2.8 * _shape(shown[0], 0.3, 1.1)))
    names = list(dict.fromkeys(name for scene in shown for name, _ in scene["routes"]))
    key: dict[str, Any] = {}
    for axes, scene in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        points = _draw_maze(axes, scene, 1.4)
        # The first is on top, where routes share passages.
        for name, places in reversed(scene["routes"]):
            colour = _ROUTE_COLOURS[names.index(name) % len(_ROUTE_COLOURS)]
            axes.plot(*points[places].T, color=colour, lw=2.2, label=name, zorder=1.5)
        for _, (start, *_) in _walks(scene, probes)[:1]:
            axes.plot(*points[start], "o", color="black", markersize=5, label="start")
        axes.set_title(scene["title"], y=1)
        key |= {label: line for line, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    labels = [*names, *(label for label in key if label not in names)]
    handles = [key[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=6, frameon=False)
    return figure


def paths(scenes: list[Scene], probes: pd.DataFrame, order: list[str]) -> Figure:
    """For each scene, a panel per agent: a dot where it takes control, and a star at the goal."""
    agents = {name: wrapped(name, 16) for name in order if name in set(probes.agent)}
    lines = math.ceil(len(agents) / PANELS_PER_ROW)
    across = math.ceil(len(agents) / lines)
    titles = 0.13 * max(title.count("\n") + 2 for title in agents.values())
    tall = titles + (1.2 if lines == 1 else 1) * _shape(scenes[0], 0.4, 1.2)
    figure = Figure(figsize=(WIDTH / PANELS_PER_ROW * across, (0.2 + tall * lines) * len(scenes)))
    for scene, part in zip(scenes, figure.subfigures(len(scenes), squeeze=False).flat, strict=True):
        if scene.get("title"):  # Older studies have none.
            part.suptitle(scene["title"], x=0.01, ha="left", fontsize="medium", weight="bold")
        walks = _walks(scene, probes)
        for number, (agent, title) in enumerate(agents.items(), 1):
            axes = part.add_subplot(lines, across, number)
            axes.set_title(title, y=1)  # Or Matplotlib would measure the hidden ticks to place it.
            points = _draw_maze(axes, scene, 1)
            for walk in (walk for walker, walk in walks if walker == agent):
                # Jitter shows how often a passage was taken.
                jitter = np.random.default_rng(0).normal(0, 0.05, (len(walk), 2))
                axes.plot(*(points[walk] + jitter).T, color=BLUE, lw=0.9)
                axes.plot(*points[walk[0]], "o", color="black", markersize=3.5)
    return figure


def _walks(scene: Scene, probes: pd.DataFrame) -> list[tuple[str, list[int]]]:
    """Each agent's path in the scene."""
    here = probes[(probes[_PROBE] == [scene[column] for column in _PROBE]).all(axis=1)]
    walks = zip(here.agent, map(json.loads, here.path), strict=True)
    return [(agent, walk) for agent, walk in walks if walk]


def _shape(scene: Scene, least: float, most: float) -> float:
    """Its height ÷ its width, within these limits."""
    height, width = np.ptp(scene["positions"], axis=0) + 2
    return float(np.clip(height / width, least, most))


def _draw_maze(axes: Axes, scene: Scene, scale: float) -> NDArray[np.float64]:
    """Draw its passages, blocks and goal, and return each place's (x, y)."""
    points = np.array(scene["positions"], dtype=float)[:, ::-1]
    width = scale * min(3.5, 50 / (np.ptp(points) + 1))
    # One line with a gap after each passage, which is drawn far sooner than a line for each.
    passages = np.insert(points[scene["passages"]], 2, np.nan, axis=1).reshape(-1, 2)
    axes.plot(*passages.T, color="#d3d8dd", lw=width, solid_capstyle="round", zorder=1)
    for passage in scene["blocks"]:
        middle = points[passage].mean(axis=0)
        axes.plot(*middle, "X", color=VERMILION, mec="white", mew=0.5, ms=6 * scale, label="block")
    if scene["goal"] is not None:
        axes.plot(*points[scene["goal"]], "*", color=GREEN, markersize=9 * scale, label="goal")
    axes.margins(0.08)
    axes.invert_yaxis()
    axes.set_axis_off()
    axes.set_aspect("equal" if np.ptp(points[:, 1]) else "auto")
    return points
