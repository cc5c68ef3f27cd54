"""Three-route mazes in which only the symbols tell where the second route joins the first.

On each side of the first route runs a rail, which is reached from the fork. Three rungs lead back
from it: to the two crossroads and to the goal's door. A side's rungs have one shape, and two of
them have a gap in the middle. So whichever two rungs are whole, the pieces have the same shapes and
exits, and an agent must join them to learn which.

A rung is two overlaps, the two places between which it may have its gap, and two more overlaps. The
outer ones belong to the long walk and the rail, and the inner ones to the piece that shows the gap.
A tie spans each pair, so it takes three recordings to tell which rung a gap is in.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved, reoriented
from tolman_envs.mazes.bends import lengthen
from tolman_envs.mazes.crossroads import (
    DOWN,
    LEAST_SIDE,
    LEFT,
    RIGHT,
    SIDES,
    UP,
    Path,
    blocks_around,
)
from tolman_envs.mazes.detour import DetourMaze
from tolman_envs.sampling import rejection_sample, shuffled


@dataclass(frozen=True)
class Frame:
    """All of a ladder but its gaps. A rung begins beside the first route, and ends on its rail."""

    stem: Path
    first: Path
    depths: list[int]
    rails: dict[int, Path]
    rungs: dict[tuple[int, int], Path]  # by depth and side


@dataclass(frozen=True)
class Ladders:
    """A distribution over ladder mazes. The defaults give the smallest, which needs landmarks.

    Attributes:
        overlap: The places that one recording shares with the next. With more than one the rungs
            wind, since two symbols could not tell so many straight stretches apart.
        least_rows: The fewest rows from the fork to the first rung, and on to each of the others.
        most_rows: The most.
        farthest_door: The most steps from the fork to the goal's door.
    """

    overlap: int = 1
    least_rows: tuple[int, int, int] = (2, 1, 1)
    most_rows: tuple[int, int, int] = (3, 2, 2)
    farthest_door: int = 7

    @staticmethod
    def winding(side: int) -> "Ladders":
        """Return ladders that also suit aliased places. Their first route grows with `side`."""
        side = max(side, LEAST_SIDE)
        rows = side // 3 + 1
        return Ladders(3, (2, 2, 2), (rows, rows, rows), side + 3)

    @property
    def rung(self) -> int:
        """The number of a rung's places."""
        return 4 * self.overlap + 2

    @property
    def most_places(self) -> int:
        """Rungs and entrances; the first route and its copies; their ends, bends and the stem."""
        return 8 * self.rung + 3 * self.farthest_door + 14

    def sample(self, rng: np.random.Generator) -> DetourMaze:
        """Sample a frame, and only then the rung by which the second route joins the first."""
        frame = self.frame(rng)
        return self.maze(frame, frame.depths[rng.integers(2)], SIDES[rng.integers(2)], rng)

    def frame(self, rng: np.random.Generator) -> Frame:
        """Sample a frame whose first route leaves the fork upwards."""
        return rejection_sample(lambda: self._frame(rng), "ladder", tries=20_000)

    def maze(self, frame: Frame, junction: int, side: int, rng: np.random.Generator) -> DetourMaze:
        """Return the maze whose second route joins the first at this depth, from this side.

        It has a block in each stretch into which the crossroads divide the first route.
        """
        first, rails, rungs = frame.first, frame.rails, frame.rungs
        whole = (junction, side), (frame.depths[-1], RIGHT - side)
        routes = [first]
        for at, way in whole:
            rail, rung = rails[way], rungs[at, way]
            routes.append([*rail[: rail.index(rung[-1])], *rung[::-1], *first[at:]])

        # Every piece begins with places that an earlier recording has shown.
        n, gap = self.overlap, self.rung // 2
        seen = {*frame.stem, *first, *(t for rail in rails.values() for t in rail[: n + 1])}
        sides, ties, middles = {way: rails[way][1:] for way in SIDES}, [], []
        corridors, bridges = [frame.stem, first, *rails.values()], []
        for (at, way), rung in rungs.items():
            near, far = rung[:gap], rung[gap:-1][::-1]
            seen.update(near[:n])
            sides[way] += far[:n]
            ties += [near[:-1], far[:-1]]
            corridors += [[first[at], *near], rung[gap:]]
            if (at, way) in whole:
                middles.append(near[n:] + far[n:][::-1])
                corridors.append([near[-1], far[-1]])
            else:
                middles += [near[n:], far[n:]]
                bridges.append([near[-1], far[-1]])
        layout, place = lay_out(corridors)

        def places(path: Path) -> list[int]:
            return [place[tile] for tile in path]

        kinds = list(sides.values()), ties, middles
        pieces = [piece for kind in kinds for piece in shuffled(kind, rng)]
        return DetourMaze(
            reoriented(layout, rng),
            places(frame.stem[::-1]),
            (places(routes[0]), places(routes[1]), places(routes[2])),
            blocks_around(places(first), frame.depths, junction, rng),
            frozenset(place[tile] for tile in place.keys() - seen),
            tuple(map(places, pieces)),
            lay_out(corridors + bridges)[0],
        )

    def _frame(self, rng: np.random.Generator) -> Frame | None:
        """Sample a frame, or None if it is too long or runs into itself."""
        first, depths = self._first_route(rng)
        if depths[-1] > self.farthest_door:
            return None
        stem = [first[0], moved(first[0], DOWN)]
        if rng.random() < 0.75:
            stem.append(moved(stem[-1], (LEFT, DOWN, RIGHT)[rng.integers(3)]))
        moves = {way: self._across(way, rng) for way in SIDES}
        lines = {way: list(accumulate(moves[way], moved, initial=first[0])) for way in SIDES}
        rungs = {(at, w): _shifted(lines[w][1:], first[at]) for at in depths for w in SIDES}
        straight = {way: line[:-1] + _shifted(first[:-1], line[-1]) for way, line in lines.items()}
        tiles = [*first, *stem[1:], *(tile for rung in rungs.values() for tile in rung[:-1])]
        tiles += [tile for rail in straight.values() for tile in rail[1:]]
        if len(taken := set(tiles)) < len(tiles):
            return None

        # One bend before the first rung is for variety. One after the second makes the third route
        # the longest.
        near, far = (self.rung + 1 + depth for depth in depths[:2])
        rails = {}
        for way, rail in straight.items():
            start, end = rail[: near + 1], rail[far:]
            if not all(lengthen(part, len(part) + 2, taken, rng) for part in (start, end)):
                return None
            rails[way] = start + rail[near + 1 : far] + end
        return Frame(stem, first, depths, rails, rungs)

    def _first_route(self, rng: np.random.Generator) -> tuple[Path, list[int]]:
        """Sample a route upwards, and the depths of its rungs. It jogs only in the rows between."""
        route: list[Tile] = [(0, 0)]
        depths = []
        for rows in rng.integers(self.least_rows, self.most_rows, endpoint=True):
            for _ in range(rows - 1):
                route.append(moved(route[-1], UP))
                if (jog := int(rng.integers(3))) in SIDES:
                    route.append(moved(route[-1], jog))
            route.append(moved(route[-1], UP))
            depths.append(len(route) - 1)
        return [*route, moved(route[-1], UP)], depths

    def _across(self, way: int, rng: np.random.Generator) -> list[int]:
        """Sample the moves from the first route to a rail. No two steps up or down are adjacent."""
        moves = [way] * (self.rung + 1)
        for at in range(1, self.rung) if self.overlap > 1 else ():
            if moves[at - 1] == way:
                moves[at] = (way, UP, DOWN)[rng.integers(3)]
        return moves


def _shifted(path: Path, origin: Tile) -> Path:
    """Return a path that starts from the fork, at (0, 0), as it would lie from `origin`."""
    down, right = origin
    return [(row + down, column + right) for row, column in path]
