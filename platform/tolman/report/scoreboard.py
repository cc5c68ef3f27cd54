"""A study's main tables of scores, shared by the terminal, the HTML page and LaTeX."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tolman.analysis.people import NOT_JUDGED
from tolman.analysis.statistics import ENOUGH_UNITS, MOST_UNITS, Estimate
from tolman.analysis.tables import PUBLISHED, RUN
from tolman.core.manifest import (
    CriterionEntry,
    PairingEntry,
    Standing,
    pretraining_text,
    pretraining_texts,
)
from tolman.planning.protocols import built_in_protocols
from tolman.report.numerals import interval, number, percent, signed_interval
from tolman.storage.folder import Study

APPROXIMATE = f"~ marks an interval on fewer than {ENOUGH_UNITS} cells, which is approximate."
OF_PEOPLE = (
    "For people the unit is the person, whose worlds are averaged first. They are neither copied "
    "for each probe nor audited, and so are not judged."
)
OF_THE_RELEASE = (
    "Published cells came with Tolman, and were run on another machine, in worlds that were "
    "checked to be the same."
)
APART = "Where people stand alone, their task was not that of any agent here."


@dataclass(frozen=True)
class Line:
    """One agent's row. For the two bounds, which get no verdict, `verdict` names the bound.

    `published` says how much of it came with the release, if any did.
    """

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
    cells_to_settle: float
    pretraining: str = ""
    lead: str = ""
    published: str = ""

    @property
    def name(self) -> str:
        """The agent as a figure names it."""
        return f"{self.agent} ({self.pretraining})" if self.pretraining else self.agent

    @property
    def are_people(self) -> bool:
        return self.verdict == NOT_JUDGED

    @property
    def origin(self) -> str:
        return "–" if self.are_people else self.published or RUN

    @property
    def count(self) -> str:
        """The number of cells, or of people."""
        if not self.are_people:
            return str(self.n)
        return {0: "–", 1: "1 person"}.get(self.n, f"{self.n} people")


@dataclass(frozen=True)
class Board:
    """The table for one condition of one test and variant, with a line per agent."""

    title: str
    part: str
    pairing: PairingEntry
    variant: str
    condition: str
    column: tuple[str, ...]
    criteria: list[CriterionEntry]
    lines: list[Line]
    notes: list[str]
    audited: bool
    standing: Standing | None = None

    @property
    def footnotes(self) -> list[str]:
        rule = self.rule if self.audited else ""
        approximate = APPROXIMATE if self.approximate else ""
        published = OF_THE_RELEASE if self.has_published else ""
        notes = (self.provenance, rule, *self.validation, approximate, published, self.hints)
        return list(filter(None, (*notes, *self.notes, *(line.lead for line in self.lines))))

    @property
    def hints(self) -> str:
        """What it would take to settle each `inconclusive`."""
        return " ".join(
            f"{line.agent} is too near the criterion for {MOST_UNITS:,} cells to settle."
            if math.isinf(line.cells_to_settle)
            else f"A new study of about {line.cells_to_settle:,.0f} cells (seeds × worlds) "
            f"would settle {line.agent}."
            for line in self.lines
            if not math.isnan(line.cells_to_settle)
        )

    @property
    def validation(self) -> list[str]:
        """The best impostor's score beside each criterion, and what validation did not cover."""
        if not self.standing:
            return []
        entry, terms = self.standing["entry"], []
        for criterion in self.criteria:
            name = "-".join(filter(None, (criterion["condition"], criterion["control"])))
            if entry and (best := entry["best"].get(name)):
                limit = criterion["threshold"]
                against = "" if limit is None else f", against {limit:g}"
                terms.append(
                    f"{_label(criterion)} {number(best['score'])} ({best['agent']}){against}"
                )
        found = f"Best shortcuts found in validation: {'; '.join(terms)}." if terms else ""
        return list(filter(None, (found, self.standing["note"])))

    @property
    def provenance(self) -> str:
        name, changed = self.pairing["protocol"], ", ".join(self.pairing["departures"])
        named = f"Protocol {name}, changed in {changed}." if changed else f"Protocol {name}."
        return " ".join(filter(None, (named, caveat_of(self.pairing), *self.people_notes)))

    @property
    def people_notes(self) -> list[str]:
        played = [line.are_people for line in self.lines]
        return [] if not any(played) else [OF_PEOPLE, APART] if all(played) else [OF_PEOPLE]

    @property
    def heading(self) -> list[str]:
        """The parts of `title`, for a reader who does not know the ids."""
        condition = [] if self.condition == "main" else [self.condition.replace("_", " ")]
        return [*readable(self.pairing, self.variant), *condition]

    @property
    def to_pass(self) -> str:
        """The criteria in brief, unless they are sealed."""
        known = [c for c in self.criteria if c["threshold"] is not None]
        terms = [f"{_label(criterion)} > {criterion['threshold']:g}" for criterion in known]
        return ", ".join(terms)

    @property
    def rule(self) -> str:
        if any(criterion["threshold"] is None for criterion in self.criteria):
            return "The criteria are sealed. Once they are revealed, run the study again."
        if not self.criteria:
            return "There is no criterion here, and so no pass or fail."
        rule = f"To pass, the interval's lower end must show {self.to_pass}."
        if self.has_mastery and (least := self.pairing["mastery"]) is not None:
            rule += f" Mastery is of the base task; under {least:g} it is not_learned."
        return rule

    @property
    def header(self) -> list[str]:
        gains = [_label(criterion) for criterion in self.criteria if criterion["control"]]
        mastery = ["mastery"] if self.has_mastery else []
        before = ["origin"] if self.has_published else []
        before += ["pre-training"] if self.has_pretraining else []
        return ["agent", *before, "cells", "score", "95% interval", *gains, *mastery, "verdict"]

    @property
    def rows(self) -> list[list[str]]:
        return [
            [
                line.agent,
                *([line.origin] if self.has_published else []),
                *([line.pretraining or "–"] if self.has_pretraining else []),
                line.count,
                number(line.mean),
                interval(line.n, line.low, line.high),
                *(f"{number(g.mean)} {signed_interval(g.n, g.low, g.high)}" for g in line.gains),
                *([number(line.mastery)] if self.has_mastery else []),
                line.verdict,
            ]
            for line in self.lines
        ]

    def further_table(self, *, intervals: bool) -> tuple[list[str], list[list[str]]]:
        """The header and rows for the measures that the experiment lists under `columns`."""

        def text(found: Estimate) -> str:
            ends = f"\n{interval(found.n, found.low, found.high)}"
            return number(found.mean) + (ends if intervals and found.n > 1 else "")

        header = ["agent", *(name.replace("_", " ") for name in self.pairing["columns"])]
        return header, [[line.name, *map(text, line.further)] for line in self.lines]

    @property
    def approximate(self) -> bool:
        return any(1 < line.n < ENOUGH_UNITS for line in self.lines)

    @property
    def has_pretraining(self) -> bool:
        return any(line.pretraining for line in self.lines)

    @property
    def has_published(self) -> bool:
        return any(line.published for line in self.lines)

    @property
    def has_mastery(self) -> bool:
        return any(not math.isnan(line.mastery) for line in self.lines)


