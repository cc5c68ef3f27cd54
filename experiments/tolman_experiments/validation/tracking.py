"""Localisation and mapping on a grid by multiple-hypothesis tracking, under unknown noise and slip.

Each hypothesis is a chart of the tiles seen so far and a pose on it. A step splits it in two, since
the move may have failed, and the likeliest are kept.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from tolman_envs.grid import Tile, moved

BEAM, FLOOR = 100, 1e-5
"""The most hypotheses that are kept, and the least weight relative to the best."""

NEW_EXITS = 0.3
"""The probability of the exits that a new tile shows."""

VOTES = 3
"""The most by which a tile's symbol leads, in a running majority vote."""

TURNED = [[(exits << turn | exits << turn >> 4) & 15 for turn in range(4)] for exits in range(16)]
"""A mask of exits after each number of quarter turns to the right."""


class Sight(NamedTuple):
    """A symbol, and a bit for each open direction. Either is None where it is not known."""

    symbol: int | None
    exits: int | None


class Move(NamedTuple):
    """A direction in the episode's own frame, and what was seen afterwards."""

    direction: int
    sight: Sight
    may_slip: bool
    may_bump: bool = False


class Mark(NamedTuple):
    """What a chart holds about a tile."""

    symbol: int | None
    exits: int
    votes: int = 1


Chart = dict[Tile, Mark]


class Hypothesis(NamedTuple):
    """`turn` takes the episode's frame to the chart's. Charts are shared, and never changed."""

    weight: float
    tile: Tile
    turn: int
    chart: Chart
    goal: Tile | None = None
    signature: int = 0
    """Equal for equal charts, whatever their votes."""
    slips: int = 0
    misreads: int = 0
    path: tuple[object, ...] = ()
    """The earlier tiles, as a linked list."""


@dataclass(frozen=True)
class Errors:
    """How many slips and misreads have been inferred in so many steps. It starts as a prior."""

    steps: int = 20
    slips: int = 1
    misreads: int = 1


class Tracker:
    """Follows one episode.

    Args:
        hypotheses: The possible poses before its first sight.
        symbols: How many different symbols there are.
        errors: Those of earlier episodes, from which the rates are estimated.
        surprise: The probability that an exit is not as charted, or that a tile is not on a chart
            that should be whole. With None, the chart is still being drawn and exits never change.
    """

    def __init__(
        self, hypotheses: list[Hypothesis], symbols: int, errors: Errors, surprise: float | None
    ) -> None:
        self.hypotheses, self.symbols = hypotheses, max(symbols, 2)
        self.earlier, self.surprise = errors, surprise
        self.steps, self.log_likelihood = 0, 0.0

    @property
    def errors(self) -> Errors:
        """The earlier ones, with those that the best hypothesis infers."""
        best, earlier = self.hypotheses[0], self.earlier
        slips, misreads = earlier.slips + best.slips, earlier.misreads + best.misreads
        return Errors(earlier.steps + self.steps, slips, misreads)

    def look(self, sight: Sight) -> None:
        """Take the episode's first sight."""
        noise = self.earlier.misreads / self.earlier.steps
        self._keep(self._at(h, h.tile, h.weight, sight, noise, 0) for h in self.hypotheses)

    def follow(self, move: Move) -> None:
        """Take one step. If that leaves no hypothesis, nothing changes any more."""
        if self.hypotheses:  # At its goal the episode would have ended.
            self._keep(h for h in self._successors(move) if h and h.tile != h.goal)
            self.steps += 1

    def _successors(self, move: Move) -> Iterator[Hypothesis | None]:
        errors, sight = self.errors, move.sight
        slip, noise = errors.slips / errors.steps, errors.misreads / errors.steps
        for h in self.hypotheses:
            direction = (move.direction + h.turn) % 4
            if h.chart[h.tile].exits >> direction & 1:
                yield self._at(h, moved(h.tile, direction), h.weight * (1 - slip), sight, noise, 0)
            elif move.may_bump:
                yield self._at(h, h.tile, h.weight, sight, noise, 0)
                continue
            if move.may_slip:
                yield self._at(h, h.tile, h.weight * slip, sight, noise, 1)

    def _at(
        self, h: Hypothesis, tile: Tile, weight: float, sight: Sight, noise: float, slips: int
    ) -> Hypothesis | None:
        """The hypothesis that has `sight` at `tile`, or None if it cannot."""
        old, chart, signature, misread = h.chart.get(tile), h.chart, h.signature, False
        symbol, votes = sight.symbol, 1
        exits = (old.exits if old else 15) if sight.exits is None else TURNED[sight.exits][h.turn]
        if old is None:
            weight *= NEW_EXITS * (self.surprise or fits_between(chart, tile, exits))
        elif exits != old.exits:
            weight *= (self.surprise or 0) ** (exits ^ old.exits).bit_count()
        if not weight:
            return None
        if old is None or old.symbol is None:
            weight /= self.symbols
        elif misread := old.symbol != symbol:
            weight *= noise / (self.symbols - 1)
            symbol, votes = (old.symbol, old.votes - 1) if old.votes > 1 else (symbol, 1)
        else:
            weight *= 1 - noise
            votes = min(old.votes + 1, VOTES)
        if (symbol, exits, votes) != old:
            chart = chart | {tile: Mark(symbol, exits, votes)}
            signature ^= _hash(tile, symbol, exits) ^ (_hash(tile, *old[:2]) if old else 0)
        counts = h.slips + slips, h.misreads + misread
        return Hypothesis(weight, tile, h.turn, chart, h.goal, signature, *counts, (h.path, tile))

    def _keep(self, successors: Iterable[Hypothesis | None]) -> None:
        ranked = sorted(filter(None, successors), key=attrgetter("weight"), reverse=True)
        best = ranked[0].weight if ranked else 0.0
        distinct: dict[object, Hypothesis] = {}
        for h in ranked:
            if h.weight < FLOOR * best or (self.steps and len(distinct) == BEAM):
                break
            if (key := (h.tile, h.turn, h.goal, h.signature)) not in distinct:
                distinct[key] = Hypothesis(h.weight / best, *h[1:])
        self.hypotheses = list(distinct.values())
        self.log_likelihood += math.log(best) if best else -math.inf


def fits_between(chart: Chart, tile: Tile, exits: int) -> bool:
    """Return whether these exits agree with those of the charted tiles around `tile`."""
    for direction in range(4):
        beside = chart.get(moved(tile, direction))
        if beside and (TURNED[beside.exits][2] ^ exits) >> direction & 1:
            return False
    return True


def _hash(tile: Tile, symbol: int | None, exits: int) -> int:
    # Doubled, because hash(-1) == hash(-2). The hash of None differs between processes.
    return hash((2 * tile[0], 2 * tile[1], -1 if symbol is None else symbol, exits))
