"""What a tile can hold, in four layers. A code is a position in its layer's list."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from tolman_envs.conan.rules import CRAFTED, MONSTERS, RECIPES, SOURCES

Codes = NDArray[np.uint8]
Evidence = Counter[str]
"""The number of traces of each kind, other than footprints."""

SIDE, SIGHT = 64, 4
"""The side of the world, and how far the detective sees in each direction, in tiles."""

TERRAIN = (
    *("unseen", "grass", "sand", "cave floor", "water", "stone", "lava", "tree", "apple tree"),
    *("coal", "iron", "diamond", "edge"),
)
FOOTPRINTS = ("", "left", "up", "right", "down", "smudged")
MARKS = (
    "",
    *(source.trace for source in SOURCES.values() if source.found_in != "cow"),
    *("blood", "arrow", "hollow", "table", "furnace", "bed"),
    *(f"spare {thing}" for thing in CRAFTED),
)
"""A spare lies on the station where it was made, so its mark implies that station too."""

_ALIVE = ("cow", *MONSTERS, "vandal")
CREATURES = ("", *_ALIVE, *(f"dead {creature}" for creature in _ALIVE))
LAYERS = (TERRAIN, FOOTPRINTS, MARKS, CREATURES)
"""The names of the codes in an observation's `view`, which has shape (9, 9, 4).

The layers are terrain, footprint, mark and creature. `LAYERS[layer][view[row, column, layer]]` is
the name of what is there, or "" for nothing.
"""
GROUND, PRINT, MARK, CREATURE = range(len(LAYERS))
CODES = {name: (i, code) for i, names in enumerate(LAYERS) for code, name in enumerate(names)}
"""The layer and the code of each name."""

SOFT = np.isin(TERRAIN, ("grass", "sand"))
HARD = np.isin(TERRAIN, "cave floor")
WALKABLE = SOFT | HARD
IS_TRACE = ~np.isin(CREATURES, ("", "cow", *MONSTERS))
"""Which creatures are traces."""

TRACES = (*MARKS[1:], *np.array(CREATURES)[IS_TRACE].tolist())


def has_trace(tiles: Codes) -> NDArray[np.bool_]:
    """Return which tiles have a trace. The shape (..., layers) becomes (...)."""
    marked = (tiles[..., PRINT] | tiles[..., MARK]) > 0
    return np.asarray(marked | IS_TRACE.take(tiles[..., CREATURE]))


def evidence_in(tiles: Codes) -> Evidence:
    """Count the traces of each kind in `tiles`."""
    marks, creatures = tiles[..., MARK], tiles[..., CREATURE]
    found = Counter(MARKS[code] for code in marks[marks > 0].tolist())
    found.update(CREATURES[code] for code in creatures[IS_TRACE.take(creatures)].tolist())
    spares = [name.removeprefix("spare ") for name in found.elements() if "spare" in name]
    found.update(str(RECIPES[thing].station) for thing in spares)
    return found
