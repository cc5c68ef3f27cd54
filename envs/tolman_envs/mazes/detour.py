"""Three-route mazes after Tolman and Honzik (1930)."""

from dataclasses import dataclass

import numpy as np

from tolman_envs.grid import Tile, lay_out, reoriented
from tolman_envs.world import Layout, Passage


@dataclass(frozen=True)
class DetourMaze:
    """A stem from the start to a fork, and three routes from the fork to the goal, shortest first.

    The second route rejoins the first at the junction; the third only at the goal's door.

    Attributes:
        layout: The whole maze.
        stem: The places from the start to the fork.
        routes: The places of each route, from the fork to the goal.
        blocks: Passages of the first route, in order: under `"a"` those before the junction, and
            under `"b"` those after it.
        hidden: The places that the long walk of exploration leaves out, besides the goal.
        pieces: Parts without loops that are each explored alone. They cover the hidden places, and
            each shares places with the long walk or with an earlier piece.
        gapless: A ladder's layout with every rung whole, and with the same numbers for its places.
    """

    layout: Layout
    stem: list[int]
    routes: tuple[list[int], list[int], list[int]]
    blocks: dict[str, list[Passage]]
    hidden: frozenset[int] = frozenset()
    pieces: tuple[list[int], ...] = ()
    gapless: Layout | None = None

    @property
    def start(self) -> int:
        return self.stem[0]

    @property
    def goal(self) -> int:
        return self.routes[0][-1]


def detour_maze(side: int, rng: np.random.Generator) -> DetourMaze:
    """Sample a maze of `t2_detour-v1`, whose routes are straight lines that grow with `side`.

    No observation on the way to a block reveals which side of the junction the block is on. Every
    place on the first route has an opening on the junction's side, and all but one are dead ends.
    The junction's depth and its distance from the goal both vary. In half of the mazes one block is
    a place further from the junction. Otherwise the parity of a block's depth would predict both
    answers in every second maze.
    """

    def between(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    depth = between(3, side + 2)
    door = depth + between(2, side)
    near = between(2, 2 + side // 5)
    far = near + between(1, 2)

    stem = _through((-between(1, 3), 0), (0, 0))
    routes = (
        _through((0, 0), (door + 1, 0)),
        _through((0, 0), (0, -near), (depth, -near), (depth, 0), (door + 1, 0)),
        _through((0, 0), (0, far), (door, far), (door, 0), (door + 1, 0)),
    )
    alleys = [[(row, 0), (row, -1)] for row in range(1, door + 1)]
    alleys += [[(row, 0), (row, 1)] for row in range(1, door) if rng.random() < 0.25]
    layout, place = lay_out([stem, *routes, *alleys])

    first, second, third = ([place[tile] for tile in route] for route in routes)
    earlier, later = ((0, 0), (0, 0), (1, 0), (0, 1))[between(0, 3)]
    before, after = depth - 1 - earlier, depth + later
    blocks = {name: [(first[at], first[at + 1])] for name, at in (("a", before), ("b", after))}
    to_fork = [place[tile] for tile in stem]
    return DetourMaze(reoriented(layout, rng), to_fork, (first, second, third), blocks)


def _through(*corners: Tile) -> list[Tile]:
    """Return the tiles on the straight lines between successive corners."""
    tiles = [corners[0]]
    for corner in corners[1:]:
        while tiles[-1] != corner:
            row, column = np.add(tiles[-1], np.sign(np.subtract(corner, tiles[-1]))).tolist()
            tiles.append((row, column))
    return tiles
