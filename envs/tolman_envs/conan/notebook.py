"""The detective's map of what it has observed, and a policy that follows the traces."""

from typing import Any

import numpy as np

from tolman_envs.conan import regions, tiles
from tolman_envs.conan.regions import Region, around
from tolman_envs.conan.tiles import GROUND, HARD, LAYERS, SIDE, SIGHT, WALKABLE, Codes, Evidence
from tolman_envs.grid import MOVES, Tile

MARGIN = 8
"""Padding around the map, so that a window near its edge needs no special case."""

GAP = 12
"""How far hard ground is searched beyond a trace."""


class Notebook:
    """A map built from observations alone. Unseen tiles have the code 0."""

    def __init__(self) -> None:
        self.paper = np.zeros((SIDE + 2 * MARGIN, SIDE + 2 * MARGIN, len(LAYERS)), np.uint8)
        self.place = (0, 0)

    @property
    def tiles(self) -> Codes:
        return self.paper[MARGIN:-MARGIN, MARGIN:-MARGIN]

    def see(self, observation: Any) -> None:
        """Add an observation's `view` to the map, at its `place`."""
        row, column = observation["place"].tolist()
        self.place = row, column
        self.window(SIGHT)[:] = observation["view"]

    def window(self, reach: int) -> Codes:
        """Return a view of the tiles within `reach` of the detective."""
        top, left = (at + MARGIN - reach for at in self.place)
        return self.paper[top : top + 2 * reach + 1, left : left + 2 * reach + 1]

    def steps(self) -> list[Tile | None]:
        """Where each move leads, or None where the ground cannot be walked on."""
        (row, column), ground = self.place, self.window(1)[..., GROUND]
        return [(row + y, column + x) if WALKABLE[ground[1 + y, 1 + x]] else None for y, x in MOVES]

    def evidence(self) -> Evidence:
        """Count the traces of each kind that have been seen."""
        return tiles.evidence_in(self.tiles)

    def lead(self) -> int | None:
        """The trace follower's next move, or None once it has seen the whole trail.

        It goes to the nearest trace that has an unseen tile next to it. When there is none, it
        searches the hard ground that the traces adjoin, where footprints would not show.
        """
        ground = np.ascontiguousarray(self.tiles[..., GROUND])
        traces = regions.region(tiles.has_trace(self.tiles))
        walkable = regions.region(WALKABLE.take(ground))
        by_unseen = around(regions.region(ground == 0))
        if (move := self._towards(traces & by_unseen, walkable)) is not None:
            return move
        gaps = regions.fronts(traces, regions.region(HARD.take(ground)))
        near = sum(front for front, _ in zip(gaps, range(1 + GAP), strict=False))
        return self._towards(near & by_unseen, walkable)

    def _towards(self, goals: Region, walkable: Region) -> int | None:
        passed = []
        for front in regions.fronts(1 << regions.number(self.place), walkable) if goals else ():
            passed.append(front)
            if front & goals:
                return regions.way_back(passed, (front & goals).bit_length() - 1)[0]
        return None
