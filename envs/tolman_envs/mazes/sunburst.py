"""A room, a winding corridor and eight arms, after Tolman, Ritchie and Kalish (1946)."""

from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from tolman_envs.grid import MOVES, Tile, lay_out, reoriented
from tolman_envs.sampling import first_fit
from tolman_envs.world import Layout, Passage

HALF = 2
"""The room reaches this far from its centre."""

UP, DOWN = MOVES[1], MOVES[3]


@dataclass(frozen=True)
class Sunburst:
    """One layout for both sides of the change; the test closes the corridor or the arms.

    `corridor` runs from the room's edge to the goal. Each of `arms` starts at its door, in the
    room; they go round in order from the goal's, which ends there. `rim` passes every door.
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
    def corridor_passages(self) -> list[Passage]:
        return list(pairwise(self.corridor))

    @property
    def arm_passages(self) -> list[Passage]:
        return [passage for arm in self.arms for passage in pairwise(arm)]


def sunburst(side: int, rng: np.random.Generator) -> Sunburst:
    """Draw a maze whose arms and corridor grow with `side`. Two arms leave each wall of the room.

    The corridor's first and last headings are drawn independently of the goal's arm. Its commonest
    heading is the arm's only when it sets off the opposite way, and so no more often than chance.
    """
    tip = HALF + max(2, side // 3)
    first, last = (MOVES[action] for action in rng.integers(4, size=2))

    # Built with the goal's arm pointing up, then turned. That arm goes on for one more tile. A
    # corridor cannot arrive heading up at a goal straight above it, so then the goal lies beside.
    arms = [
        [_tile(out, way, across) for out in range(HALF, tip + 1)]
        for way in (UP, DOWN, MOVES[0], MOVES[2])
        for across in (1, -1)
    ]
    goal = _tile(tip + 1, UP, 2) if last == UP else _tile(tip + 2, UP, 1)
    arms[0] += [_tile(tip + 1, UP, 1), goal]
    arms.sort(key=lambda arm: (_bearing(arm[1]) - _bearing(_tile(HALF + 1, UP, 1))) % (2 * np.pi))
    span = range(-HALF, HALF + 1)
    room = [[(a, b) for b in span] for a in span] + [[(b, a) for b in span] for a in span]
    taken = {tile for line in (*room, *arms) for tile in line}

    def attempt() -> list[Tile] | None:
        doorstep = (goal[0] - last[0], goal[1] - last[1])
        way = _winding(_tile(HALF, first, 0), doorstep, taken, tip + 5, rng)
        if way is None or len(way) > 9 * tip:
            return None
        tiles = [*(_tile(out, first, 0) for out in range(HALF)), *way, goal]
        headings = Counter((b[0] - a[0], b[1] - a[1]) for a, b in pairwise(tiles))
        sideways = max(headings[MOVES[0]], headings[MOVES[2]]) > headings[UP]
        return tiles[HALF:] if first == DOWN or sideways else None

    corridor = first_fit(attempt, "winding corridor", tries=5000)
    layout, place = lay_out([*room, *arms, corridor])
    rim = [tile for tile in product(span, span) if HALF in map(abs, tile)]
    rim.sort(key=_bearing)
    return Sunburst(
        reoriented(layout, rng),
        place[0, 0],
        [place[tile] for tile in rim],
        [place[tile] for tile in corridor],
        [[place[tile] for tile in arm] for arm in arms],
    )


def _bearing(tile: Tile) -> float:
    return float(np.arctan2(*tile))


def _tile(out: int, way: Tile, across: int) -> Tile:
    return out * way[0] + across * way[1], out * way[1] - across * way[0]


def _winding(
    start: Tile, end: Tile, taken: Collection[Tile], reach: int, rng: np.random.Generator
) -> list[Tile] | None:
    """A way through one random tile that never meets itself."""
    row, column = rng.integers(-reach, reach + 1, size=2).tolist()
    way = [start]
    for target, shunned in (((row, column), {end}), (end, set())):
        moves = [MOVES[action] for action in rng.permutation(4)]
        leg = _straightest(way[-1], target, {*taken, *way, *shunned}, reach, moves)
        if leg is None:
            return None
        way += leg
    return way


def _straightest(
    start: Tile, end: Tile, taken: set[Tile], reach: int, moves: list[Tile]
) -> list[Tile] | None:
    """A shortest way after `start`, by breadth-first search."""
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