def agents_of(*studies: Study) -> dict[str, dict[str, Any]]:
    """The config of each agent that is in any of the studies."""
    return {
        n: agent for study in studies for n, agent in study.manifest["config"]["agents"].items()
    }


def marked_names(*studies: Study) -> dict[str, str]:
    """Each agent's name for a legend, which says if it imitates a solver or has outside weights."""
    entries: list[Any] = [
        entry for study in studies for entry in study.manifest.get("pretraining", ())
    ]
    names = {}
    for name in agents_of(*studies):
        own = [entry for entry in entries if entry["agent"] == name]
        solver, outside = (any(e[k] for e in own) for k in ("solver_actions", "outside_weights"))
        marks = pretraining_text(0, solver=solver, outside=outside).replace(", ", ",\n")
        names[name] = f"{name}\n({marks})" if marks else name
    return names


def agent_order(*studies: Study) -> list[str]:
    """From the lower bound to the upper."""
    agents = agents_of(*studies)
    rank = {"lower": 0, None: 1, "upper": 2}
    return sorted(agents, key=lambda name: rank[agents[name].get("bound")])


def parts(study: Study) -> Iterator[tuple[PairingEntry, str, str]]:
    """Each pairing of the manifest with each of its variants, and a title for the two."""
    for pairing in study.manifest["pairings"]:
        for variant in rows_of(study.summary, pairing).variant.unique():
            named = f"{pairing['varied'] or ''} {variant}".strip()
            yield pairing, variant, title_of(pairing) + (f" ({named})" if variant else "")


def title_of(pairing: PairingEntry) -> str:
    """A benchmark in the world of its own name is named once."""
    return " on ".join(dict.fromkeys([pairing["experiment"], pairing["env"]]))


def readable(pairing: PairingEntry, variant: str) -> list[str]:
    """The test's title, its family unless that has the test's name, and any variant."""
    about = pairing.get("about")
    family = pairing["env"] if pairing["env"] != pairing["experiment"] else ""
    named = variant if variant[:1].isalpha() else f"{pairing['varied'] or ''} {variant}".strip()
    title = (about and about["title"]) or pairing["experiment"]
    return list(filter(None, (title, family.replace("_", " "), variant and named)))


def caveat_of(pairing: PairingEntry) -> str:
    """What is known to pass its protocol without a map, if that has been superseded."""
    return built_in_protocols().get(pairing["protocol"].partition("+")[0], "")


