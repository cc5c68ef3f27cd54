"""Keeps what an agent passes to `tolman.log`, as means over bins of its steps."""

import logging
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Real
from typing import Any, Protocol

from tolman_agents.base import ContractError
from tolman_experiments.runner.records import Bin

BINS = 64
"""The most that one name has in one arm."""
OFFLINE_BINS = 1024
"""The same within one `learn`, whose calls are given their steps only when it returns."""
MAX_NAMES = 32
MAX_NAME_LENGTH = 100


class Series:
    """Sums and counts in at most `size` bins, whose width doubles when they no longer suffice.

    Only bins with a value count, so brief practice after long recordings still makes a curve.
    """

    def __init__(self, size: int) -> None:
        self.size, self.width, self.calls = size, 1, 0
        self.bins: dict[int, list[Any]] = {}  # A sum and a count, by index and in its order.

    def add(self, position: int, total: float, count: int = 1) -> None:
        self.calls += count
        if own := self.bins.get(position // self.width):
            own[0] += total
            own[1] += count
            return
        self.bins[position // self.width] = [total, count]
        if len(self.bins) > self.size:
            filled = self.filled()
            self.width, self.calls, self.bins = 2 * self.width, 0, {}
            for start, total, count in filled:
                self.add(start, total, count)

    def filled(self) -> list[tuple[int, float, int]]:
        """The start, sum and count of each bin."""
        return [(index * self.width, total, count) for index, (total, count) in self.bins.items()]


class Clock(Protocol):
    steps: int


class Logbook:
    """The log of one arm. Its `clock` counts the steps that have reached the agent."""

    def __init__(self) -> None:
        self.clock: Clock | None = None
        self.series: dict[str, Series] = {}
        self.offline: dict[str, Series] | None = None
        self.warned = False

    @property
    def steps(self) -> int:
        return self.clock.steps if self.clock else 0

    def write(self, scalars: Mapping[str, Any]) -> None:
        for name, value in scalars.items():
            number = float(value) if isinstance(value, float) else _number(name, value)
            if name not in self.series and not self._open(name):
                continue
            if self.offline is None:
                self.series[name].add((self.steps or 1) - 1, number)
            else:
                if (calls := self.offline.get(name)) is None:
                    calls = self.offline[name] = Series(OFFLINE_BINS)
                calls.add(calls.calls, number)

    @contextmanager
    def spreading(self) -> Iterator[None]:
        """Spread each name's calls in this block evenly over the steps handed over in it."""
        before, self.offline = self.steps, {}
        yield
        offline, self.offline = self.offline, None
        for name, calls in offline.items():
            for start, total, count in calls.filled():
                middle = start + (count + 1) // 2
                step = before - (before - self.steps) * middle // calls.calls
                self.series[name].add((step or 1) - 1, total, count)

    def bins(self) -> dict[str, list[Bin]]:
        return {
            name: [
                (min(start + series.width, self.steps), total / count, count)
                for start, total, count in series.filled()
            ]
            for name, series in self.series.items()
        }

    def _open(self, name: str) -> bool:
        """Start a series, if there is room for one."""
        if not (name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH):
            raise ContractError(
                f"log() takes names of 1 to {MAX_NAME_LENGTH} printable characters, "
                f"not {reprlib.repr(name)}"
            )
        if len(self.series) < MAX_NAMES:
            self.series[name] = Series(BINS)
        elif not self.warned:
            self.warned = True
            logging.getLogger(__name__).warning(
                "log() keeps an agent's first %d names, and drops %r and later ones. A name should "
                "hold no step or episode number",
                MAX_NAMES,
                name,
            )
        return name in self.series


def _number(name: str, value: Any) -> float:
    with suppress(ValueError, RuntimeError, OverflowError):  # Such as an array of several numbers.
        if isinstance(number := value.item() if hasattr(value, "item") else value, Real):
            return float(number)
    shape = getattr(value, "shape", None)
    found = f"an array of shape {tuple(shape)}" if shape else reprlib.repr(value)
    raise ContractError(
        f"log({name}=...) takes one number, of Python, NumPy or torch, and not {found}"
    )
