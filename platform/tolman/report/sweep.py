"""A sweep's table and plot of score against the swept keys, from its studies' folders."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tolman.report.files import render, styled
from tolman.report.numerals import interval, number
from tolman.report.scoreboard import APPROXIMATE, Board, boards
from tolman.report.style import styles
from tolman.report.trends import draw_trend
from tolman.storage.files import write_atomically
from tolman.storage.folder import Study, write_table
from tolman_experiments.figures import WIDTH, wrapped

MOST_PANELS = 24
"""More would be too small to read. `sweep.csv` has every row."""

_CHOOSE_A_TEST = ("experiment", "protocol")
"""Swept keys whose scores measure different things, and so share no panel."""


@dataclass(frozen=True)
class Sweep:
    """Finished studies, each with its value of every swept key."""

    studies: Sequence[tuple[Mapping[str, Any], Study]]

    @property
    def keys(self) -> list[str]:
        return list(self.studies[0][0])

    @cached_property
    def boards(self) -> list[tuple[Mapping[str, Any], Study, Board]]:
        return [(swept, study, board) for swept, study in self.studies for board in boards(study)]

    @cached_property
    def has_pretraining(self) -> bool:
        return any(board.has_pretraining for *_, board in self.boards)

    @cached_property
    def has_published(self) -> bool:
        return any(board.has_published for *_, board in self.boards)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each study, test and agent: those of the studies' own tables of scores."""
        columns = {key: self._column(key) for key in self.keys}
        return pd.DataFrame(
            {key: columns[key][as_text(value)] for key, value in swept.items()}
            | {
                "test": board.title,
                "protocol": board.pairing["protocol"],
                "departures": " ".join(board.pairing["departures"]),
                "agent": line.agent,
                "n": line.n,
                "score": line.mean,
                "low": line.low,
                "high": line.high,
                "mastery": line.mastery,
                "verdict": line.verdict,
                **({"pretraining": line.pretraining} if self.has_pretraining else {}),
                **({"origin": line.origin} if self.has_published else {}),
                "study": f"{study.path.parent.name}/{study.path.name}",
            }
            for swept, study, board in self.boards
            for line in board.lines
        )

    @property
    def shown(self) -> tuple[list[str], list[list[str]]]:
        """The header and rows for a terminal, with each agent's rows together."""
        table = self.table
        tests = ["test"] if table.test.nunique() > 1 else []
        keys = [key for key in self.keys if not tests or self._tells_apart(key)]
        mastery = ["mastery"] if table.mastery.notna().any() else []
        origin = ["origin"] if self.has_published else []
        agents = list(styles(*(study for _, study in self.studies)))
        ranks = {"test": list(dict.fromkeys(table.test)), "agent": agents}
        table = table.sort_values(
            list(ranks), key=lambda c: c.map(ranks[str(c.name)].index), kind="stable"
        )
        rows = [
            [
                *(as_text(row[name]) for name in (*tests, "agent", *keys, "n")),
                number(row["score"]),
                interval(row["n"], row["low"], row["high"]),
                *(number(row[name]) for name in mastery),
                row["verdict"],
                *([row["pretraining"]] if self.has_pretraining else []),
                *(row[name] for name in origin),
            ]
            for row in table.to_dict("records")
        ]
        header = [*tests, "agent", *keys, "cells", "score", "95% interval", *mastery, "verdict"]
        return header + (["pre-training"] if self.has_pretraining else []) + origin, rows

    @property
    def footnotes(self) -> list[str]:
        notes = list(dict.fromkeys(board.provenance for *_, board in self.boards))
        if any(board.approximate for *_, board in self.boards):
            notes.append(APPROXIMATE)
        if any(c["control"] for *_, board in self.boards for c in board.criteria):
            notes.append(
                "Some verdicts rest on gains over controls, which each study's report has."
            )
        return notes

    @property
    def axis(self) -> str:
        """The key to plot against: the number with the most values, or else any other key."""

        def merit(key: str) -> tuple[bool, int]:
            return pd.api.types.is_any_real_numeric_dtype(self.table[key]), self.table[
                key
            ].nunique()

        keys = [key for key in self.keys if key not in _CHOOSE_A_TEST and self._tells_apart(key)]
        return max(keys, key=merit, default="agent")

    def figure(self) -> Figure:
        """A panel for each test, and for each value of the keys that are not on the axis."""
        own = [(board, swept) for swept, _, board in self.boards for _ in board.lines]
        others = [key for key in self.keys if key != self.axis and self._tells_apart(key)]
        titles = [
            "\n".join([board.title, *(label({key: swept[key]}) for key in others)])
            for board, swept in own
        ]
        rows = self.table.assign(title=titles, criterion=[_criterion(board) for board, _ in own])
        panels = list(rows.groupby("title", sort=False))
        shown, looks = panels[:MOST_PANELS], styles(*(study for _, study in self.studies))
        across = min(len(shown), 2)
        down = -(-len(shown) // across)
        figure = Figure(figsize=(WIDTH, 0.8 + 2.6 * down))
        for place, (title, part) in enumerate(shown, 1):
            axes = figure.add_subplot(down, across, place)
            criterion = (
                part.criterion.iloc[0] if part.criterion.nunique(dropna=False) == 1 else None
            )
            draw_trend(axes, part, self.axis, looks, None if pd.isna(criterion) else criterion)
            axes.set_title("\n".join(wrapped(line, 40) for line in str(title).splitlines()))
        caption = "Means and 95% intervals."
        caption += " Dash-dotted: the criterion." if rows.criterion.notna().any() else ""
        caption += (
            f" The first {len(shown)} of {len(panels)} panels." if panels[MOST_PANELS:] else ""
        )
        figure.supxlabel(caption, fontsize="medium")
        if self.axis != "agent":
            keys = [Line2D([], [], **style) for style in looks.values()]
            names = ["\n".join(map(wrapped, style["gid"].splitlines())) for style in looks.values()]
            figure.legend(keys, names, loc="outside upper center", ncols=4, frameon=False)
        return figure

    def _tells_apart(self, key: str) -> bool:
        """Whether some test was run with several values of the key. If not, its title tells."""
        return bool(self.table.groupby("test")[key].nunique().max() > 1)

    def _column(self, key: str) -> dict[str, Any]:
        """What stands in the table for each value of a key: numbers, if all are, or else text."""
        values = [swept[key] for swept, _ in self.studies]
        numeric = all(type(value) in (int, float) for value in values)
        return {as_text(value): value if numeric else as_text(value) for value in values}


def write_sweep(sweep: Sweep, folder: Path) -> None:
    """Write `sweep.csv`, `sweep.png` and `sweep.pdf`."""
    write_table(folder / "sweep.csv", sweep.table)
    with styled():
        figure = sweep.figure()
        for kind in ("png", "pdf"):
            write_atomically(folder / f"sweep.{kind}", render(figure, kind))


def label(swept: Mapping[str, Any]) -> str:
    """Such as `seeds=5 profile=quick`."""
    return " ".join(f"{key}={as_text(value)}" for key, value in swept.items())


def as_text(value: Any) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{as_text(part)}" for key, part in value.items()) + "}"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _criterion(board: Board) -> float:
    """What the score itself must exceed, in a study that gives verdicts."""
    direct = [c["threshold"] for c in board.criteria if c["control"] is None and board.audited]
    return next((threshold for threshold in direct if threshold is not None), math.nan)
