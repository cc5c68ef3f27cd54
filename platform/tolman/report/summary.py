"""A study's verdicts and main figures, as a piece of HTML for a notebook."""

import base64
from typing import Any

from matplotlib.figure import Figure

from tolman.core.manifest import label_text
from tolman.report import figures, style
from tolman.report.files import render, styled
from tolman.report.notices import notices
from tolman.report.page import template
from tolman.report.scoreboard import boards
from tolman.report.thresholds import threshold_boards
from tolman.storage.folder import Study

MOST_FIGURES = 4
"""A study with more tables than this shows no scores' figures: they are in its report."""


def render_summary(study: Study) -> str:
    """Like the report, it reads only the study's files, which hold nothing that is sealed."""
    scores, levels = list(boards(study)), list(threshold_boards(study))
    with styled():
        shown: list[Any] = [(b, _image(b.figure(style.styles(study)))) for b in levels]
        drawn = len(scores) <= MOST_FIGURES and not levels
        shown += [(b, _image(figures.scores(b)) if drawn else None) for b in scores]
    return template("summary.html.jinja").render(
        study=study, label=label_text(study.manifest), notices=notices(study), boards=shown
    )


def _image(figure: Figure) -> dict[str, Any]:
    """A PNG, since viewers of notebooks remove SVG from HTML."""
    png = base64.b64encode(render(figure, "png")).decode()
    return {"png": png, "width": round(96 * figure.get_figwidth())}
