"""Samples mazes: a staircase-shaped path to the goal, and dead ends that also approach it."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from tolman_envs.grid import Tile, lay_out, reoriented
from tolman_envs.halma.maze import SIDE, Maze, Pair
from tolman_envs.sampling import Split, rejection_sample, split_of

RIGHT, DOWN = (0, 1), (1, 0)
"""A maze is built with its goal in these directions, and then rotated or mirrored."""


def sample_maze(
    rng: np.random.Generator,
    split: Split,
    opening: Pair | None = None,
    accept: Callable[[Maze], bool] = lambda maze: True,
) -> Maze:
    """Sample a maze with 1 to 4 crossings, whose path has 2 to 6 segments towards the goal.

    Args:
        rng: The source of randomness.
        split: The split that the maze must belong to.
        opening: (a, b) puts the first turn at a crossing a cells ahead, and the wall b ahead. The
            goal is then further than a, so that its digit does not reveal where to stop.
        accept: A further condition on the maze.
    """

    def attempt() -> Maze | None:
        maze = _attempt(rng, opening)
        return (
            maze if maze and split_of(maze.layout.fingerprint) == split and accept(maze) else None
        )

    return rejection_sample(attempt, f"{split} maze", tries=50_000)


def _attempt(rng: np.random.Generator, opening: Pair | None) -> Maze | None:
    path, turn = _staircase(rng, opening)
    corridors, taken = [path], set(path)

    def branch(tile: Tile, step: Tile, length: int | None = None) -> bool:
        """A dead end. Half of them bend once, where there is room."""
        room = _free_run(tile, step, taken)
        if not room or len(room) < (length or 0):
            return False
        arm = room[: length or 1 + int(rng.integers(min(len(room), 5)))]
        if rng.random() < 0.5:
            arm += _free_run(arm[-1], step[::-1], taken)[: 1 + int(rng.integers(3))]
        corridors.append([tile, *arm])
        taken.update(arm)
        return True

    wanted, crossings = int(rng.integers(1, 5)), 0
    if opening:
        if not branch(path[turn], RIGHT, opening[1] - opening[0]):
            return None
        crossings = 1
        # A fork in the dead end changes what it shows from its far end.
        if rng.random() < 0.4 and (inner := corridors[-1][1 : opening[1] - opening[0]]):
            crossings += branch(inner[rng.integers(len(inner))], (-1, 0))
    steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(path)]
    spots = np.arange(turn + 1 if opening else 1, len(steps))
    # Prefer corners for crossings: only there is going straight on a mistake.
    odds = [rng.random() * (3 if steps[i] != steps[i - 1] else 1) for i in spots]
    for spot in spots[np.argsort(odds)[::-1]].tolist():
        if crossings < wanted:
            crossings += branch(path[spot], steps[spot][::-1])
    # Corridors may go on beyond either end, so that no wall gives the goal or the way away.
    for end, step in ((path[-1], steps[-1]), (path[0], (0, -1))):
        if rng.random() < 0.5:
            branch(end, step)
    layout, place = lay_out(corridors)
    maze = Maze(reoriented(layout, rng), place[path[0]], place[path[-1]])
    return maze if _has_misleading_branch(maze) else None


def _has_misleading_branch(maze: Maze) -> bool:
    """Whether at some crossing a wrong way leads nearer to the goal."""
    return any(
        maze.rays[place][way] and maze.offsets[place][way] and way != maze.ways[place]
        for place in maze.crossings
        for way in range(4)
    )


def _staircase(rng: np.random.Generator, opening: Pair | None) -> tuple[list[Tile], int]:
    """Segments that go right and down in turn, and the length of the first."""
    first, wall = opening or (0, 0)
    fewest, most = (3, min(6, 2 * (SIDE - first))) if opening else (2, 6)
    segments = int(rng.integers(fewest, most + 1))
    across = [first] if opening else []
    across += _lengths((segments + 1) // 2 - len(across), SIDE - 1 - first, rng)
    down = _lengths(segments // 2, SIDE - 1, rng)
    path = [(int(rng.integers(SIDE - sum(down))), int(rng.integers(SIDE - max(sum(across), wall))))]
    for number in range(segments):
        step, lengths = (DOWN, down) if number % 2 else (RIGHT, across)
        path += _free_run(path[-1], step, set())[: lengths[number // 2]]
    return path, across[0]


def _lengths(count: int, most: int, rng: np.random.Generator) -> list[int]:
    """Lengths of 1 or more, with a sum of `most` or less."""
    ends = np.sort(rng.choice(most, count, replace=False)) + 1
    return list(np.diff(ends, prepend=0).tolist())


def _free_run(tile: Tile, step: Tile, taken: set[Tile]) -> list[Tile]:
    ahead = (tile[0] + step[0], tile[1] + step[1])
    free = min(ahead) >= 0 and max(ahead) < SIDE and ahead not in taken
    return [ahead, *_free_run(ahead, step, taken)] if free else []
