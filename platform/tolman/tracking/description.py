"""The Markdown on a parent run's page, which is the first that `tolman ui` shows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from tolman.core.manifest import label_text
from tolman.storage.folder import Study
from tolman.tracking.runs import EXPERIMENT_ID, RUN_ID

MAX_LENGTH = 7500
"""MLflow cuts a tag at 8,000 characters, and the links' ids are still to be filled in."""


def while_running(study: str, done: int, total: int) -> str:
    links = [_runs("Seeds so far", study, "test"), _runs("Candidates", study, "search")]
    return f"**{done:,} of {total:,} cells are done.** {' · '.join(links)}"


def of_study(study: Study) -> str:
    """Links to the comparisons, each agent's scores and intervals, and what tuning chose."""
    own = study.manifest["id"]
    links = [
        _runs("Compare the agents' charts and curves", own, "agent"),
        _runs("Seeds", own, "test"),
        *([_runs("Candidates", own, "search")] if len(study.search) else []),
        f"[Report](#/experiments/{EXPERIMENT_ID}/runs/{RUN_ID}/artifacts/report.html)",
    ]
    lines = [" · ".join(links), "", *_scores(study), "", text(label_text(study.manifest))]
    return fitted([*lines, "", *_winners(study)])


def fitted(lines: Iterable[str]) -> str:
    """As many of the lines as MLflow takes."""
    if len(whole := "\n".join(lines)) <= MAX_LENGTH:
        return whole
    return whole[:MAX_LENGTH].rpartition("\n")[0] + "\n\nThe rest is in the report."


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return [f"|{'|'.join(row)}|" for row in (header, ["---"] * len(header), *rows)]


def text(words: object) -> str:
    """A user's words, which must not be read as markup."""
    return re.sub(r"[^\w ,.=-]|(?<![^\W_])_|_(?![^\W_])", lambda c: f"&#{ord(c[0])};", str(words))


def _runs(title: str, study: str, stage: str) -> str:
    query = quote(f"tags.study = '{study}' and tags.stage = '{stage}'")
    return (
        f"[{title}](#/experiments/{EXPERIMENT_ID}/runs?searchFilter={query}&compareRunsMode=CHART)"
    )


def _scores(study: Study) -> list[str]:
    rows = study.summary.query("condition == 'main' and measure == 'score'").to_dict("records")
    parts = [part for part in ("experiment", "env", "variant") if len({r[part] for r in rows}) > 1]
    found = {(" ".join(r[part] for part in parts).strip(), r["agent"]): r for r in rows}
    tests, agents = (list(dict.fromkeys(names)) for names in zip(*found, strict=True))
    return table(
        ["agent", *(text(test) or "score [95% interval]" for test in tests)],
        ([text(a), *(_estimate(found.get((test, a))) for test in tests)] for a in agents),
    )


def _estimate(row: dict[Any, Any] | None) -> str:
    if row is None or not row["n"]:
        return "not run"
    interval = f" [{row['low']:.2f}, {row['high']:.2f}]" if row["n"] > 1 else ""
    return f"**{row['mean']:.2f}**{interval} {row['verdict'].replace('_', ' ')}"


def _winners(study: Study) -> Iterator[str]:
    tuned = set(study.search.agent)
    rows = [
        [
            text(winner["agent"]),
            text(f"{winner['experiment']} {winner['env']}"),
            text(", ".join(f"{k}={v}" for k, v in winner["settings"].items()) or "the defaults"),
        ]
        for winner in study.manifest["winners"]
        if winner["agent"] in tuned
    ]
    if rows:
        yield from table(["agent", "test", "winning hyperparameters"], rows)
