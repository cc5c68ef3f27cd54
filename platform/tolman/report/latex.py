"""The scores and verdicts as LaTeX tables. They need the booktabs package."""

import textwrap

from tolman.analysis.statistics import ENOUGH_UNITS, Estimate
from tolman.core.manifest import label_text
from tolman.report.notices import notices
from tolman.report.scoreboard import Board, Line, boards, number
from tolman.storage.folder import Study

_DAGGER = "†"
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
    "\n": " ",
}


def render_table(study: Study) -> str:
    """A tabular for each board, so that a page can end between any two."""
    notes = (label_text(study.manifest), *notices(study))
    comments = "\n".join(f"% {' '.join(note.split())}" for note in notes)
    foot = f"{study.manifest['label'].capitalize()} study."
    tables = "\n\\par\\bigskip\n".join(_tabular(board, foot) for board in boards(study))
    return f"{comments}\n{{\\small\\setlength{{\\tabcolsep}}{{3pt}}\n{tables}\\par}}\n"


def escape(text: str) -> str:
    return text.translate(str.maketrans(_SPECIAL))


def _tabular(board: Board, foot: str) -> str:
    controls = [criterion["control"] for criterion in board.criteria if criterion["control"]]
    further = [h for h, has in (("Least gain", controls), ("Mastery", board.has_mastery)) if has]
    header = ["Agent", "Cells", "Score", "95% interval", *further, "Verdict"]
    sentences = (board.provenance, *board.validation)
    notes = [*(line for text in sentences for line in textwrap.wrap(text, 75)), foot]
    if board.approximate:
        notes[-1] += f" * Approximate: fewer than {ENOUGH_UNITS} cells."
    for line in (line for line in board.lines if line.pretraining):
        notes += textwrap.wrap(f"{_DAGGER} Pre-training of {line.agent}: {line.pretraining}.", 75)
    if controls:
        notes.append(f"Least gain: by its lower end, over {', '.join(controls)}.")
    across = rf"\multicolumn{{{len(header)}}}{{l}}"
    return "\n".join(
        [
            rf"\noindent\begin{{tabular}}{{lrrc{'r' * len(further)}l}}",
            rf"{across}{{\emph{{{escape(board.title)}}}}} \\",
            r"\toprule",
            _row(header),
            r"\midrule",
            *(_row(_cells(line, board)) for line in board.lines),
            r"\bottomrule",
            *(rf"{across}{{\footnotesize {escape(note)}}} \\" for note in notes),
            r"\end{tabular}",
        ]
    )


def _cells(line: Line, board: Board) -> list[str]:
    least = sorted(line.gains, key=lambda gain: gain.low if gain.n > 1 else gain.mean)[:1]
    return [
        *(
            line.agent + (_DAGGER if line.pretraining else ""),
            str(line.n),
            number(line.mean),
            _interval(line),
        ),
        *(f"{number(gain.mean)} {_interval(gain)}" for gain in least),
        *([number(line.mastery)] if board.has_mastery else []),
        line.verdict.replace("_", " "),
    ]


def _interval(found: Line | Estimate) -> str:
    ends = f"[{number(found.low)}, {number(found.high)}]"
    return "–" if found.n < 2 else ends + ("*" if found.n < ENOUGH_UNITS else "")


def _row(cells: list[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"
