"""The report: one HTML page that needs no other file."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter

import jinja2
import pandas as pd

from tolman.analysis.comparisons import by_measure
from tolman.analysis.people import people_in
from tolman.analysis.tables import trainings
from tolman.core.manifest import label_text
from tolman.report import numerals, scoreboard
from tolman.report.notices import distinct_failures, notices
from tolman.report.replay.links import Links
from tolman.report.sections import Section
from tolman.report.usage import usage_table
from tolman.storage.files import json_text
from tolman.storage.folder import Study

_FOLDERS = re.compile(r'(?<=File ")[^"]*/')
"""Folder names in a traceback, which could identify the author in a blind review."""


def template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tolman.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": numerals.number,
        "percent": numerals.percent,
        "json": json_text,
    }
    return templates.get_template(name)


def render_page(
    study: Study, sections: Sequence[Section], images: Mapping[str, bytes], files: Sequence[str]
) -> str:
    """`images` has the SVG of each chart, by its name, and `files` the names in `figures/`."""
    return template("page.html.jinja").render(
        study=study,
        replay=Links(study.manifest),
        config=study.manifest["config"],
        label=label_text(study.manifest),
        notices=notices(study),
        agents=scoreboard.agent_order(study),
        sections=sections,
        files=files,
        columns=[(n, board) for n, part in enumerate(sections, 1) for board, _ in part.boards],
        images={name: base64.b64encode(svg).decode() for name, svg in images.items()},
        measures=_measures(study),
        comparisons=_comparisons(study),
        candidates=_candidates(study),
        compute=_compute(study),
        machines=_machines(study),
        pretraining=_pretraining(study),
        usage=usage_table(study.manifest.get("usage", ())),
        failures=[(title, _FOLDERS.sub("", error)) for title, error in distinct_failures(study)],
    )


def _estimates(table: pd.DataFrame, *labels: str) -> list[list[str]]:
    """For each row: its test, the labels filled in from its columns, its mean and its interval."""
    return [
        [
            *(label.format_map(row) for label in ("{experiment} {env} {variant}", *labels)),
            numerals.number(row["mean"]),
            numerals.interval_of(row),
        ]
        for row in table.to_dict("records")
    ]


def _measures(study: Study) -> list[list[str]]:
    """The score of each condition, controls too, leads to its replay. A contrast has none."""
    rows = _estimates(study.summary, "{agent}", "{condition}", "{measure}")
    links, conditions = Links(study.manifest), set(study.results.condition)
    for row, of in zip(rows, study.summary.to_dict("records"), strict=True):
        if of["measure"] == "score" and of["condition"] in conditions:
            names = ("experiment", "env", "variant", "condition", "agent")
            row[-2] = links.to(row[-2], **{name: of[name] for name in names})
    return rows


def _comparisons(study: Study) -> list[list[str]]:
    sides = "{agent} {condition} − {other_agent} {other_condition}"
    return [
        [*row, f"{p:.2g}"]
        for measure, table in by_measure(study.comparisons)
        for row, p in zip(_estimates(table, sides, measure), table.p_holm, strict=True)
    ]


def _compute(study: Study) -> list[list[str]]:
    rows, once = [], trainings(study.results)
    for agent in (a for a in scoreboard.agent_order(study) if a not in people_in(study.manifest)):
        tested = once[once.agent == agent]
        searched = study.search.cpu_seconds[study.search.agent == agent].sum()
        counted = "updates" in tested and tested.updates.notna().any()
        updates = tested.updates.sum() if counted else None
        totals = (tested.steps.sum(), updates, searched, tested.cpu_seconds.sum())
        rows.append([agent, *("–" if total is None else f"{total:,.0f}" for total in totals)])
    return rows


def _machines(study: Study) -> dict[str, list[str]]:
    """Each machine whose CPU times are shown, with the agents whose cells those are."""
    agents: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in study.manifest.get("published", ()):
        for machine in entry["machines"] if not entry["stage"].startswith("home") else ():
            agents[", ".join(map(" ".join, machine.items()))][entry["agent"]] = None
    return {machine: list(own) for machine, own in agents.items()}


def _pretraining(study: Study) -> list[list[str]]:
    return [
        [
            f"{e['experiment']} {e['env']}",
            e["agent"],
            *(f"{n:,}" for n in (e["steps"], e["solver_actions"])),
            *(f"{n:,.0f}" for n in (e["cpu_seconds"], e["total_cpu_seconds"])),
            "; ".join(e["outside_weights"]) or "–",
        ]
        for e in study.manifest.get("pretraining", ())
    ]


def _candidates(study: Study) -> list[list[str]]:
    columns = ["experiment", "env", "agent", "candidate"]
    won = {itemgetter(*columns)(winner) for winner in study.manifest["winners"]}
    return [
        [
            f"{experiment} {env}",
            str(agent),
            f"{candidate}{' (chosen)' if (experiment, env, agent, candidate) in won else ''}",
            *map(numerals.number, rows[["score", "mastery"]].mean(skipna=False)),
            ", ".join(f"{k} {v}" for k, v in json.loads(rows.settings.iloc[0]).items())
            or "defaults",
        ]
        for (experiment, env, agent, candidate), rows in study.search.groupby(columns, sort=False)
    ]
