"""A maze, and the digits and hint that are observed at each place."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from tolman_envs.world import Layout, World, bare

Digit = tuple[int, int]
"""A colour and a value. Colours 0 to 3 are for crossings and walls, and 4 to 7 for the goal."""

Pair = tuple[int, int]
"""The distances to a crossing and to the wall beyond it."""

Move = tuple[int, int]
"""A direction and a length."""

SIDE = 10


@dataclass(frozen=True, eq=False)
class Maze:
    """A tree on a grid. A crossing is a place with three or four ways out."""

    layout: Layout
    start: int
    goal: int

    @cached_property
    def world(self) -> World:
        return bare(self.layout)

    @cached_property
    def rays(self) -> list[list[list[int]]]:
        """`rays[place][direction]` has the places up to the wall, nearest first."""
        table = self.layout.next_place.tolist()

        def ray(place: int, direction: int) -> list[int]:
            ahead = table[place][direction]
            return [] if ahead == place else [ahead, *ray(ahead, direction)]

        return [[ray(place, d) for d in range(4)] for place in range(len(table))]

    @cached_property
    def crossings(self) -> frozenset[int]:
        return frozenset(p for p, rays in enumerate(self.rays) if sum(map(bool, rays)) > 2)

    @cached_property
    def ways(self) -> list[int]:
        """The direction in which the path to the goal leaves each place."""
        return list(self.world.distances(self.goal)[self.layout.next_place].argmin(1).tolist())

    @cached_property
    def offsets(self) -> list[tuple[int, int, int, int]]:
        """How far left, up, right and down of each place the goal lies; 0 where it does not."""
        apart = (self.layout.positions[self.goal] - self.layout.positions).tolist()
        return [(max(-x, 0), max(-y, 0), max(x, 0), max(y, 0)) for y, x in apart]

    @cached_property
    def pairs(self) -> frozenset[Pair]:
        """Every pair of unequal digits in one colour that any place shows."""
        shown = (self.distances(place, d) for place in range(len(self.rays)) for d in range(4))
        return frozenset((near, far) for near, far in shown if 0 < near < far)

    @cached_property
    def longest_corridor(self) -> int:
        return max(len(ray) for rays in self.rays for ray in rays)

    def distances(self, place: int, direction: int) -> Pair:
        """Return the distances to the nearest crossing (0 if there is none) and to the wall."""
        ray = self.rays[place][direction]
        return next((n for n, p in enumerate(ray, 1) if p in self.crossings), 0), len(ray)

    def digits(self, place: int) -> list[Digit]:
        """Return the panel's digits, without zeros. A crossing at the wall repeats a digit."""
        ahead = [(d, value) for d in range(4) for value in self.distances(place, d)]
        goal = [(4 + d, value) for d, value in enumerate(self.offsets[place])]
        return [digit for digit in ahead + goal if digit[1]]

    def hint(self, place: int) -> int:
        """On a crossing, 1 more than the direction to take. Elsewhere 0."""
        return self.ways[place] + 1 if place in self.crossings and place != self.goal else 0

    def route(self, place: int) -> list[Move]:
        """Return the straight segments from `place` to the goal, as (direction, length)."""
        steps = []
        while place != self.goal:
            steps.append(self.ways[place])
            place = self.rays[place][steps[-1]][0]
        return [(direction, len(list(run))) for direction, run in groupby(steps)]
