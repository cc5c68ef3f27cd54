"""What happened in the probes that failed, for each agent."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tolman.report.numerals import percent
from tolman.report.panels import Panel, Part

TITLE, TEMPLATE = "What went wrong", "failures.html.jinja"


def panels(part: Part) -> Iterator[Panel]:
    """A table for the scored probes of each condition that is judged, and one for mastery."""
    table = part.rows(part.study.failed_probes)
    conditions = [board.condition for board in part.boards]
    # Where conditions share a training, their mastery probes would only repeat those of `main`.
    unlearned = [b.condition for b in part.boards if "not_learned" in (x.verdict for x in b.lines)]
    shown = [(condition, "score") for condition in conditions]
    shown += [(condition, "mastery") for condition in dict.fromkeys(["main", *unlearned])]
    meanings = about["measures"] if (about := part.pairing.get("about")) else {}
    tables = [
        {"condition": condition, "measure": measure, "meaning": meanings.get(measure, "")}
        | _table(rows, list(part.styles))
        for condition, measure in shown
        if len(rows := table[(table.condition == condition) & (table.measure == measure)])
    ]
    lacking = [agent for agent in part.styles if agent not in set(table.agent)]
    values = {"part": part, "tables": tables, "lacking": _why_lacking(part, lacking)}
    yield Panel(TITLE, TEMPLATE, values)


def _table(rows: pd.DataFrame, order: list[str]) -> dict[str, Any]:
    """The names, commonest first; and each agent's count and share of each, "" for success."""
    names = rows[rows.failure != ""].groupby("failure").share.sum()
    lines = [
        {
            "agent": agent,
            "probes": own["count"].sum(),
            "shares": {x["failure"]: (x["count"], x["share"]) for x in own.to_dict("records")},
            "wall": percent(own.bumps.sum() / own.steps.sum()) if own.bumps.notna().all() else "–",
        }
        for agent in order
        if len(own := rows[rows.agent == agent])
    ]
    commonest = names.sort_values(ascending=False, kind="stable").index
    return {"names": list(commonest), "lines": lines, "walls": rows.bumps.notna().any()}


def _why_lacking(part: Part, agents: list[str]) -> str:
    manifest = part.study.manifest
    if not agents:
        return ""
    if manifest.get("sealed"):
        return "The names of failures are sealed with the worlds."
    if "failed_probes" not in manifest.get("rows", ()):
        return "This study was stored before failures had names. Run it again to get them."
    return f"The test gives no names to the failures of {', '.join(agents)}."
