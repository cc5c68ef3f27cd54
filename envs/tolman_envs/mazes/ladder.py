"""Three-route mazes in which only the symbols tell where the second route joins the first.

On each side of the first route runs a rail, which is reached from the fork. Three rungs lead back
from it: to the two crossroads and to the goal's door. A side's rungs look alike, and two of them
have a gap in the middle. So whichever two rungs are whole, the pieces have the same shapes and
exits, and an agent must join them to learn which.
"""

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved, reoriented
from tolman_envs.mazes.bends import lengthen
from tolman_envs.mazes.crossroads import DOWN, LEFT, RIGHT, SIDES, UP, Path, blocks_around
from tolman_envs.mazes.detour import DetourMaze
from tolman_envs.sampling import rejection_sample, shuffled

RUNG = 6
"""A rung's places. The middle four show whether it has a gap. The outer two keep them apart from
the long walk and the rail, so that it takes three recordings to tell which rung they are on."""

FARTHEST_DOOR = 7
"""The most steps from the fork to the goal's door."""

MOST_PLACES = 8 * RUNG + 3 * FARTHEST_DOOR + 14
"""Rungs and entrances; the first route and its two copies; their ends, the bends and the stem."""


def ladder_maze(rng: np.random.Generator) -> DetourMaze:
    """Sample a maze with a block in each stretch into which the crossroads divide the first route.

    Everything else is drawn before the junction, and without regard to it.
    """
    first, depths = rejection_sample(lambda: _first_route(rng), "short first route")
    fork, door = first[0], depths[-1]
    stem = [fork, moved(fork, DOWN)]
    if rng.random() < 0.75:
        stem.append(moved(stem[-1], (LEFT, DOWN, RIGHT)[rng.integers(3)]))
    rungs = {(at, way): _across(first[at], way)[1:] for at in depths for way in SIDES}
    taken = {*first, *stem, *(tile for rung in rungs.values() for tile in rung)}
    rails = {way: _rail(first, depths, way, taken, rng) for way in SIDES}

    junction, side = depths[rng.integers(2)], SIDES[rng.integers(2)]
    whole = (junction, side), (door, RIGHT - side)
    routes = [first]
    for at, way in whole:
        rail, rung = rails[way], rungs[at, way]
        routes.append([*rail[: rail.index(rung[-1])], *rung[::-1], *first[at:]])

    # A rung's last tile is on its rail.
    frames = [rails[way][1:] + [rungs[at, way][-2] for at in depths] for way in SIDES]
    ties = [tie for rung in rungs.values() for tie in (rung[:2], rung[4:6])]
    middles, corridors = [], [stem, first, *rails.values()]
    for key, rung in rungs.items():
        middles += [rung[1:5]] if key in whole else [rung[1:3], rung[3:5]]
        corridors += [[first[key[0]], *rung[:3]], rung[2 if key in whole else 3 :]]
    layout, place = lay_out(corridors)

    def places(path: Path) -> list[int]:
        return [place[tile] for tile in path]

    seen = {*stem, *first, *(rung[0] for rung in rungs.values()), *(f[0] for f in frames)}
    pieces = [piece for kind in (frames, ties, middles) for piece in shuffled(kind, rng)]
    return DetourMaze(
        reoriented(layout, rng),
        places(stem[::-1]),
        (places(routes[0]), places(routes[1]), places(routes[2])),
        blocks_around(places(first), depths, junction, rng),
        frozenset(place[tile] for tile in place.keys() - seen),
        tuple(map(places, pieces)),
    )


def _first_route(rng: np.random.Generator) -> tuple[Path, list[int]] | None:
    """Sample a route upwards, and the depths of its rungs. It jogs only in the rows between."""
    route, depths = [(0, 0)], []
    for rows in rng.integers((2, 1, 1), (4, 3, 3)):
        for _ in range(rows - 1):
            route.append(moved(route[-1], UP))
            if (jog := int(rng.integers(3))) in SIDES:
                route.append(moved(route[-1], jog))
        route.append(moved(route[-1], UP))
        depths.append(len(route) - 1)
    return ([*route, moved(route[-1], UP)], depths) if depths[-1] <= FARTHEST_DOOR else None


def _across(tile: Tile, way: int) -> Path:
    """Return the straight line from a tile of the first route to the rail on one side."""
    row, column = tile
    return [(row, column + (way - UP) * step) for step in range(RUNG + 2)]


def _rail(
    first: Path, depths: list[int], way: int, taken: set[Tile], rng: np.random.Generator
) -> Path:
    """Sample the way from the fork to a side's last rung. It runs parallel to the first route.

    It has one bend before the first rung, for variety, and one after the second, which makes the
    third route the longest.
    """
    near, far, door = depths
    copy = [_across(tile, way)[-1] for tile in first[: door + 1]]
    start, end = _across(first[0], way) + copy[1 : near + 1], copy[far:]
    taken.update(start, copy)
    for part in start, end:
        bent = lengthen(part, len(part) + 2, taken, rng)
        assert bent, "the rail's outer side is free"
    return start + copy[near + 1 : far] + end
