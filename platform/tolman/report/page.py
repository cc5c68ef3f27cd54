"""The report: one HTML page that needs no other file."""

import base64
import json
import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import jinja2

from tolman.core.manifest import label_text
from tolman.report import scoreboard
from tolman.report.notices import distinct_failures, notices
from tolman.report.sections import Section
from tolman.storage.folder import Study

_FOLDERS = re.compile(r'(?<=File ")[^"]*/')
"""In a traceback. They would name the author to a reviewer."""


def render_page(study: Study, sections: Sequence[Section], images: Mapping[str, bytes]) -> str:
    """`images` has the SVG of each plate, by its name."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tolman.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": scoreboard.number, "json": _json}
    return templates.get_template("page.html.jinja").render(
        study=study,
        config=study.manifest["config"],
        label=label_text(study.manifest),
        notices=notices(study),
        agents=scoreboard.agent_order(study),
        sections=sections,
        columns=[(n, board) for n, part in enumerate(sections, 1) for board, _ in part.boards],
        images={name: base64.b64encode(svg).decode() for name, svg in images.items()},
        approximate=scoreboard.APPROXIMATE,
        measures=_measures(study),
        comparisons=_comparisons(study),
        candidates=_candidates(study),
        compute=_compute(study),
        failures=[
            (heading, _FOLDERS.sub("", error)) for heading, error in distinct_failures(study)
        ],
    )


def _comparisons(study: Study) -> list[list[str]]:
    return [
        [
            f"{row['experiment']} {row['env']} {row['variant']}",
            "{agent} {condition} − {other_agent} {other_condition}".format_map(row),
            scoreboard.number(row["mean"]),
            scoreboard.interval(row["n"], row["low"], row["high"]),
            f"{row['p_holm']:.2g}",
        ]
        for row in study.comparisons.to_dict("records")
    ]


def _compute(study: Study) -> list[list[str]]:
    """One training may give many rows of results, each of which repeats its cost."""
    rows, trainings = [], study.results.drop_duplicates(["cell", "steps", "cpu_seconds"])
    for agent in scoreboard.agent_order(study):
        tested = trainings[trainings.agent == agent]
        searched = study.search.cpu_seconds[study.search.agent == agent].sum()
        updates = tested.updates.sum() if "updates" in tested else 0
        totals = (tested.steps.sum(), updates, searched, tested.cpu_seconds.sum())
        rows.append([agent, *(f"{total:,.0f}" for total in totals)])
    return rows


def _measures(study: Study) -> list[list[str]]:
    return [
        [
            f"{row['experiment']} {row['env']} {row['variant']}",
            *(row["agent"], row["condition"], row["measure"], scoreboard.number(row["mean"])),
            scoreboard.interval(row["n"], row["low"], row["high"]),
        ]
        for row in study.summary.to_dict("records")
    ]


def _candidates(study: Study) -> list[list[str]]:
    columns = ["experiment", "env", "agent", "candidate"]
    won = {itemgetter(*columns)(winner) for winner in study.manifest["winners"]}
    return [
        [
            f"{experiment} {env}",
            str(agent),
            f"{candidate}{' (chosen)' * ((experiment, env, agent, candidate) in won)}",
            *map(scoreboard.number, rows[["score", "mastery"]].mean(skipna=False)),
            ", ".join(f"{k} {v}" for k, v in json.loads(rows.settings.iloc[0]).items())
            or "defaults",
        ]
        for (experiment, env, agent, candidate), rows in study.search.groupby(columns, sort=False)
    ]


def _json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
