"""Routes over recalled ground, continued by the vector to the goal where that ground ends.

Vector-HaSH has no planner. This one is ours.
"""

import heapq
from collections.abc import Callable, Collection, Iterator, Mapping
from math import inf

from tolman_agents.vector_hash.path import BLOCKED, MOVES, OPEN, Point, View

Route = dict[Point, int]
"""The action to take in each grid state along the way."""


class Planner:
    """Searches `ground`, a torus of this `side`. A step not known to be open costs `caution`."""

    def __init__(
        self,
        ground: Mapping[Point, View],
        side: int,
        caution: float,
        shifts: tuple[Point, ...] = MOVES,
    ) -> None:
        self.ground, self.side, self.caution, self.shifts = ground, side, caution, shifts

    def to_goal(self, start: Point, goals: Collection[Point]) -> Route:
        """To a goal, or to the edge of the known ground from which one should cost least."""

        def remaining(state: Point) -> float:
            if state in self.ground:
                return 0 if state in goals else inf
            return self.caution * min(self._distance(state, goal) for goal in goals)

        return self._cheapest(start, remaining) if goals else {}

    def to_any_but(self, start: Point, seen: Collection[Point]) -> Route:
        """To the nearest state that is not among those seen."""
        return self._cheapest(start, lambda state: inf if state in seen else 0)

    def _cheapest(self, start: Point, remaining: Callable[[Point], float]) -> Route:
        """Dijkstra's search for the least cost of reaching a state, plus what remains from it."""
        queue = [(0.0, start, start, 0)]
        reached: dict[Point, tuple[Point, int]] = {}
        least, end = inf, start
        while queue and queue[0][0] < least:
            cost, state, before, action = heapq.heappop(queue)
            if state not in reached:
                reached[state] = before, action
                if state != start and (total := cost + remaining(state)) < least:
                    least, end = total, state
                for action, after, price in self._steps(state):
                    heapq.heappush(queue, (cost + price, after, state, action))
        route = {}
        while end != start:
            end, action = reached[end]
            route[end] = action
        return route

    def _steps(self, state: Point) -> Iterator[tuple[int, Point, float]]:
        for action, way in enumerate(self.ground[state].exits if state in self.ground else ()):
            if way != BLOCKED:
                down, right = self.shifts[action]
                after = (state[0] + down) % self.side, (state[1] + right) % self.side
                yield action, after, 1 if way == OPEN else self.caution

    def _distance(self, here: Point, there: Point) -> int:
        """The length in steps of the vector between two grid states."""
        gaps = (abs(a - b) for a, b in zip(here, there, strict=True))
        return sum(min(gap, self.side - gap) for gap in gaps)
