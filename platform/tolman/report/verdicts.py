"""The grid of agents × tests, as a figure."""

import math
import textwrap
from collections.abc import Sequence
from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from tolman.report.numerals import number
from tolman.report.scoreboard import Board
from tolman.report.style import GREY
from tolman_experiments.figures import BLUE, WIDTH, row_height, wrapped

MOST_COLUMNS = 9

_LOOKS = {
    "pass": ("✓", BLUE),
    "unvalidated": ("*", "#eadff0"),
    "inconclusive": ("?", "#fff4dc"),
    "fail": ("✗", "#f3b98d"),
    "not_learned": ("○", "#d9dde1"),
    "not_applicable": ("·", "white"),
    "withheld": ("!", "white"),
}
"""Each verdict's sign, which survives printing in grey, and its colour."""

_SMALL, _LINE = 7, 0.12
"""The size of headings and notes in points, and the height of one of their lines in inches."""


def blocks(boards: Sequence[Board], most: int) -> list[list[Board]]:
    """The boards by family, in the fewest blocks of about equal size."""
    envs = list(dict.fromkeys(board.pairing["env"] for board in boards))
    ordered = sorted(boards, key=lambda board: envs.index(board.pairing["env"]))
    size = math.ceil(len(ordered) / math.ceil(len(ordered) / most))
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def criteria_notes(boards: Sequence[Board]) -> list[str]:
    """A sentence for each test, with its protocol and criteria; and one for any pre-training."""

    def test(board: Board) -> str:
        changed = ", changed" if board.pairing["departures"] else ""
        return f"{board.heading[0]} ({board.pairing['protocol']}{changed})"

    notes = []
    for name, group in groupby(sorted(boards, key=test), test):
        own = list(group)
        terms = dict.fromkeys(
            ("" if board.condition == "main" else f"in {board.condition}, ") + board.to_pass
            for board in own
            if board.audited and board.to_pass
        )
        least = own[0].pairing["mastery"]
        mastery = f" Not learned: mastery under {least:g}." if terms and least is not None else ""
        notes.append(f"{name}: {'; '.join(terms) or 'no criteria shown'}.{mastery}")
    before = {(x.agent, x.pretraining): None for b in boards for x in b.lines if x.pretraining}
    return [
        "Mean scores. To pass, the lower end of the 95% interval must meet each criterion.",
        *notes,
        *dict.fromkeys(note for board in boards for note in board.people_notes),
        *(f"† Pre-training of {agent}: {text}." for agent, text in before),
    ]


def verdict_grid(boards: Sequence[Board], agents: list[str]) -> Figure:
    """Each agent's score and verdict on each board, with the criteria below."""
    parts = blocks(boards, MOST_COLUMNS)
    notes = [line for note in criteria_notes(boards) for line in textwrap.wrap(note, 115)]
    letters = 10 if len(parts[0]) > 6 else 14
    names = [wrapped(agent, letters + 10) for agent in agents]
    headings = [["\n".join(wrapped(x, letters) for x in b.heading) for b in own] for own in parts]
    above = sum(max(heading.count("\n") + 2 for heading in own) for own in headings)
    rows = len(parts) * len(agents) * row_height(names)
    figure = Figure(figsize=(WIDTH, 0.5 + rows + _LINE * (above + len(notes))))
    for row, (own, titles) in enumerate(zip(parts, headings, strict=True), 1):
        axes = figure.add_subplot(len(parts), 1, row)
        for column, board in enumerate(own):
            _draw_column(axes, column, board, agents)
        axes.set(xlim=(-0.5, max(4, len(parts[0])) - 0.5), ylim=(len(agents) - 0.5, -0.5))
        axes.set_xticks(range(len(own)), titles, fontsize=_SMALL)
        axes.set_yticks(range(len(agents)), names)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.set_frame_on(False)
    given = {line.verdict for board in boards for line in board.lines}
    if key := [
        Patch(facecolor=colour, edgecolor="#c4c9ce", label=f"{sign} {verdict.replace('_', ' ')}")
        for verdict, (sign, colour) in _LOOKS.items()
        if verdict in given
    ]:
        ncols = len(key) if len(key) < 6 else 4
        figure.legend(handles=key, loc="outside upper center", ncols=ncols, frameon=False)
    figure.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=_SMALL)
    return figure


def _draw_column(axes: Axes, column: int, board: Board, agents: list[str]) -> None:
    for line in board.lines:
        row, (sign, colour) = agents.index(line.agent), _LOOKS.get(line.verdict, ("", "none"))
        axes.add_patch(Rectangle((column - 0.48, row - 0.46), 0.96, 0.92, facecolor=colour, lw=0))
        text = f"{number(line.mean)}{'†' if line.pretraining else ''} {sign}".strip()
        ink = "white" if line.verdict == "pass" else GREY if line.bound else "black"
        axes.text(column, row, text, ha="center", va="center", color=ink)
