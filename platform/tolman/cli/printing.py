"""Plain text and tables in a terminal."""

import sys
from collections.abc import Sequence
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_STYLES = {"pass": "bold green", "fail": "red", "withheld": "yellow", "unvalidated": "yellow"}
_STYLES |= dict.fromkeys(("FAILED", "WRONG", "MISSED"), "bold red")


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def in_notebook() -> bool:
    """Whether output goes to a Jupyter kernel, which poses as a terminal but has no cursor."""
    return type(sys.stdout).__module__.startswith("ipykernel.")


def plain_console(*, shared: bool = False) -> Console:
    """A console that interprets no markup in users' text, and does not wrap paths.

    One that is `shared` with other processes prints plain lines, and no progress bar.
    """
    return Console(
        markup=False,
        highlight=False,
        emoji=False,
        soft_wrap=True,
        force_jupyter=False,
        force_terminal=False if shared or in_notebook() else None,
    )


def print_table(console: Console, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A narrow terminal folds the text; nothing is ever cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell, _STYLES.get(cell.rpartition(" ")[2], "")) for cell in row))
    width = console.width
    if not console.is_terminal:
        console.width = 240
    console.print(table, soft_wrap=False)
    console.width = width
