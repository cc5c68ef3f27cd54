"""Winding three-route mazes, in which nothing near the first route shows where the second joins it.

A maze is built in two stages. The frame is the first route, with two crossroads on it, and the
start of every branch: two at the fork, two at each crossroads and one at the goal's door. Only then
is one of the crossroads' four branches drawn to be the end of the second route. A frame is kept
only if all four could be, with routes of the same lengths, so it says nothing about the answer.
The walks that overlap the long one at those branches stay within the frame too.
"""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved, reoriented
from tolman_envs.mazes.bends import lengthen
from tolman_envs.mazes.detour import DetourMaze
from tolman_envs.sampling import rejection_sample
from tolman_envs.world import Passage

LEAST_SIDE = 7
"""A smaller family gets the mazes of this side."""

TAIL = 3
"""The last places of a branch that leads back to the first route. The long walk sees none."""

LEFT, UP, RIGHT, DOWN = range(4)
SIDES = (LEFT, RIGHT)

Path = list[Tile]


@dataclass(frozen=True)
class _Frame:
    """Each branch begins beside the first route. Its last tile is where a route may go on."""

    stem: Path
    first: Path
    depths: tuple[int, int]
    entrances: dict[int, Path]
    branches: dict[tuple[int, int], Path]  # by depth and side
    back_door: Path

    @property
    def door(self) -> int:
        return len(self.first) - 2

    @property
    def paths(self) -> list[Path]:
        others = [*self.entrances.values(), *self.branches.values(), self.back_door]
        return [self.stem[:-1], self.first, *others]


def most_places(side: int) -> int:
    """Return the number of places that no maze of this side exceeds."""
    return max(side, LEAST_SIDE) ** 2 + 26  # The five tails, and the ways round them.


def crossroads_maze(side: int, rng: np.random.Generator) -> DetourMaze:
    """Sample a maze whose routes grow with `side`. At side 7 it has about 70 places.

    It has a block in each of the three stretches into which the crossroads divide the first route.
    Its `pieces` are short stretches of the branches and the side routes.
    """

    def attempt() -> DetourMaze | None:
        frame = _frame(max(side, LEAST_SIDE), rng)
        return _completed(frame, most_places(side), rng) if frame else None

    return rejection_sample(attempt, "maze with two crossroads", tries=20_000)


