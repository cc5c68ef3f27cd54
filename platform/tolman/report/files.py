"""Writes the report, its figures as PDF, and the LaTeX table."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from unittest.mock import patch

import matplotlib as mpl
from fontTools import subset
from matplotlib.figure import Figure

from tolman.report import style
from tolman.report.latex import render_table
from tolman.report.page import render_page
from tolman.report.scoreboard import agent_order, boards
from tolman.report.sections import sections
from tolman.report.verdicts import verdict_grid
from tolman.storage.files import write_atomically
from tolman.storage.folder import Study

_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
_LISTED = re.compile(r'<meta name="figures" content="([^"]*)">')


def write_report(study: Study, folder: Path) -> None:
    """Write it, and remove the figures that only an earlier report there had."""
    with styled():
        shown, images = list(sections(study)), {}
        pdfs = {
            "verdicts.pdf": render(verdict_grid(list(boards(study)), agent_order(study)), "pdf")
        }
        for chart in (chart for section in shown for chart in section.every_chart):
            if chart.figure:
                images[chart.name] = render(chart.figure, "svg")
                pdfs[re.sub(r"\W+", "-", chart.name.lower()) + ".pdf"] = render(chart.figure, "pdf")
    for name, pdf in pdfs.items():
        write_atomically(folder / "figures" / name, pdf)
    stale = _listed_figures(folder / "report.html") - pdfs.keys()
    for path in (path for path in folder.glob("figures/*.pdf") if path.name in stale):
        path.unlink()
    write_atomically(folder / "table.tex", render_table(study))
    write_atomically(folder / "report.html", render_page(study, shown, images, list(pdfs)))


def _listed_figures(page: Path) -> set[str]:
    """Those that a report wrote. The folder may also hold a paper's own figures."""
    found = _LISTED.search(page.read_text("utf-8", "replace")) if page.is_file() else None
    return set(found[1].split()) if found else set()


@contextmanager
def styled() -> Iterator[None]:
    """Make and render figures within this."""
    with mpl.rc_context(style.SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout not applied")  # For odd names.
        yield


def render(figure: Figure, kind: str) -> bytes:
    """The same bytes for the same figure."""
    buffer, dpi = io.BytesIO(), 200 if kind == "png" else "figure"
    with mpl.rc_context({"figure.constrained_layout.use": False}), _only_glyphs_embedded():
        # It is laid out only once. While it has an engine, `savefig` also draws it twice.
        if figure.axes and (engine := figure.get_layout_engine()):
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind])
    return buffer.getvalue()


def _only_glyphs_embedded() -> AbstractContextManager[object]:
    """A PDF places each glyph itself. Subsetting a font's rules for that takes half of its time."""
    make_options = subset.Options

    def options(**given: object) -> object:
        made = make_options(**given)
        made.drop_tables += ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
        return made

    return patch.object(subset, "Options", options)
