"""Sets of tiles as bitboards, so that breadth-first search expands a whole frontier at once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tolman_envs.conan.tiles import SIDE
from tolman_envs.grid import Tile

Region = int

ROW = SIDE + 8
"""Bits per row. The spare bits keep a step off one edge from wrapping to the other."""

STEPS = (-1, -ROW, 1, ROW)
"""What left, up, right and down add to a tile's number."""


def region(mask: NDArray[np.bool_]) -> Region:
    """Convert a mask of shape (SIDE, SIDE) to a bitboard."""
    rows = np.zeros((SIDE, ROW // 8), np.uint8)
    rows[:, : SIDE // 8] = np.packbits(mask, axis=1, bitorder="little")
    return int.from_bytes(rows.tobytes(), "little")


def number(tile: Tile) -> int:
    return tile[0] * ROW + tile[1]


def numbers(tiles: Region) -> Iterator[int]:
    while tiles:
        yield (highest := tiles.bit_length() - 1)
        tiles ^= 1 << highest


def beside(tiles: Region) -> Region:
    return tiles << 1 | tiles >> 1 | tiles << ROW | tiles >> ROW


def around(tiles: Region, reach: int = 1) -> Region:
    """Dilate by `reach` tiles, at most 8, diagonals included. The result may set spare bits."""
    for _ in range(reach):
        tiles |= tiles << 1 | tiles >> 1
        tiles |= tiles << ROW | tiles >> ROW
    return tiles


def fronts(start: Region, within: Region) -> Iterator[Region]:
    """Yield the breadth-first frontiers from `start`, staying inside `within`."""
    front, within = start, within & ~start
    while front:
        yield front
        front = beside(front) & within
        within ^= front


def way_back(passed: list[Region], end: int) -> list[int]:
    """The directions of a shortest walk to a tile of the last front, with few turns."""
    directions = [0]
    for front in passed[-2::-1]:
        turns = (direction % 4 for direction in range(directions[-1], directions[-1] + 4))
        directions.append(next(d for d in turns if end >= STEPS[d] and front >> end - STEPS[d] & 1))
        end -= STEPS[directions[-1]]
    return directions[:0:-1]
