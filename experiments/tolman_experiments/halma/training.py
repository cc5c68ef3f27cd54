"""The training mazes, which show what each test needs and keep back what it asks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tolman_envs.halma.game import Halma
from tolman_envs.halma.generator import sample_maze
from tolman_envs.halma.maze import Maze, Pair
from tolman_envs.sampling import Split, shuffled
from tolman_experiments.halma.pairs import HeldOut
from tolman_experiments.halma.recordings import avoids_links
from tolman_experiments.halma.twins import Twins, sample_twins

TWINNED, FOR_PRACTICE = 5, 12
"""One training maze in so many is a twin of another, and one in so many is small enough for
practice. Few mazes are that small by chance."""


def training_mazes(
    count: int,
    reserved: HeldOut,
    split: Split,
    rng: np.random.Generator,
    *,
    ladders: bool,
    twins: bool,
) -> tuple[list[Maze], list[Twins]]:
    """Return `count` mazes in random order, and the twins among them.

    Each training pair opens one. With `ladders`, others link the AfT pairs that no opening does,
    and some are for practice. The rest are free.
    """
    mazes: dict[str, Maze] = {}

    def accept(maze: Maze) -> bool:
        unused = maze.layout.fingerprint not in mazes
        return unused and reserved.absent_from(maze) and avoids_links(Halma(maze), reserved)

    def add(opening: Pair | None, wanted: Callable[[Maze], bool] = lambda maze: True) -> None:
        maze = sample_maze(rng, split, opening, lambda maze: wanted(maze) and accept(maze))
        mazes[maze.layout.fingerprint] = maze

    openings, twinned = list(reserved.training_pairs), []
    if ladders:
        for a, b in reserved.affordance:
            if (b - a, b) not in openings:
                add(None, partial(_links, (a, b)))
        for _ in range(count // FOR_PRACTICE):
            add(None, reserved.unlinkable)
    if twins:
        room = min(count // TWINNED, count - len(mazes) - len(openings))
        for opening in shuffled(openings, rng)[:room]:
            twinned.append(sample_twins(rng, split, opening, accept))
            mazes |= {maze.layout.fingerprint: maze for maze in twinned[-1]}
            openings.remove(opening)
    for opening in openings:
        add(opening)
    while len(mazes) < count:
        add(None)
    return shuffled(list(mazes.values()), rng), twinned


def _links(pair: Pair, maze: Maze) -> bool:
    """Whether a move of the shortest route changes the digit of the wall ahead from b to a."""
    place = maze.start
    for direction, length in maze.route(place):
        ray = maze.rays[place][direction]
        if (len(ray) - length, len(ray)) == pair:
            return True
        place = ray[length - 1]
    return False
