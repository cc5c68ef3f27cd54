"""One display of a study's progress, with the time left."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from heapq import nlargest
from statistics import fmean
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from tolman.cli.printing import duration, in_notebook
from tolman.core.cell import STRETCHES

LINE_EVERY = 30
"""Seconds between progress lines when the output is not a terminal."""

REWRITE_EVERY = 0.5
"""Seconds between updates of the one progress line in a notebook."""

OUTLIER = 2.5
"""An agent's slowest cells, one for each worker, count as at most so many times the next."""

PATIENCE = 0.2
"""After this share of the cells, an agent whose turn has not come counts as an average one."""


@dataclass
class _Times:
    """The seconds that one agent's cells took. `slowest` has one more than there are workers."""

    count: int = 0
    total: float = 0.0
    slowest: list[float] = field(default_factory=list)

    def add(self, seconds: float, workers: int) -> None:
        self.count, self.total = self.count + 1, self.total + seconds
        self.slowest = nlargest(workers + 1, [*self.slowest, seconds])

    @property
    def usual(self) -> float:
        """The winsorised mean, since a worker's first cell also loads and compiles the code."""
        *first, warm = self.slowest
        excess = sum(max(0, seconds - OUTLIER * warm) for seconds in first)
        return (self.total - excess) / self.count


class StudyProgress:
    """Agents' cells differ a hundredfold in cost, so the time left is estimated agent by agent."""

    def __init__(self, console: Console, cells: Mapping[str, int]) -> None:
        self.console, self.left, self.total = console, Counter(cells), sum(cells.values())
        self.times: dict[str, _Times] = defaultdict(_Times)
        self.workers = 1.0
        self.printed = time.monotonic()
        self.line = ""
        self.bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("cells"),
            TimeElapsedColumn(),
            TextColumn("{task.fields[left]}"),
            console=console,
            transient=True,
            disable=not console.is_terminal,
            refresh_per_second=2,
        )
        self.task = self.bar.add_task("Starting", total=self.total, left="")

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self.bar.disable:
            self.bar.stop()
        self._rewrite("")

    def expect(self, cells: Mapping[str, int]) -> None:
        """Add each agent's further cells to the total."""
        self.left.update(cells)
        self.total += sum(cells.values())
        self.bar.update(self.task, total=self.total)

    def stage(self, name: str) -> None:
        self.bar.update(self.task, description=name)
        if in_notebook():
            self._rewrite(self._status())

    def note(self, text: str, *, warning: bool = False) -> None:
        self._rewrite("")
        self.console.print(text, style="yellow" if warning else None)

    def advance(self, agent: str, seconds: float | None = None) -> None:
        """Count a cell that took `seconds`, or (None) that was found in the store."""
        self.left[agent] -= 1
        if seconds is not None:
            self.times[agent].add(seconds, int(self.workers))
        self.bar.update(self.task, advance=1, left=self._time_left())
        due = time.monotonic() - self.printed > (REWRITE_EVERY if in_notebook() else LINE_EVERY)
        if self.bar.disable and seconds is not None and due:
            self.printed = time.monotonic()
            (self._rewrite if in_notebook() else self.console.print)(self._status())

    def _status(self) -> str:
        done, stage = self.total - self.left.total(), self.bar.tasks[0].description
        return f"{stage}: {done}/{self.total} cells, {self._time_left()}".removesuffix(", ")

    def _rewrite(self, line: str) -> None:
        """Replace the line that a notebook shows. It obeys carriage returns."""
        if line != self.line:
            text = f"\r{line:{max(1, len(self.line))}}" + ("" if line else "\r")
            print(text, end="", file=self.console.file, flush=True)
            self.line = line

    def _time_left(self) -> str:
        """Empty until each agent has had over two cells for each worker, or `PATIENCE` ends."""
        each = {kind: times.usual for kind, times in self.times.items() if times.count > 1}
        timed = {kind for kind, times in self.times.items() if times.count > 2 * self.workers}
        left, ran = +self.left, sum(times.count for times in self.times.values())
        if not each or (left.keys() - timed and ran < PATIENCE * (ran + left.total())):
            return ""
        cells = [seconds for kind, seconds in each.items() if not kind.startswith(STRETCHES)]
        unknown = fmean(cells or [0])  # A stretch of pre-training says nothing of a cell.
        work = sum(count * each.get(kind, unknown) for kind, count in left.items())
        return f"about {duration(work / self.workers)} left"
