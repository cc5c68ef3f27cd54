"""One episode's places, laid out by path integration from wherever it began."""

from collections import Counter, defaultdict
from typing import NamedTuple, Self

Point = tuple[int, int]
"""(row, column), with rows counted downwards."""

MOVES: tuple[Point, ...] = ((0, -1), (-1, 0), (0, 1), (1, 0))
"""The geometry that the agent is given: its actions go left, up, right and down."""

OPEN, UNKNOWN, BLOCKED = 1, 0, -1

Exits = tuple[int, ...]
"""For each action, whether its passage is open, blocked or unknown."""


class View(NamedTuple):
    """What is sensed at a place."""

    symbol: int
    exits: Exits

    def filled_from(self, earlier: Self | None) -> "View":
        """This view, with what it leaves unknown taken from an earlier one."""
        if earlier is None or UNKNOWN not in self.exits:
            return self
        exits = zip(self.exits, earlier.exits, strict=True)
        return View(self.symbol, tuple(new or old for new, old in exits))

    def by_majority(self, votes: Counter[int]) -> "View":
        """This view, with the symbol that has the most votes."""
        return self._replace(symbol=votes.most_common(1)[0][0])


class Path:
    """The latest view of each place passed, and whether the latest arrival there was rewarded.

    If symbols are `noisy`, a place has the one with the most `votes`.
    """

    def __init__(self, shifts: tuple[Point, ...] = MOVES, noisy: bool = False) -> None:
        self.shifts, self.noisy = shifts, noisy
        self.votes: dict[Point, Counter[int]] = defaultdict(Counter)
        self.here: Point = (0, 0)
        self.views: dict[Point, View] = {}
        self.rewarded: dict[Point, bool] = {}

    def see(self, view: View) -> None:
        """Record the view of the place where the path now ends."""
        if self.noisy:
            self.votes[self.here][view.symbol] += 1
            view = view.by_majority(self.votes[self.here])
        self.views[self.here] = view.filled_from(self.views.get(self.here))

    def move(self, action: int, view: View, rewarded: bool) -> None:
        """A step that led somewhere. Unless seen otherwise, its passage is open both ways."""
        self._mark(action, OPEN)
        self.here = self.here[0] + self.shifts[action][0], self.here[1] + self.shifts[action][1]
        self.see(view)
        if self.views[self.here].exits[back := (action + 2) % 4] == UNKNOWN:
            self._mark(back, OPEN)
        self.rewarded[self.here] = rewarded

    def bump(self, action: int) -> None:
        """A step that met a wall."""
        self._mark(action, BLOCKED)

    def _mark(self, action: int, way: int) -> None:
        symbol, exits = self.views[self.here]
        if exits[action] != way:
            self.views[self.here] = View(symbol, (*exits[:action], way, *exits[action + 1 :]))
