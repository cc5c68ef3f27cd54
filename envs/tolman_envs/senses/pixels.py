"""A place as a small picture: a patterned floor for its symbol, and a wall at each closed exit."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

WALL, TILE, TILES = 2, 4, 3
"""The pixels across a wall and a tile, and the tiles along the floor's side."""

SIDE = 2 * WALL + TILES * TILE
SHAPE = (SIDE, SIDE, 3)

_GREY = 128
_BITS = np.arange(3 * TILES**2)
PATTERNS = 2 ** len(_BITS)
_SCRAMBLE = 82_951_117
"""Odd, so multiplying by it permutes the patterns. Successive symbols then look unrelated."""

_SIDES = np.s_[:, :WALL], np.s_[:WALL, :], np.s_[:, -WALL:], np.s_[-WALL:, :]


@lru_cache(maxsize=2**14)
def draw(symbol: int, exits: bytes) -> NDArray[np.uint8]:
    """Return the picture of a place, given a byte for each exit. It is shared, so copy it."""
    pattern = (symbol + 1) * _SCRAMBLE >> _BITS & 1
    floor = 255 * pattern.reshape(TILES, TILES, 3).repeat(TILE, axis=0).repeat(TILE, axis=1)
    picture = np.zeros(SHAPE, np.uint8)
    picture[WALL:-WALL, WALL:-WALL] = floor
    for side, is_open in zip(_SIDES, exits, strict=True):
        if not is_open:
            picture[side] = _GREY
    return picture


def read(pictures: NDArray[np.uint8]) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
    """Return the symbols and the exits that a picture, or a stack of them, shows."""
    tiles = pictures[..., WALL:-WALL:TILE, WALL:-WALL:TILE, :] > 0
    patterns = tiles.reshape(*pictures.shape[:-3], -1) @ (1 << _BITS)
    middle = SIDE // 2
    sides = pictures[..., [middle, 0, middle, -1], [0, middle, -1, middle], 0]
    return patterns * pow(_SCRAMBLE, -1, PATTERNS) % PATTERNS - 1, (sides != _GREY).astype(np.int8)
