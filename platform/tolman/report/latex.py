"""The scores and verdicts as LaTeX tables. They need the booktabs package."""

import textwrap

from tolman.analysis.statistics import ENOUGH_UNITS, Estimate
from tolman.analysis.tables import PUBLISHED
from tolman.core.manifest import label_text
from tolman.report.notices import notices
from tolman.report.numerals import interval, number, signed_interval
from tolman.report.scoreboard import OF_THE_RELEASE, Board, Line, agent_order, boards
from tolman.report.verdicts import blocks, criteria_notes
from tolman.storage.folder import Study
from tolman_experiments.figures import wrapped

GRID_COLUMNS, NOTE_LETTERS = 4, 75
"""What fits the 345 points of the class `article`."""

_DAGGER, _DOUBLE_DAGGER = "†", "‡"
_SPECIAL = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a line break, LaTeX would read an optional argument, or a starred form.
    "*": "{*}",
    "–": "--",
    _DAGGER: r"\dag{}",
    _DOUBLE_DAGGER: r"\ddag{}",
    "\n": " ",
}


def render_table(study: Study) -> str:
    """The grid of agents × tests, if there are several, and then each board.

    Each is a tabular of its own, so that a page can end between any two.
    """
    notes = (label_text(study.manifest), *notices(study))
    comments = "\n".join(f"% {' '.join(note.split())}" for note in notes)
    foot = f"{study.manifest['label'].capitalize()} study."
    every, agents = list(boards(study)), agent_order(study)
    by_env = [
        [b for b in every if b.pairing["env"] == env]
        for env in dict.fromkeys(b.pairing["env"] for b in every)
    ]
    grids = [block for own in by_env for block in blocks(own, GRID_COLUMNS)] if every[1:] else []
    parts = [_grid(block, agents, foot) for block in grids] + [_board(b, foot) for b in every]
    tables = "\n\\par\\bigskip\n".join(parts)
    return f"{comments}\n{{\\small\\setlength{{\\tabcolsep}}{{3pt}}\n{tables}\\par}}\n"


def escape(text: str) -> str:
    return text.translate(str.maketrans(_SPECIAL))


def _grid(columns: list[Board], agents: list[str], foot: str) -> str:
    def cell(line: Line) -> str:
        verdict = "" if line.bound else f" {_verdict(line)}"
        text = escape(number(line.mean) + _marks(line) + verdict)
        return rf"\textbf{{{text}}}" if line.verdict == "pass" else text

    found = [{line.agent: cell(line) for line in board.lines} for board in columns]
    header = [_stacked("\n".join(wrapped(x, 14) for x in board.heading)) for board in columns]
    rows = [[_name(agent), *(own.get(agent, "not run") for own in found)] for agent in agents]
    notes = [*criteria_notes(columns), *_published_notes(columns), foot]
    tabular = _tabular("l" * (1 + len(columns)), "", ["Agent", *header], rows, notes)
    return rf"{{\footnotesize{tabular}}}"


def _board(board: Board, foot: str) -> str:
    controls = [criterion["control"] for criterion in board.criteria if criterion["control"]]
    further = [h for h, has in (("Least gain", controls), ("Mastery", board.has_mastery)) if has]
    header = ["Agent", "Cells", "Score", "95% interval", *further, "Verdict"]
    if board.approximate:
        foot += f" * Approximate: fewer than {ENOUGH_UNITS} cells."
    notes = [board.provenance, board.rule if board.audited else "", *board.validation, foot]
    notes += [
        f"{_DAGGER} Pre-training of {line.agent}: {line.pretraining}."
        for line in board.lines
        if line.pretraining
    ]
    notes += _published_notes([board])
    if controls:
        notes.append(f"Least gain: the lowest of the mean gains over {', '.join(controls)}.")
    for line in (line for line in board.lines if line.are_people):
        if absent := [name for name, gain in zip(controls, line.gains, strict=True) if not gain.n]:
            notes.append(f"That of people leaves out {', '.join(absent)}.")
    rows = [_cells(line, board) for line in board.lines]
    title = ", ".join(board.heading)
    return _tabular(f"lrrc{'r' * len(further)}l", title, [*map(escape, header)], rows, notes)


def _tabular(
    alignment: str, title: str, header: list[str], rows: list[list[str]], notes: list[str]
) -> str:
    """The header and the rows are LaTeX already. The title and the notes are text."""
    across = rf"\multicolumn{{{len(header)}}}{{l}}"
    lines = (line for note in notes for line in textwrap.wrap(note, NOTE_LETTERS))
    return "\n".join(
        [
            rf"\noindent\begin{{tabular}}{{{alignment}}}",
            *([rf"{across}{{\emph{{{escape(title)}}}}} \\"] if title else []),
            r"\toprule",
            _row(header),
            r"\midrule",
            *map(_row, rows),
            r"\bottomrule",
            *(rf"{across}{{\footnotesize {escape(line)}}} \\" for line in lines),
            r"\end{tabular}",
        ]
    )


def _cells(line: Line, board: Board) -> list[str]:
    least = sorted(line.gains, key=lambda gain: (not gain.n, gain.mean))[:1]
    texts = [
        *(line.count, number(line.mean), _interval(line)),
        *(f"{number(gain.mean)} {_interval(gain)}" for gain in least),
        *([number(line.mastery)] if board.has_mastery else []),
        _verdict(line),
    ]
    name = line.agent + _marks(line)
    return [_name(name, 12 if least else 21), *map(escape, texts)]


def _marks(line: Line) -> str:
    return (_DAGGER if line.pretraining else "") + (_DOUBLE_DAGGER if line.published else "")


def _published_notes(boards: list[Board]) -> list[str]:
    marked = [line for board in boards for line in board.lines if line.published]
    parts = (f"Of {x.agent}: {x.published}." for x in marked if x.published != PUBLISHED)
    return [" ".join([_DOUBLE_DAGGER, OF_THE_RELEASE, *dict.fromkeys(parts)])] if marked else []


def _verdict(line: Line) -> str:
    return line.verdict.replace("_", " ")


def _name(agent: str, letters: int = 16) -> str:
    return _stacked(wrapped(agent, letters)) if len(agent) > letters else escape(agent)


def _stacked(text: str) -> str:
    return r"\shortstack[l]{" + r"\\".join(map(escape, text.splitlines())) + "}"


def _interval(found: Line | Estimate) -> str:
    """An `Estimate` is a gain, and so is read for its sign."""
    text = (interval if isinstance(found, Line) else signed_interval)(
        found.n, found.low, found.high
    )
    return f"{text[1:]}*" if text.startswith("~") else text


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
