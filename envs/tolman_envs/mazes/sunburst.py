"""A room, a winding corridor and eight arms, after Tolman, Ritchie and Kalish (1946)."""

from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from tolman_envs.grid import MOVES, Tile, lay_out, moved, reoriented
from tolman_envs.mazes.bends import lengthen
from tolman_envs.sampling import rejection_sample
from tolman_envs.world import Layout, Passage

RADIUS = 2
"""The distance from the room's centre to its edge."""

LONGEST = 9
"""The corridor is at most this many times as long as the way from the centre along an arm."""

WIDE = 0.55
"""How often bends go sideways, which makes wide corridors about as frequent as narrow ones."""

ENDING = 4
"""The number of a corridor's last legs that are drawn without regard to where the room is."""

TRIES = 10
"""How often a way from the room to such an ending is sought, before another is drawn."""

UP, DOWN = MOVES[1], MOVES[3]


@dataclass(frozen=True)
class Sunburst:
    """The layout for training and probes. The test closes either the arms or the corridor.

    Attributes:
        layout: The room, the corridor and all arms.
        centre: The place in the middle of the room.
        rim: The places around the room's edge, which pass every door.
        corridor: The places from the room's edge to the goal.
        arms: The places of each arm from its door, in order around the room. The first arm ends at
            the goal.
    """

    layout: Layout
    centre: int
    rim: list[int]
    corridor: list[int]
    arms: list[list[int]]

    @property
    def goal(self) -> int:
        return self.corridor[-1]

    @property
    def arm_passages(self) -> list[Passage]:
        return [passage for arm in self.arms for passage in pairwise(arm)]


def most_places(side: int) -> int:
    """Return the number of places that no maze of this side exceeds."""
    tip = _tip(side)
    return (2 * RADIUS + 1) ** 2 + 8 * (tip + 1 - RADIUS) + LONGEST * tip


def sunburst(side: int, rng: np.random.Generator, *, from_corner: bool = False) -> Sunburst:
    """Sample a maze whose arms and corridor grow with `side`. Two arms leave each wall.

    The corridor's first and last headings are independent of the goal's arm.

    Args:
        side: The family's size.
        rng: The source of randomness.
        from_corner: Whether the corridor leaves from a corner, and all arms have one length. Its
            sideways steps then do not show on which side of its wall the goal's arm is. Otherwise
            it leaves from the middle of a wall, as in `t3_shortcut-v1`.
    """
    tip = _tip(side)
    first, last = (MOVES[action] for action in rng.integers(4, size=2))
    mouth = _tile(RADIUS, first, int(rng.choice([-RADIUS, RADIUS])) if from_corner else 0)

    # Built with the goal's arm pointing up, then turned. A corridor cannot arrive heading up at a
    # goal straight above that arm, so then the goal lies beside its end.
    arms = [
        [_tile(out, way, across) for out in range(RADIUS, tip + (2 if from_corner else 1))]
        for way in (UP, DOWN, MOVES[0], MOVES[2])
        for across in (1, -1)
    ]
    goal = _tile(tip + 1, UP, 2) if last == UP else _tile(tip + 2, UP, 1)
    arms[0] = [*(_tile(out, UP, 1) for out in range(RADIUS, tip + 2)), goal]
    arms.sort(key=lambda arm: (_bearing(arm[1]) - _bearing(_tile(RADIUS + 1, UP, 1))) % (2 * np.pi))
    span = range(-RADIUS, RADIUS + 1)
    room = [[(a, b) for b in span] for a in span] + [[(b, a) for b in span] for a in span]
    taken = {tile for line in (*room, *arms) for tile in line}
    doorstep = (goal[0] - last[0], goal[1] - last[1])

    def from_the_middle() -> list[Tile] | None:
        way = _winding_path(mouth, doorstep, taken, tip + 5, rng)
        if way is None or len(way) > LONGEST * tip:
            return None
        headings = _headings([*(_tile(out, first, 0) for out in range(RADIUS)), *way, goal])
        sideways = max(headings[MOVES[0]], headings[MOVES[2]]) > headings[UP]
        return [*way, goal] if first == DOWN or sideways else None

    def from_the_corner() -> list[Tile] | None:
        # The ending is kept through many tries, so that it need not suit the way round the room.
        outside, ending = (mouth[0] + first[0], mouth[1] + first[1]), _ending(goal, last, rng)
        if not taken.isdisjoint(ending[:-1]):
            return None
        for _ in range(TRIES):
            way = _winding_path(outside, ending[0], {*taken, *ending[1:]}, tip + 7, rng)
            if way is None or len(way) + len(ending) > LONGEST * tip:
                continue
            size, ways = LONGEST * tip - len(ending) - 1, (0, 2) if rng.random() < WIDE else (1, 3)
            lengthen(way, size, {*taken, *way, *ending}, rng, ways)
            headings = _headings(corridor := [mouth, *way, *ending[1:]])
            across = headings[MOVES[0]], headings[MOVES[2]]
            # The corridor goes up more than down. If it is wide, up is not its commonest heading;
            # if it is narrow, down is not its rarest.
            if max(across) > headings[UP] or min(across) < headings[DOWN]:
                return corridor
        return None

    attempt = from_the_corner if from_corner else from_the_middle
    corridor = rejection_sample(attempt, "winding corridor", tries=5000)
    layout, place = lay_out([*room, *arms, corridor])
    rim = [tile for tile in product(span, span) if RADIUS in map(abs, tile)]
    rim.sort(key=_bearing)
    rim_places, way, *spokes = ([place[tile] for tile in line] for line in (rim, corridor, *arms))
    return Sunburst(reoriented(layout, rng), place[0, 0], rim_places, way, spokes)


