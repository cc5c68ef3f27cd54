"""Samples terrain: lakes and beaches, woods and meadows, and mountains with caves."""

import numpy as np
from numpy.typing import NDArray

from tolman_envs.conan.tiles import CODES, LAYERS, SIDE, Codes
from tolman_envs.grid import Tile

Mask = NDArray[np.bool_]

_KNOTS = np.linspace(-2, SIDE + 1, 18)
_BLUR = np.exp(-(((np.arange(SIDE)[:, None] - _KNOTS) / 4.5) ** 2))
_BLUR /= np.linalg.norm(_BLUR, axis=1, keepdims=True)
"""It turns white noise at the knots into smooth noise of unit variance."""

_ORES = {"coal": 0.14, "iron": 0.12, "lava": 0.05, "diamond": 0.08}
"""The fraction of cave walls that hold each ore."""


def sample_terrain(rng: np.random.Generator) -> tuple[Codes, Tile]:
    """Tiles of shape (SIDE, SIDE, layers), and a start on grass near the middle."""
    height, veins, woods = _BLUR @ rng.standard_normal((3, len(_KNOTS), len(_KNOTS))) @ _BLUR.T
    noise = rng.random((SIDE, SIDE))
    tiles = np.zeros((SIDE, SIDE, len(LAYERS)), np.uint8)

    def put(name: str, where: Mask) -> None:
        layer, code = CODES[name]
        tiles[..., layer][where] = code

    mountain, meadow = height > 0.75, (height <= 0.75) & (height > -0.95)
    cave = mountain & (np.abs(veins) < 0.4)
    wall = mountain & ~cave & _touches(cave) & ~_touches(~mountain)
    put("sand", ~mountain)
    put("water", height < -1.25)
    put("grass", meadow)
    put("stone", mountain)
    put("cave floor", cave)
    for ore, share in zip(reversed(_ORES), np.cumsum([*_ORES.values()])[::-1], strict=True):
        put(ore, wall & (noise < share))
    put("tree", meadow & (noise < np.where(woods > 0, 0.13, 0.04)))
    put("apple tree", meadow & (noise < 0.01))
    put("cow", meadow & (noise > 0.985))
    put("zombie", meadow & (noise > 0.995))
    put("skeleton", cave & (noise > 0.97))

    bare = meadow & (noise > 0.13) & (noise < 0.985)
    apart = np.abs(np.arange(SIDE) - SIDE // 2)
    row, column = divmod(int(np.where(bare, apart[:, None] + apart, 2 * SIDE).argmin()), SIDE)
    return tiles, (row, column)


def _touches(mask: Mask) -> Mask:
    near = np.zeros_like(mask)
    near[1:] |= mask[:-1]
    near[:-1] |= mask[1:]
    near[:, 1:] |= mask[:, :-1]
    near[:, :-1] |= mask[:, 1:]
    return near
