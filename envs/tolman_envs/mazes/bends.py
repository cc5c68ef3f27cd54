"""Makes a path longer without moving its ends."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tolman_envs.grid import Tile, moved


def lengthen(
    path: list[Tile],
    size: int,
    taken: set[Tile],
    rng: np.random.Generator,
    ways: Sequence[int] = range(4),
) -> bool:
    """Add bends towards `ways`, to `path` and `taken`. Return whether it reached `size` tiles."""
    while len(path) < size:
        bends = [
            (index, bend)
            for index, (here, there) in enumerate(pairwise(path), start=1)
            for way in ways
            if taken.isdisjoint(bend := [moved(here, way), moved(there, way)])
        ]
        if not bends:
            return False
        index, bend = bends[rng.integers(len(bends))]
        path[index:index] = bend
        taken.update(bend)
    return True
