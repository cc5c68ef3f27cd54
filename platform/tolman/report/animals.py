"""Published animals and people beside the agents, for the page and for the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tolman.analysis.statistics import ENOUGH_UNITS
from tolman.report import style
from tolman.report.numerals import interval
from tolman.report.panels import Chart, Panel, Part
from tolman.report.scoreboard import agent_order, marked_names, parts, rows_of
from tolman.storage.folder import Study
from tolman_experiments.figures import WIDTH, wrapped

# Colours that no agent has, short of a seventh; lines and markers differ too, for print in grey.
_SPECIES_LOOKS = (("black", "o-"), ("#7b3294", "s--"), ("#8c510a", "^:"))

_MATCH = (
    "r is Pearson's correlation between two groups' mean scores, and the gap is their mean "
    "absolute difference. The 95% intervals count each {label} as a unit. The match between the "
    "species is the yardstick. A constant pattern, as of an agent that always succeeds, has no r: "
    "read its gap."
)


@dataclass(frozen=True)
class Listing:
    """A table. A cell's lines are its mean, its interval and, if it needs one, its count."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def listings(study: Study) -> Iterator[Listing]:
    """Every table of the study, for the terminal."""
    for pairing, variant, _ in parts(study):
        yield from _listings(rows_of(study.animals, pairing, variant), study)


def panels(part: Part) -> Iterator[Panel]:
    """If the test has published subjects: their means, the matches, and a chart of each pattern."""
    table = part.rows(part.study.animals)
    if shown := list(_listings(table, part.study)):
        patterns = table[table.level.notna()].groupby("by", sort=False)
        charts = [
            Chart(
                f"{part.title} by {label}",
                f"Score by {label}. Each panel has one agent, and the species; with 95% intervals",
                _pattern(rows, str(label), part.styles),
            )
            for label, rows in patterns
        ]
        yield Panel(shown[0].title, "animals.html.jinja", {"listings": shown}, charts)


def _listings(table: pd.DataFrame, study: Study) -> Iterator[Listing]:
    if table.empty:
        return
    sources = dict(table.loc[table.source != "", ["group", "source"]].to_numpy())
    names = {agent: " ".join(name.split()) for agent, name in marked_names(study).items()}
    table = table.assign(name=table.group.where(table.source != "", table.group.map(names)))
    places = {agent: place for place, agent in enumerate(agent_order(study))}
    table = table.sort_values("group", key=lambda g: g.map(places).fillna(-1), kind="stable")
    yield _means(table[table.by == ""], sources)
    for label, rows in table[table.versus != ""].groupby("by", sort=False):
        kinds = rows.measure.replace({"correlation": "r with", "gap": "gap to"})
        header, lines = _grid(rows.assign(column=kinds + " " + rows.versus), 2)
        yield Listing(f"Match by {label}", ["", *header], lines, [_MATCH.format(label=label)])


def _means(rows: pd.DataFrame, sources: dict[str, str]) -> Listing:
    """A measure that fewer of a group's units have gives their number."""
    most = rows.groupby("name").n.transform("max")
    counted = rows.name + " (" + most.astype(str) + ")"
    header, lines = _grid(rows.assign(name=counted, column=rows.measure, fewer=rows.n < most), 3)
    notes = [f"{name.capitalize()}: {source}." for name, source in sources.items()]
    notes.append(
        "Means with 95% intervals, whose units are the subjects or cells counted in parentheses "
        f"(~: fewer than {ENOUGH_UNITS}, and so approximate)."
    )
    return Listing(f"Beside {' and '.join(sources)}", ["", *header], lines, notes)


def _grid(rows: pd.DataFrame, digits: int) -> tuple[list[str], list[list[str]]]:
    """The values of `column` as the header, and a line for each `name`."""
    cells = {(row["name"], row["column"]): _cell(row, digits) for row in rows.to_dict("records")}
    header, names = list(rows.column.unique()), rows.name.unique()
    return header, [[name, *(cells.get((name, c), "–") for c in header)] for name in names]


def _cell(row: dict[Any, Any], digits: int) -> str:
    if pd.isna(row["mean"]):
        return "–"
    lines = [f"{row['mean']:.{digits}f}", interval(row["n"], row["low"], row["high"])]
    return "\n".join([*lines, f"({row['n']})"] if row.get("fewer") else lines)


def _pattern(rows: pd.DataFrame, label: str, styles: style.Styles) -> Figure:
    """A panel for each agent, since their lines would hide each other near the ceiling."""
    species = rows.group[rows.source != ""].unique()
    across = min(len(styles), 3 if rows.level.nunique() <= 12 else 2)
    down = -(-len(styles) // across)
    figure = Figure(figsize=(WIDTH, 0.5 + 1.6 * down))
    for number, (agent, look) in enumerate(styles.items(), 1):
        axes = figure.add_subplot(down, across, number)
        for index, name in enumerate(species):
            own = rows[(rows.group == name) & (rows.source != "")]
            colour, line = _SPECIES_LOOKS[index % len(_SPECIES_LOOKS)]
            axes.fill_between(own.level, own.low, own.high, color=colour, alpha=0.12, linewidth=0)
            face = "white" if index else colour
            axes.plot(own.level, own["mean"], line, c=colour, mfc=face, lw=0.9, ms=2.5, label=name)
        own = rows[(rows.group == agent) & (rows.source == "")]
        axes.vlines(own.level, own.low, own.high, color=look["color"], linewidth=0.6)
        axes.plot(own.level, own["mean"], **look)[0].set_gid(None)
        axes.set(title=wrapped(look["gid"].replace("\n", " ")), ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5]))
    figure.supxlabel(label, fontsize="medium")
    figure.supylabel("score", fontsize="medium")
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper right", ncols=len(species), frameon=False)
    return figure
