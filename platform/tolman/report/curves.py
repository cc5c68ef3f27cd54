"""Curves with a line per agent: over the size of the world, and over steps of practice."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from tolman.report.style import Styles, with_legend

BINS = 15
"""Per practice phase. Single episodes are too noisy to read."""


def scaling_curves(
    summary: pd.DataFrame, results: pd.DataFrame, varied: str, styles: Styles
) -> Figure | None:
    """Where the variants are numbers: each measure of `main`, and CPU time, against them."""
    cpu = results[results.condition == "main"].groupby(["variant", "agent"]).cpu_seconds
    cpu_rows = cpu.agg(["mean"]).reset_index().assign(measure="CPU seconds")
    rows = pd.concat([summary[summary.condition == "main"], cpu_rows])
    rows = rows.assign(size=pd.to_numeric(rows.variant, errors="coerce")).sort_values("size")
    if rows["size"].isna().any() or rows["size"].nunique() < 2:
        return None
    measures = ["score", *sorted(set(rows.measure) - {"score", "mastery"}, reverse=True)]
    figure = Figure(figsize=(2 * len(measures) + 1.3, 2.6))
    panels = figure.subplots(1, len(measures), squeeze=False)[0]
    for axes, measure in zip(panels, measures, strict=True):
        for agent, style in styles.items():
            if len(own := rows[(rows.measure == measure) & (rows.agent == agent)]):
                sizes = own["size"]
                axes.plot(sizes, own["mean"], **style)
                axes.fill_between(sizes, own.low, own.high, color=style["color"], alpha=0.1, lw=0)
        axes.set(xlabel=varied, ylabel=measure.replace("_", " "), xticks=rows["size"].unique())
        if measure == "CPU seconds" and (rows["mean"][rows.measure == measure] > 0).all():
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
    return with_legend(figure)


def learning_curves(curves: pd.DataFrame, styles: Styles) -> Figure:
    """The mean over cells of the episodes that ended in each bin, or else of the latest."""
    figure = Figure(figsize=(6.5, 2.6))
    axes = figure.subplots()
    width = math.ceil(curves.step.max() / BINS)
    steps = width * np.arange(1, 1 + math.ceil(curves.step.max() / width))
    curves = curves.assign(step=width * np.ceil(curves.step / width))
    for number, (agent, style) in enumerate(styles.items()):
        if len(own := curves[curves.agent == agent]):
            by_cell = own.pivot_table(index="step", columns=["seed", "world"], values="score")
            # A mean before every cell has ended an episode would be of the quick ones only.
            means = by_cell.reindex(steps).ffill().mean(axis=1, skipna=False)
            # Markers in turn, so that agents whose lines coincide can all be seen.
            axes.plot(steps, means, markevery=(number % 5, 5), **style)
    axes.set(xlabel="steps of practice", ylabel="score", xlim=(0, None))
    return with_legend(figure)