def rows_of(table: pd.DataFrame, pairing: PairingEntry, variant: str | None = None) -> pd.DataFrame:
    rows = table[(table.experiment == pairing["experiment"]) & (table.env == pairing["env"])]
    return pd.DataFrame(rows if variant is None else rows[rows.variant == variant])


def boards(study: Study) -> Iterator[Board]:
    config, before = study.manifest["config"], pretraining_texts(study.manifest)
    for pairing, variant, part in parts(study):
        rows = rows_of(study.summary, pairing, variant)
        criteria: dict[str, list[CriterionEntry]] = defaultdict(list, main=[])
        for criterion in pairing["criteria"]:
            criteria[criterion["condition"]].append(criterion)
        last = variant == rows_of(study.summary, pairing).variant.iloc[-1]
        agents = {a: config["agents"][a].get("bound") for a in agent_order(study)}
        published = _published(study, pairing, variant)
        for condition, own in criteria.items():
            lines = [
                _line(name, bound, rows[rows.agent == name], condition, own, pairing["columns"])
                for name, bound in agents.items()
                if (rows.agent == name).any()
            ]
            where = pairing["experiment"], pairing["env"]
            lines = [replace(x, pretraining=before.get((*where, x.agent), "")) for x in lines]
            lines = [replace(x, published=published.get(x.agent, "")) for x in lines]
            lines = [
                replace(x, lead=_lead(study, pairing, variant, condition, x.agent))
                if x.verdict == "not_learned"
                else x
                for x in lines
            ]
            suffix = [] if condition == "main" else [condition]
            level = f"{pairing['varied']} {variant}" if pairing.get("difficulty") else variant
            names = [pairing["experiment"], pairing["env"], level, *suffix]
            column = tuple(dict.fromkeys(filter(None, names)))
            notes = pairing["notes"] if last and not suffix else []
            title = ", ".join([part, *suffix])
            known = {(s["variant"], s["condition"]): s for s in pairing.get("validation", ())}
            standing = known.get((variant, condition))
            yield Board(
                title,
                part,
                pairing,
                variant,
                condition,
                column,
                own,
                lines,
                notes,
                config["audited"],
                standing,
            )


def _label(criterion: CriterionEntry) -> str:
    return f"gain over {criterion['control']}" if criterion["control"] else "score"


def _published(study: Study, pairing: PairingEntry, variant: str) -> dict[str, str]:
    """Such as `published`, `20 of 40 published` or `tuning published`, for agents with any."""
    if "origin" not in study.search:
        return {}
    search, texts = rows_of(study.search, pairing), {}
    for agent, rows in rows_of(study.results, pairing, variant).groupby("agent"):
        tested = rows.drop_duplicates("cell").origin == PUBLISHED
        if tested.any():
            share = "" if tested.all() else f"{tested.sum()} of {len(tested)} "
            texts[str(agent)] = share + PUBLISHED
        elif (search.origin[search.agent == agent] == PUBLISHED).any():
            texts[str(agent)] = f"tuning {PUBLISHED}"
    return texts


def _lead(study: Study, pairing: PairingEntry, variant: str, condition: str, agent: str) -> str:
    """What most often went wrong in the agent's mastery probes."""
    rows = rows_of(study.failed_probes, pairing)
    rows = rows[(rows.agent == agent) & (rows.condition == condition) & (rows.measure == "mastery")]
    if (rows.variant == variant).any():  # Otherwise one training serves all the variants.
        rows = rows[rows.variant == variant]
    counts = rows[rows.failure != ""].groupby("failure")["count"].sum()
    if counts.empty:
        return ""
    lead = f"{agent} {counts.idxmax()} in {counts.max()} of {rows['count'].sum()} mastery probes"
    wall = rows.bumps.sum() / rows.steps.sum()
    return f"{lead}; {percent(wall)} of its steps there hit a wall." if wall else f"{lead}."


def _line(
    agent: str,
    bound: str | None,
    rows: pd.DataFrame,
    condition: str,
    criteria: list[CriterionEntry],
    further: list[str],
) -> Line:
    blank = Estimate(0, math.nan, math.nan, math.nan)
    found: dict[tuple[str, str], Estimate] = defaultdict(lambda: blank)
    verdicts: dict[tuple[str, str], str] = defaultdict(str)
    needed: dict[tuple[str, str], float] = defaultdict(lambda: math.nan)
    for row in rows.to_dict("records"):
        key = row["condition"], row["measure"]
        needed[key] = row.get("cells_to_settle", math.nan)  # Older studies lack the column.
        found[key], verdicts[key] = Estimate(*(row[f] for f in Estimate._fields)), row["verdict"]
    return Line(
        agent,
        bound is not None,
        *found[condition, "score"],
        mastery=found[condition, "mastery"].mean,
        gains=[found[f"{condition}-{c['control']}", "score"] for c in criteria if c["control"]],
        further=[found[condition, measure] for measure in further],
        verdict=f"{bound} bound" if bound else verdicts[condition, "score"],
        cells_to_settle=needed[condition, "score"],
    )
