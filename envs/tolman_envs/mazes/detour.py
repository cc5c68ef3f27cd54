"""Three-route mazes after Tolman and Honzik (1930)."""

from dataclasses import dataclass

import numpy as np

from tolman_envs.grid import Tile, lay_out, reoriented
from tolman_envs.world import Layout, Passage


@dataclass(frozen=True)
class DetourMaze:
    """A stem from the start to a fork, and three routes from the fork to the goal, shortest first.

    The second route rejoins the first at the junction; the third only at the goal's door.
    `blocks["a"]` lies before the junction and `blocks["b"]` after it.
    """

    layout: Layout
    stem: list[int]
    routes: tuple[list[int], list[int], list[int]]
    junction: int
    blocks: dict[str, Passage]

    @property
    def start(self) -> int:
        return self.stem[0]

    @property
    def fork(self) -> int:
        return self.stem[-1]

    @property
    def goal(self) -> int:
        return self.routes[0][-1]


def detour_maze(side: int, rng: np.random.Generator) -> DetourMaze:
    """Draw a maze whose routes grow with `side`. At side 7 it has about 55 places.

    Nothing that can be seen on the way to a block tells on which side of the junction it lies.
    Every place on the first route has an opening on the junction's side, all but one of them
    blind. The junction's depth and its distance from the goal both vary. In half of the mazes
    one block stands a place further off: were both always next to the junction, the parity of a
    block's depth would be right about both in every second maze.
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
    return DetourMaze(
        reoriented(layout, rng),
        [place[tile] for tile in stem],
        (first, second, third),
        first[depth],
        {"a": (first[before], first[before + 1]), "b": (first[after], first[after + 1])},
    )


def _through(*corners: Tile) -> list[Tile]:
    """The tiles on straight lines from corner to corner."""
    tiles = [corners[0]]
    for corner in corners[1:]:
        while tiles[-1] != corner:
            row, column = np.add(tiles[-1], np.sign(np.subtract(corner, tiles[-1]))).tolist()
            tiles.append((row, column))
    return tiles
