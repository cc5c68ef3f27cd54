"""The headline of a study, laid out once for both the terminal and the page."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tolman.analysis.statistics import ENOUGH_UNITS, Estimate
from tolman.core.manifest import CriterionEntry, PairingEntry
from tolman.storage.folder import Study

APPROXIMATE = f"~ marks an interval on fewer than {ENOUGH_UNITS} cells, which is approximate."


@dataclass(frozen=True)
class Line:
    """One agent's score. `verdict` names the bound for the two that get none."""

    agent: str
    bound: bool
    n: int
    mean: float
    low: float
    high: float
    mastery: float
    gains: list[Estimate]
    further: list[Estimate]
    verdict: str


@dataclass(frozen=True)
class Board:
    """One condition of one test in one variant of a family, from the lower bound to the upper."""

    title: str
    part: str
    protocol: str
    departures: list[str]
    column: tuple[str, ...]
    criteria: list[CriterionEntry]
    lines: list[Line]
    notes: list[str]
    further: list[str]
    """The measures that the experiment wants shown beside its score."""
    least_mastery: float | None

    @property
    def provenance(self) -> str:
        changed = f", changed in {', '.join(self.departures)}" if self.departures else ""
        return f"Protocol {self.protocol}{changed}."

    @property
    def rule(self) -> str:
        if any(criterion["threshold"] is None for criterion in self.criteria):
            return "The criteria are sealed. Once they are revealed, run the study again."
        terms = [f"{_label(criterion)} > {criterion['threshold']:g}" for criterion in self.criteria]
        if not terms:
            return "There is no criterion here, and so no pass or fail."
        rule = f"To pass, the interval's lower end must show {', '.join(terms)}."
        if self.has_mastery and self.least_mastery is not None:
            rule += f" Mastery is of the base task; under {self.least_mastery:g} it is not_learned."
        return rule

    @property
    def header(self) -> list[str]:
        gains = [_label(criterion) for criterion in self.criteria if criterion["control"]]
        mastery = ["mastery"] * self.has_mastery
        return ["agent", "cells", "score", "95% interval", *gains, *mastery, "verdict"]

    @property
    def rows(self) -> list[list[str]]:
        return [
            [
                line.agent,
                str(line.n),
                number(line.mean),
                interval(line.n, line.low, line.high),
                *(f"{number(g.mean)} {interval(g.n, g.low, g.high)}" for g in line.gains),
                *[number(line.mastery)] * self.has_mastery,
                line.verdict,
            ]
            for line in self.lines
        ]

    def further_table(self, *, intervals: bool) -> tuple[list[str], list[list[str]]]:
        def text(found: Estimate) -> str:
            ends = f"\n{interval(found.n, found.low, found.high)}"
            return number(found.mean) + ends * (intervals and found.n > 1)

        header = ["agent", *(name.replace("_", " ") for name in self.further)]
        return header, [[line.agent, *map(text, line.further)] for line in self.lines]

    @property
    def approximate(self) -> bool:
        return any(1 < line.n < ENOUGH_UNITS for line in self.lines)

    @property
    def has_mastery(self) -> bool:
        return any(not math.isnan(line.mastery) for line in self.lines)


def agent_order(study: Study) -> list[str]:
    """From the lower bound to the upper."""
    agents = study.manifest["config"]["agents"]
    return sorted(
        agents, key=lambda name: {"lower": 0, None: 1, "upper": 2}[agents[name].get("bound")]
    )


def parts(study: Study) -> Iterator[tuple[PairingEntry, str, str]]:
    """Each pairing of the manifest with each of its variants, and a title for the two."""
    for pairing in study.manifest["pairings"]:
        for variant in rows_of(study.summary, pairing).variant.unique():
            named = f"{pairing['varied'] or ''} {variant}".strip()
            yield pairing, variant, title_of(pairing) + f" ({named})" * bool(variant)


def title_of(pairing: PairingEntry) -> str:
    """A benchmark in the world of its own name is named once."""
    return " on ".join(dict.fromkeys([pairing["experiment"], pairing["env"]]))


def rows_of(table: pd.DataFrame, pairing: PairingEntry, variant: str | None = None) -> pd.DataFrame:
    rows = table[(table.experiment == pairing["experiment"]) & (table.env == pairing["env"])]
    return pd.DataFrame(rows if variant is None else rows[rows.variant == variant])


def boards(study: Study) -> Iterator[Board]:
    agents = study.manifest["config"]["agents"]
    for pairing, variant, title in parts(study):
        rows = rows_of(study.summary, pairing, variant)
        criteria: dict[str, list[CriterionEntry]] = defaultdict(list, main=[])
        for criterion in pairing["criteria"]:
            criteria[criterion["condition"]].append(criterion)
        last = variant == rows_of(study.summary, pairing).variant.iloc[-1]
        measures = pairing["columns"]
        for condition, own in criteria.items():
            lines = [
                _line(
                    name,
                    agents[name].get("bound"),
                    rows[rows.agent == name],
                    condition,
                    own,
                    measures,
                )
                for name in agent_order(study)
                if (rows.agent == name).any()
            ]
            further = [condition] * (condition != "main")
            names = [pairing["experiment"], pairing["env"], variant, *further]
            column = tuple(dict.fromkeys(filter(None, names)))
            notes = pairing["notes"] * (last and not further)
            whole = ", ".join([title, *further])
            yield Board(
                whole,
                title,
                pairing["protocol"],
                pairing["departures"],
                column,
                own,
                lines,
                notes,
                measures,
                pairing["mastery"],
            )


def number(value: float) -> str:
    return "–" if math.isnan(value) else f"{round(value, 2) + 0.0:.2f}"


def interval(n: int, low: float, high: float) -> str:
    return "–" if n < 2 else f"{'~' * (n < ENOUGH_UNITS)}[{number(low)}, {number(high)}]"


def _label(criterion: CriterionEntry) -> str:
    return f"gain over {criterion['control']}" if criterion["control"] else "score"


def _line(
    agent: str,
    bound: str | None,
    rows: pd.DataFrame,
    condition: str,
    criteria: list[CriterionEntry],
    further: list[str],
) -> Line:
    blank = {"n": 0, "mean": math.nan, "low": math.nan, "high": math.nan, "verdict": ""}
    found: dict[tuple[str, str], Any] = defaultdict(lambda: blank)
    found.update({(row["condition"], row["measure"]): row for row in rows.to_dict("records")})
    score = found[condition, "score"]
    gains = [found[f"{condition}-{c['control']}", "score"] for c in criteria if c["control"]]
    return Line(
        agent=agent,
        bound=bound is not None,
        **{name: score[name] for name in ("n", "mean", "low", "high")},
        mastery=found[condition, "mastery"]["mean"],
        gains=[_estimate(gain) for gain in gains],
        further=[_estimate(found[condition, measure]) for measure in further],
        verdict=f"{bound} bound" if bound else score["verdict"],
    )


def _estimate(row: dict[str, Any]) -> Estimate:
    return Estimate(*(row[name] for name in Estimate._fields))
