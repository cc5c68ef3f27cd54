"""Winding three-route mazes, in which nothing near the first route shows where the second joins it.

A maze is built in two stages. The frame is the first route, with two crossroads on it, and the
start of every branch: two at the fork, two at each crossroads and one at the goal's door. Only then
is one of the crossroads' four branches drawn to be the end of the second route. A frame is kept
only if all four could be, with routes of the same lengths, so it says nothing about the answer.
"""

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved, reoriented
from tolman_envs.mazes.detour import DetourMaze
from tolman_envs.sampling import rejection_sample, shuffled

LEAST_SIDE = 7
"""The routes and their decoys do not fit in fewer than this number squared of places."""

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
    return max(side, LEAST_SIDE) ** 2


def crossroads_maze(side: int, rng: np.random.Generator) -> DetourMaze:
    """Sample a maze whose routes grow with `side`. At side 7 it has 40 to 49 places.

    It has a block in each of the three stretches into which the crossroads divide the first route.
    Its `pieces` are the dead ends, and short stretches of the side routes.
    """

    def attempt() -> DetourMaze | None:
        frame = _frame(max(side, LEAST_SIDE), rng)
        return _completed(frame, most_places(side), rng) if frame else None

    return rejection_sample(attempt, "maze with two crossroads", tries=20_000)


def _frame(side: int, rng: np.random.Generator) -> _Frame | None:
    """Sample a frame whose first route leaves the fork upwards, or None if it runs into itself."""
    draws = iter(rng.random(8 * side + 40).tolist())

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

    def branch(start: Tile, heading: int, length: int) -> Path:
        """A staircase, which stops short if it finds no free tile."""
        ways, path = [heading, heading + (1, -1)[between(0, 1)]], [start]
        for step in range(length):
            tiles = [moved(path[-1], way) for way in (ways if step else ways[:1])]
            if not (free := [tile for tile in tiles if tile not in taken]):
                break
            path.append(free[between(0, len(free) - 1)])
            taken.add(path[-1])
        return path[1:]

    length = 1 + min(side // 3, 8)
    branches = {
        (depth, way): branch(first[depth], headings[depth] + way - UP, length)
        for depth, way in product((near, far), SIDES)
    }
    spare = [way for way in range(4) if moved(first[door], way) not in taken]
    if not spare or any(len(path) < length for path in branches.values()):
        return None
    back_door = branch(first[door], spare[between(0, len(spare) - 1)], length)
    entrances = {way: branch(first[0], way, length + 1) for way in SIDES}
    stem = branch(first[0], DOWN, between(1, 3))
    if len(back_door) < length or any(len(path) <= length for path in entrances.values()):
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
        if not _lengthen(link, size, taken, rng):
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

    blocks: dict[str, list[tuple[int, int]]] = {"a": [], "b": []}
    for low, high in pairwise((1, *frame.depths, frame.door)):
        at = int(rng.integers(low, high))
        blocks["a" if at < depth else "b"].append((place[first[at]], place[first[at + 1]]))
    hidden = [*links[0], *links[1], *(path[-1] for path in decoys.values())]
    overlap = max(3, len(frame.back_door) - 1)
    pieces = _cut([second[sizes[key] - longest :], third], overlap, rng)
    return DetourMaze(
        reoriented(layout, rng),
        places(frame.stem),
        (places(routes[0]), places(routes[1]), places(routes[2])),
        blocks,
        frozenset(places(hidden)),
        tuple(map(places, [*shuffled(list(decoys.values()), rng), *pieces])),
    )


def _cut(routes: list[Path], overlap: int, rng: np.random.Generator) -> list[Path]:
    """Cut the routes into stretches of one length, which share `overlap` or more.

    A whole route would show by its turns on which side it lies, and by its length which one it is.
    The routes take turns at random, and each keeps its order, so that every stretch begins on known
    ground.
    """
    size = min(2 * overlap, *map(len, routes))
    pieces = []
    for route in routes:
        count = 1 + math.ceil((len(route) - size) / (size - overlap))
        starts = np.linspace(0, len(route) - size, count).round().astype(int)
        turns = np.sort(rng.random(count))
        pieces += [(turn, route[at : at + size]) for turn, at in zip(turns, starts, strict=True)]
    return [piece for _, piece in sorted(pieces)]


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


def _lengthen(path: Path, size: int, taken: set[Tile], rng: np.random.Generator) -> bool:
    """Add bends to `path` and to `taken` until it has `size` tiles. Return whether it has."""
    while len(path) < size:
        bends = [
            (index, bend)
            for index, (here, there) in enumerate(pairwise(path), start=1)
            for way in range(4)
            if taken.isdisjoint(bend := [moved(here, way), moved(there, way)])
        ]
        if not bends:
            return False
        index, bend = bends[rng.integers(len(bends))]
        path[index:index] = bend
        taken.update(bend)
    return True