def _frame(side: int, rng: np.random.Generator) -> _Frame | None:
    """Sample a frame whose first route leaves the fork upwards, or None if it runs into itself."""
    draws = iter(rng.random(8 * side + 60).tolist())

    def between(low: int, high: int) -> int:
        return low + int(next(draws) * (high - low + 1))

    near = between(2, side - 1)
    far = near + between(1, side // 2)
    door = far + between(1, side // 3)
    headings = [UP]
    for depth in range(1, door + 1):
        ahead = headings[-1]
        turns = (ahead, *SIDES) if ahead == UP else (ahead, UP)
        headings.append(ahead if depth in (near, far) else turns[between(0, len(turns) - 1)])
    if sum(a != b for a, b in pairwise(headings)) < 2:
        return None
    first = [(0, 0)]
    for heading in headings:
        first.append(moved(first[-1], heading))
    taken = set(first)

    def branch(start: Tile, heading: int, length: int, tail: int = 0) -> Path:
        """A staircase, and `tail` steps any way. It stops short if no tile is free."""
        ways, path = [heading, heading + (1, -1)[between(0, 1)]], [start]
        for allowed in (ways[:1], *[ways] * (length - 1), *[[LEFT, UP, RIGHT, DOWN]] * tail):
            tiles = [moved(path[-1], way) for way in allowed]
            if not (free := [tile for tile in tiles if tile not in taken]):
                break
            path.append(free[between(0, len(free) - 1)])
            taken.add(path[-1])
        return path[1:]

    seen = min(side // 3, 8)  # The long walk goes this far into a branch.
    length = seen + TAIL
    branches = {
        (depth, way): branch(first[depth], headings[depth] + way - UP, seen, TAIL)
        for depth, way in product((near, far), SIDES)
    }
    spare = [way for way in range(4) if moved(first[door], way) not in taken]
    if not spare or any(len(path) < length for path in branches.values()):
        return None
    back_door = branch(first[door], spare[between(0, len(spare) - 1)], seen, TAIL)
    entrances = {way: branch(first[0], way, seen + 2) for way in SIDES}
    stem = branch(first[0], DOWN, between(1, 3))
    if len(back_door) < length or any(len(path) < seen + 2 for path in entrances.values()):
        return None
    return _Frame([*stem[::-1], first[0]], first, (near, far), entrances, branches, back_door)


def _completed(frame: _Frame, most: int, rng: np.random.Generator) -> DetourMaze | None:
    """Join up the side routes in one of the four ways, or return None unless all of them fit."""
    taken = {tile for path in frame.paths for tile in path}
    room = most - len(taken) + 4  # for the two links, whose ends are taken already
    least = 1 + max(
        _distance(path[-1], frame.entrances[way][-1]) for (_, way), path in frame.branches.items()
    )
    if 2 * least + frame.door - frame.depths[0] + 2 > room:
        return None  # Most frames end here, which spares the searches below.
    reach = min(room - least, 4 * len(frame.first))
    seconds: dict[tuple[int, int], Path] = {}
    thirds = {}
    for way in SIDES:
        ends = [frame.back_door[-1], *(frame.branches[depth, way][-1] for depth in frame.depths)]
        links = _links(frame.entrances[way][-1], ends, taken, reach)
        if links is None:
            return None
        thirds[way] = links[0]
        seconds |= {(depth, way): link for depth, link in zip(frame.depths, links[1:], strict=True)}

    # The lengths of the links are those of the worst case. The grid fixes their parities.
    longest = max(map(len, seconds.values()))
    sizes = {key: longest + (longest - len(link)) % 2 for key, link in seconds.items()}
    beaten = max(size + frame.door - depth + 2 for (depth, _), size in sizes.items())
    third_size = max(beaten, *map(len, thirds.values()))
    if max(sizes.values()) + third_size > room or any(
        set(link) & set(thirds[RIGHT - way]) for (_, way), link in seconds.items()
    ):
        return None

    depth, way = key = list(seconds)[rng.integers(len(seconds))]
    links = [seconds[key], thirds[RIGHT - way]]
    taken |= {*links[0], *links[1]}
    for link, size in zip(links, (sizes[key], third_size), strict=True):
        if not lengthen(link, size, taken, rng):
            return None
    second = [*frame.entrances[way], *links[0][1:-1], *frame.branches[key][::-1]]
    third = [*frame.entrances[RIGHT - way], *links[1][1:-1], *frame.back_door[::-1]]
    first, fork = frame.first, frame.first[0]
    routes = first, [fork, *second, *first[depth:]], [fork, *third, *first[frame.door :]]
    if len(routes[1]) <= len(first):
        return None

    decoys = {other: path for other, path in frame.branches.items() if other != key}
    alleys = [[first[at], *path] for (at, _), path in decoys.items()]
    layout, place = lay_out([frame.stem, *routes, *alleys])

    def places(path: Path) -> list[int]:
        return [place[tile] for tile in path]

    blocks = blocks_around(places(first), [*frame.depths, frame.door], depth, rng)
    branches, seen = [*frame.branches.values(), frame.back_door], len(frame.back_door) - TAIL
    hidden = [*links[0], *links[1], *(tile for path in branches for tile in path[seen:])]
    # Only the second stretch of a branch shows whether it ends, and the long walk sees none of it.
    series = [[path[:-1], path[seen:]] for path in branches]
    series += [_cut(route[:-seen], seen + 1) for route in (second, third)]
    return DetourMaze(
        reoriented(layout, rng),
        places(frame.stem),
        (places(routes[0]), places(routes[1]), places(routes[2])),
        blocks,
        frozenset(places(hidden)),
        tuple(map(places, _interleaved(series, rng))),
    )


def blocks_around(
    first: list[int], depths: list[int], junction: int, rng: np.random.Generator
) -> dict[str, list[Passage]]:
    """Sample a block on the first route before each of `depths`: the crossroads' and the door's."""
    blocks: dict[str, list[Passage]] = {"a": [], "b": []}
    for low, high in pairwise((1, *depths)):
        at = int(rng.integers(low, high))
        blocks["a" if at < junction else "b"].append((first[at], first[at + 1]))
    return blocks


def _cut(route: Path, overlap: int) -> list[Path]:
    """Cut a route into stretches of one length, which share `overlap` or more.

    A whole route would show by its turns on which side it lies, and by its length which one it is.
    """
    last = max(0, len(route) - 2 * overlap)
    return [route[at : at + 2 * overlap] for at in (*range(0, last, overlap), last)]


def _interleaved(series: list[list[Path]], rng: np.random.Generator) -> list[Path]:
    """Merge the series at random. Each keeps its order, so every stretch begins on known ground.

    When a series begins and ends does not depend on its length.
    """
    timed: list[tuple[float, Path]] = []
    for pieces in series:
        times = np.linspace(rng.random(), 1 + rng.random(), len(pieces))
        timed += zip(times.tolist(), pieces, strict=True)
    return [piece for _, piece in sorted(timed)]


def _distance(a: Tile, b: Tile) -> int:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def _links(start: Tile, ends: Path, taken: set[Tile], longest: int) -> list[Path] | None:
    """Return a shortest path over free tiles to each end, or None if one is over `longest`."""
    paths, queue, missing = {start: [start]}, deque([start]), set(ends)
    while queue and missing and len(paths[queue[0]]) < longest:
        row, column = here = queue.popleft()
        for there in (row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column):
            if there in missing:
                missing.remove(there)
                paths[there] = [*paths[here], there]
            elif there not in taken and there not in paths:
                paths[there] = [*paths[here], there]
                queue.append(there)
    return None if missing else [paths[end] for end in ends]
