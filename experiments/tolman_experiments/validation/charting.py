"""Draws a chart from each recorded walk, and fits the charts together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from tolman_envs.grid import MOVES, Tile, moved
from tolman_experiments.validation.tracking import (
    TURNED,
    VOTES,
    Chart,
    Errors,
    Hypothesis,
    Mark,
    Move,
    Sight,
    Tracker,
    fits_between,
)

STARTS = 8
"""The most points of a walk from which it is charted, until two of them agree."""

LAYOUTS, MARGIN = 30, 8
"""The most ways of joining charts that are kept, and by how many shared tiles one may trail."""

CLASH = 3
"""How many shared tiles it takes to outweigh one whose symbols differ."""

PHANTOM = 0.2
"""Where a walk turns back at an open exit, a slip each way looks like a further tile.

So a tile is dropped if it has less than this share of the visits of another in a connected
group that all look alike.
"""

ORIGIN = (0, 0)


class Trail(NamedTuple):
    """An episode, with directions and exits in one frame throughout."""

    first: Sight
    moves: list[Move]

    @property
    def sights(self) -> list[Sight]:
        return [self.first, *(move.sight for move in self.moves)]


def draw_chart(trail: Trail, errors: Errors) -> tuple[Chart, Errors]:
    """Return the likeliest chart of a walk, empty if there is none, and the errors so far.

    A slip on first passing two tiles that look alike can mislead the tracker for good. So where
    there are slips, the walk is charted again from other points.
    """
    found: list[tuple[float, Chart, Errors]] = []
    for number in range(STARTS):
        tracker, tiles = _track(trail, number * len(trail.moves) // STARTS, errors)
        if tiles:
            chart = _by_majority(trail, tiles)
            agreed = any(chart == other for _, other, _ in found)
            found.append((tracker.log_likelihood, chart, tracker.errors))
            if agreed or not tracker.hypotheses[0].slips:
                break
    return max(found, key=lambda each: each[0])[1:] if found else ({}, errors)


def _track(trail: Trail, start: int, errors: Errors) -> tuple[Tracker, list[Tile]]:
    """Follow the walk from `start` to its end, and then from there back to its beginning."""
    sights, moves = trail.sights, trail.moves
    symbols = len({sight.symbol for sight in sights})
    tracker = Tracker([Hypothesis(1.0, ORIGIN, 0, {})], symbols, errors, surprise=None)
    tracker.look(sights[start])
    for move in moves[start:]:
        tracker.follow(move)
    tracker.hypotheses = [h._replace(tile=ORIGIN) for h in tracker.hypotheses]
    for t in reversed(range(start)):
        tracker.follow(Move((moves[t].direction + 2) % 4, sights[t], moves[t].may_slip))
    tiles: list[Tile] = []
    link: Any = tracker.hypotheses[0].path if tracker.hypotheses else ()
    while link:
        link, tile = link
        tiles.append(tile)
    return tracker, tiles[:start] + tiles[start:][::-1]


def _by_majority(trail: Trail, tiles: list[Tile]) -> Chart:
    """The chart of a walk through `tiles`, from the origin. Hidden exits are those that it took."""
    tiles = [(row - tiles[0][0], column - tiles[0][1]) for row, column in tiles]
    seen: dict[Tile, Counter[Sight]] = defaultdict(Counter)
    for (tile, sight), count in Counter(zip(tiles, trail.sights, strict=True)).items():
        seen[tile][sight] = count
    usual = {tile: counts.most_common(1)[0][0] for tile, counts in seen.items()}
    passages = {(here, there) for here, there in pairwise(tiles) if here != there}
    twins = [(a, b) for a, b in passages if usual[a].exits and usual[a] == usual[b]]
    busiest = {tile: counts.total() for tile, counts in seen.items()}
    while uneven := [(a, b) for a, b in twins if busiest[a] != busiest[b]]:
        for a, b in uneven:
            busiest[a] = busiest[b] = max(busiest[a], busiest[b])
    phantoms = {tile for tile in seen if seen[tile].total() < PHANTOM * busiest[tile]}
    taken: dict[Tile, int] = defaultdict(int)
    for here, there in passages:
        direction = MOVES.index((there[0] - here[0], there[1] - here[1]))
        taken[here] |= 1 << direction
        taken[there] |= 1 << (direction + 2) % 4
    return {
        tile: Mark(sight.symbol, sight.exits or taken[tile], VOTES)
        for tile, sight in usual.items()
        if tile not in phantoms
    }


def join(pieces: Sequence[Chart], turns: Sequence[int]) -> Chart:
    """Return the chart in which the pieces, each given one of the `turns`, overlap most.

    An overlap may fit in several ways, and only later pieces tell which is right. Of the layouts
    that overlap well, it takes the one with the fewest exits that lead off the chart.
    """
    layouts = [(0, pieces[0])]
    for piece in pieces[1:]:
        forms = [_turned(piece, turn) for turn in turns]
        grown = [
            (score + shared, placed | chart)
            for score, chart in layouts
            for shared, placed in [*_placings(forms, chart), (0, {})]
        ]
        grown.sort(key=lambda layout: -layout[0])
        layouts = [layout for layout in grown[:LAYOUTS] if layout[0] >= grown[0][0] - MARGIN]
    return min((chart for _, chart in layouts), key=_loose_ends)


def _loose_ends(chart: Chart) -> int:
    exits = ((tile, way) for tile in chart for way in range(4) if chart[tile].exits >> way & 1)
    return sum(moved(tile, way) not in chart for tile, way in exits)


def _placings(forms: list[Chart], chart: Chart) -> Iterator[tuple[int, Chart]]:
    """Each way to lay one of the forms on the chart with no wall in conflict, and its score."""
    alike = defaultdict(list)
    for tile, mark in chart.items():
        alike[mark].append(tile)
    for form in forms:
        shifts = Counter((r - row, c - col) for (row, col), m in form.items() for r, c in alike[m])
        for (down, right), shared in shifts.items():
            if shared > 1:
                placed = {(row + down, col + right): mark for (row, col), mark in form.items()}
                if all(_allows(chart, tile, mark.exits) for tile, mark in placed.items()):
                    clashes = len(placed.keys() & chart.keys()) - shared
                    yield shared - CLASH * clashes, placed


def _allows(chart: Chart, tile: Tile, exits: int) -> bool:
    return chart[tile].exits == exits if tile in chart else fits_between(chart, tile, exits)


def _turned(chart: Chart, turns: int) -> Chart:
    for _ in range(turns):
        chart = {(c, -r): m._replace(exits=TURNED[m.exits][1]) for (r, c), m in chart.items()}
    return chart
