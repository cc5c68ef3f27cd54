"""The Markdown on a parent run's page."""

import re
from collections.abc import Iterable, Sequence

from tolman.core.manifest import label_text
from tolman.storage.folder import Study
from tolman.tracking.runs import EXPERIMENT_ID, RUN_ID, view_path

MAX_LENGTH = 7500
"""MLflow cuts a tag at 8,000 characters, and the links' ids are still to be filled in."""


def while_running(study: str, done: int, total: int) -> str:
    links = [
        _link("Seeds so far", study, "seeds", charts=True),
        _link("Tuning", study, "candidates"),
    ]
    return f"**{done:,} of {total:,} cells are done.** {' · '.join(links)}"


def of_study(study: Study) -> str:
    """Links to the saved views and the report, and the study's label."""
    own = study.manifest["id"]
    links = [
        _link("The agents, with intervals and tuned hyperparameters", own, "agents"),
        _link("Their charts and curves", own, "agents", charts=True),
        _link("Seeds", own, "seeds", charts=True),
        _link("Tuning", own, "candidates"),
        f"[Report](#/experiments/{EXPERIMENT_ID}/runs/{RUN_ID}/artifacts/report.html)",
    ]
    return fitted([" · ".join(links), "", text(label_text(study.manifest))])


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


def _link(title: str, study: str, view: str, *, charts: bool = False) -> str:
    return f"[{title}]({view_path(EXPERIMENT_ID, study, view, charts=charts)})"
