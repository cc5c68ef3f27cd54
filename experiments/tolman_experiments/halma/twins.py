"""Twins: two mazes with the same first panel, and different first moves on the shortest route.

At the start of a later trial, only the earlier trials tell an agent which of the two it is in.
"""

from collections.abc import Callable, Iterator

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved
from tolman_envs.halma.generator import sample_maze
from tolman_envs.halma.maze import Maze, Pair
from tolman_envs.sampling import Split, shuffled, split_of

Twins = tuple[Maze, Maze]

MAX_CROSSINGS = 4
"""As in every other maze."""


def sample_twins(
    rng: np.random.Generator, split: Split, opening: Pair, accept: Callable[[Maze], bool]
) -> Twins:
    """Sample a maze that turns at the crossing of `opening`, and its twin that goes straight on."""
    twins: list[Maze] = []

    def has_twin(maze: Maze) -> bool:
        if accept(maze):
            own = (twin for twin in _twins(maze) if split_of(twin.layout.fingerprint) == split)
            twins.extend(filter(accept, own))
        return bool(twins)

    return sample_maze(rng, split, opening, has_twin), shuffled(twins, rng)[0]


def _twins(maze: Maze) -> Iterator[Maze]:
    """Join the dead end beyond the first turn to the path, and cut the path just before that."""
    tiles: list[Tile] = [(row, column) for row, column in maze.layout.positions.tolist()]
    (ahead, turn), (sideways, _), *_ = route = maze.route(maze.start)
    path = [tiles[maze.start]]
    for direction, length in route:
        for _ in range(length):
            path.append(moved(path[-1], direction))
    passages = [
        (tiles[place], tiles[ray[0]]) for place, rays in enumerate(maze.rays) for ray in rays if ray
    ]
    for corner in maze.rays[maze.start][ahead][turn : maze.offsets[maze.start][ahead]]:
        link = [tiles[corner], moved(tiles[corner], sideways)]
        while link[-1] not in tiles:  # It ends, since the path passes on its way to the goal.
            link.append(moved(link[-1], sideways))
        if link[-1] in path:
            cut = {link[-1], path[path.index(link[-1]) - 1]}
            layout, place = lay_out([link, *(own for own in passages if set(own) != cut)])
            twin = Maze(layout, place[path[0]], place[path[-1]])
            if len(twin.crossings) <= MAX_CROSSINGS:
                yield twin
