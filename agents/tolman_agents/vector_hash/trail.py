"""One episode's places, laid out by path integration from wherever it began."""

from typing import NamedTuple, Self

Point = tuple[int, int]
"""(row, column), with rows counted downwards."""

MOVES: tuple[Point, ...] = ((0, -1), (-1, 0), (0, 1), (1, 0))
"""The geometry that the agent is given: its actions go left, up, right and down."""

OPEN, UNKNOWN, BLOCKED = 1, 0, -1

Ways = tuple[int, ...]
"""For each action, whether its passage is open, shut or unknown."""


class Look(NamedTuple):
    """What is sensed at a place."""

    symbol: int
    ways: Ways

    def over(self, earlier: Self | None) -> "Look":
        """This look, with what it leaves unknown taken from an earlier one."""
        if earlier is None or UNKNOWN not in self.ways:
            return self
        ways = zip(self.ways, earlier.ways, strict=True)
        return Look(self.symbol, tuple(new or old for new, old in ways))


class Trail:
    """The latest look of each place passed, and whether the latest arrival there was rewarded."""

    def __init__(self) -> None:
        self.here: Point = (0, 0)
        self.looks: dict[Point, Look] = {}
        self.rewarded: dict[Point, bool] = {}

    def see(self, look: Look) -> None:
        """Take in the place where the trail now ends."""
        self.looks[self.here] = look.over(self.looks.get(self.here))

    def move(self, action: int, look: Look, rewarded: bool) -> None:
        """A step that led somewhere. Unless seen otherwise, its passage is open both ways."""
        self._mark(action, OPEN)
        self.here = self.here[0] + MOVES[action][0], self.here[1] + MOVES[action][1]
        self.see(look)
        if self.looks[self.here].ways[back := (action + 2) % 4] == UNKNOWN:
            self._mark(back, OPEN)
        self.rewarded[self.here] = rewarded

    def bump(self, action: int) -> None:
        """A step that met a wall."""
        self._mark(action, BLOCKED)

    def _mark(self, action: int, way: int) -> None:
        symbol, ways = self.looks[self.here]
        if ways[action] != way:
            self.looks[self.here] = Look(symbol, (*ways[:action], way, *ways[action + 1 :]))
