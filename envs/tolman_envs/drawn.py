"""A world that the user has drawn in a text file."""

import math
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

from tolman_envs.families import Family
from tolman_envs.grid import Tile, lay_out, maze, moved
from tolman_envs.sampling import Split
from tolman_envs.senses.settings import Aliasing, Explored, Noise, Senses, SlipRate, View
from tolman_envs.text_files import read_text
from tolman_envs.world import Layout, World, bare

WALL, FLOOR = "#", "."
MAX_SIDE = 83
"""The most rows or columns: a 41 × 41 maze with its walls drawn has this many."""


class Drawn(Family):
    """One test world, read from a text file.

    Development and control worlds are generated mazes of about the same size. In the file, `#` is a
    wall and `.` a place with a random symbol. All places marked with the same letter or digit share
    a symbol that no `.` has.

    Args:
        path: The map's file.
        symbols: The number of symbols that the `.` places share, or None for one each.
        noise: With the keywords after it, the settings of its `Senses`.

    Raises:
        ValueError: If the file is unreadable, or the map is ragged, too large, disconnected or has
            an unknown character.
    """

    version = 1

    def __init__(
        self,
        path: str,
        symbols: Annotated[int, Ge(2)] | None = 2,
        *,
        noise: Noise = 0.0,
        slip: SlipRate = 0.0,
        view: View = "allocentric",
        wrapper: dict[str, Any] | None = None,
        aliasing: Aliasing = 1.0,
        explored: Explored = 1.0,
    ) -> None:
        self.symbols = symbols
        self.senses = Senses(noise, slip, view, wrapper, aliasing, explored)
        self.map, self.marks = read_map(Path(path).expanduser())
        self.side = max(7, math.ceil(math.sqrt(self.map.places)))
        self.letters = sorted(set(self.marks) - {FLOOR})
        self.symbol_count = (symbols or self.side**2) + len(self.letters)

    def layout(self, rng: np.random.Generator) -> Layout:
        return maze(self.side, 0.3, rng)

    def admits(self, world: World, split: Split) -> bool:
        return super().admits(world, split) and world.layout.fingerprint != self.map.fingerprint

    def furnish(self, world: World, rng: np.random.Generator) -> World:
        return replace(super().furnish(world, rng), symbol_count=self.symbol_count)

    def world(self, rng: np.random.Generator, split: Split) -> World:
        if split == "dev":
            return super().world(rng, split)
        world = self.furnish(bare(self.map), rng.spawn(1)[0])
        symbols = world.symbols.copy()
        for place, mark in enumerate(self.marks):
            if mark != FLOOR:
                symbols[place] = self.symbol_count - 1 - self.letters.index(mark)
        return replace(world, symbols=symbols)


def read_map(path: Path) -> tuple[Layout, list[str]]:
    """Return a map's layout and each place's character, ignoring blank lines and indentation."""
    numbered = enumerate(textwrap.dedent(read_text(path)).splitlines(), start=1)
    rows = [(number, line) for number, line in numbered if line]
    for index, (number, row) in enumerate(rows):
        if error := _row_error(index, row, rows[0][0], len(rows[0][1])):
            raise ValueError(f"{path}, line {number}: {error}")
    marks = {(r, c): mark for r, (_, row) in enumerate(rows) for c, mark in enumerate(row)}
    tiles = {tile: mark for tile, mark in marks.items() if mark != WALL}
    adjacent = ([tile, moved(tile, action)] for tile in tiles for action in (2, 3))
    passages = [pair for pair in adjacent if pair[1] in tiles]
    if not passages:
        raise ValueError(f"{path}: there are no joined places. Draw walls as # and places as .")
    layout, place = lay_out(passages)
    if (stray := _disconnected(layout, place, list(tiles))) is not None:
        raise ValueError(
            f"{path}, line {rows[stray[0]][0]}: the place in column {stray[1] + 1} is disconnected "
            "from the rest. Places join left, right, up and down"
        )
    return layout, [tiles[tile] for tile in place]


def _row_error(index: int, row: str, line: int, width: int) -> str | None:
    if index >= MAX_SIDE or len(row) > MAX_SIDE:
        return f"the map is too large: the limit is {MAX_SIDE} rows of {MAX_SIDE} characters"
    for column, mark in enumerate(row, start=1):
        if mark not in (WALL, FLOOR) and not mark.isalnum():
            return (
                f"{mark!r} in column {column} has no meaning. Draw walls as #, and places as . or "
                "as a letter or digit"
            )
    if len(row) != width:
        return f"the map is ragged: {len(row)} characters here, but {width} in line {line}"
    return None


def _disconnected(layout: Layout, place: dict[Tile, int], tiles: list[Tile]) -> Tile | None:
    """Return the first tile outside the largest connected component, or None."""
    world, unreached = bare(layout), np.ones(layout.places, dtype=bool)
    largest = ~unreached
    while unreached.sum() > largest.sum():
        part = world.distances(int(unreached.argmax())) >= 0
        largest = part if part.sum() > largest.sum() else largest
        unreached &= ~part
    return next((t for t in tiles if t not in place or not largest[place[t]]), None)