def _tip(side: int) -> int:
    return RADIUS + max(2, side // 3)


def _headings(tiles: list[Tile]) -> Counter[Tile]:
    return Counter((b[0] - a[0], b[1] - a[1]) for a, b in pairwise(tiles))


def _bearing(tile: Tile) -> float:
    return float(np.arctan2(*tile))


def _tile(out: int, way: Tile, across: int) -> Tile:
    return out * way[0] + across * way[1], out * way[1] - across * way[0]


def _ending(goal: Tile, last: Tile, rng: np.random.Generator) -> list[Tile]:
    """Sample the tiles of `ENDING` legs, of one or two steps each, that reach `goal` by `last`."""

    def attempt() -> list[Tile] | None:
        tiles, action = [goal], MOVES.index(last) + 2
        for steps, turn in rng.integers(1, 3, size=(ENDING, 2)).tolist():
            for _ in range(steps):
                tiles.append(moved(tiles[-1], action))
            action += 2 * turn - 1
        return tiles[::-1] if len(set(tiles)) == len(tiles) else None

    return rejection_sample(attempt, "ending of a corridor")


def _winding_path(
    start: Tile, end: Tile, taken: Collection[Tile], reach: int, rng: np.random.Generator
) -> list[Tile] | None:
    """Sample a self-avoiding path through a random waypoint, or return None."""
    row, column = rng.integers(-reach, reach + 1, size=2).tolist()
    way = [start]
    for target, avoided in (((row, column), {end}), (end, set())):
        moves = [MOVES[action] for action in rng.permutation(4)]
        leg = _shortest_path(way[-1], target, {*taken, *way, *avoided}, reach, moves)
        if leg is None:
            return None
        way += leg
    return way


def _shortest_path(
    start: Tile, end: Tile, taken: set[Tile], reach: int, moves: list[Tile]
) -> list[Tile] | None:
    """Return the tiles after `start` on a shortest path, by breadth-first search, or None."""
    came_from = {start: start}
    queue = deque([start] if end not in taken else [])
    while queue and end not in came_from:
        here = queue.popleft()
        for move in moves:
            row, column = there = (here[0] + move[0], here[1] + move[1])
            free = there not in came_from and there not in taken
            if free and -reach <= row <= reach and -reach <= column <= reach:
                came_from[there] = here
                queue.append(there)
    if end not in came_from:
        return None
    way = []
    while end != start:
        way.append(end)
        end = came_from[end]
    return way[::-1]
