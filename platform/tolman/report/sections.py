"""What the report shows of each test and variant."""

from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.figure import Figure

from tolman.config.targets import find_class
from tolman.core.manifest import PairingEntry
from tolman.errors import InputError
from tolman.report import curves, figures, paths, style
from tolman.report.scoreboard import Board, boards, parts, rows_of, title_of
from tolman.storage.folder import Study
from tolman_experiments.figures import TestFigure


@dataclass(frozen=True)
class Plate:
    """A figure, its caption, and a name for its file. Without a figure, the caption says why."""

    name: str
    caption: str
    figure: Figure | None


@dataclass(frozen=True)
class Section:
    title: str
    boards: list[tuple[Board, Plate]]
    plates: list[Plate]


def sections(study: Study) -> Iterator[Section]:
    """To be called, and the figures drawn, under `style.SETTINGS`."""
    styles, every_board = style.styles(study), list(boards(study))
    for pairing in study.manifest["pairings"]:
        summary, results = rows_of(study.summary, pairing), rows_of(study.results, pairing)
        if sizes := curves.over_sizes(summary, results, pairing["varied"] or "variant", styles):
            title = title_of(pairing)
            yield Section(f"{title}, by size", [], [Plate(f"{title} sizes", "Scaling", sizes)])
    for pairing, variant, title in parts(study):
        own = [board for board in every_board if board.part == title]
        scored = [(b, Plate(f"{b.title} scores", "Scores", figures.scores(b))) for b in own]
        here = set(rows_of(study.results, pairing, variant).agent)
        present = {agent: look for agent, look in styles.items() if agent in here}
        plates = _plates(study, pairing, variant, title, present) if present else ()
        yield Section(title, scored, list(plates))


def _plates(
    study: Study, pairing: PairingEntry, variant: str, title: str, styles: style.Styles
) -> Iterator[Plate]:
    comparisons, summary, probes, practice = (
        rows_of(table, pairing, variant)
        for table in (study.comparisons, study.summary, study.probes, study.curves)
    )
    if variant == rows_of(study.summary, pairing).variant.iloc[0] and practice.empty:
        practice = rows_of(study.curves, pairing, "")  # One training may serve every variant.
    if len(between := comparisons[comparisons.agent != comparisons.other_agent]):
        figure = figures.differences(between, list(styles))
        yield Plate(f"{title} differences", "Paired differences in score", figure)
    if pairing["figure"]:
        try:
            own = find_class(pairing["figure"], "figure", TestFigure)
        except InputError as error:
            yield Plate("", f"This test's own figure is left out. {error}", None)
        else:
            drawing: TestFigure = own(summary, probes, pairing["test"]["settings"], styles)
            yield Plate(f"{title} {own.__name__}", drawing.title, style.with_legend(drawing.draw()))
    for phase, rows in practice[practice.condition == "main"].groupby("phase"):
        yield Plate(f"{title} {phase}", str(phase).capitalize(), curves.over_practice(rows, styles))
    where = (pairing["experiment"], pairing["env"], variant)
    scenes = [
        s for s in study.manifest["scenes"] if (s["experiment"], s["env"], s["variant"]) == where
    ]
    if scenes:
        figure = paths.paths(scenes, probes[probes.condition == "main"], list(styles))
        yield Plate(
            f"{title} paths",
            "Paths in two probes of the first cell (dot: start; star: goal; cross: block)",
            figure,
        )
