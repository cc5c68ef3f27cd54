"""A world that the user has drawn in a text file."""

import math
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Ge

from tolman_envs.families import Family
from tolman_envs.grid import Tile, lay_out, maze
from tolman_envs.sampling import Split
from tolman_envs.text_files import read_text
from tolman_envs.world import Layout, World, bare

WALL, FLOOR = "#", "."
LIMIT = 83
"""Rows, and characters in a row: what a 41 × 41 maze takes with its walls drawn."""


class Drawn(Family):
    """The map is the test world. Development and control worlds are generated, of about its size.

    `#` is a wall and `.` a place, which gets one of `symbols` symbols or (None) its own. A letter
    or a digit is a place that looks like every other with that character, and like no `.`.
    """

    def __init__(self, path: str, symbols: Annotated[int, Ge(2)] | None = 2) -> None:
        self.symbols = symbols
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
    """The layout, and each place's character. Blank lines and an even indent are ignored."""
    numbered = enumerate(textwrap.dedent(read_text(path)).splitlines(), start=1)
    rows = [(number, line) for number, line in numbered if line]
    for index, (number, row) in enumerate(rows):
        if fault := _fault(index, row, rows[0]):
            raise ValueError(f"{path}, line {number}: {fault}")
    tiles = {
        (r, c): mark
        for r, (_, row) in enumerate(rows)
        for c, mark in enumerate(row)
        if mark != WALL
    }
    passages = [
        [(r, c), there] for r, c in tiles for there in ((r, c + 1), (r + 1, c)) if there in tiles
    ]
    if not passages:
        raise ValueError(f"{path}: there are no joined places. Draw walls as # and places as .")
    layout, place = lay_out(passages)
    if (stray := _cut_off(layout, place, list(tiles))) is not None:
        raise ValueError(
            f"{path}, line {rows[stray[0]][0]}: the place in column {stray[1] + 1} is disconnected "
            "from the rest. Places join left, right, up and down"
        )
    return layout, [tiles[tile] for tile in place]


def _fault(index: int, row: str, first: tuple[int, str]) -> str | None:
    if index >= LIMIT or len(row) > LIMIT:
        return f"the map is too large: the limit is {LIMIT} rows of {LIMIT} characters"
    for column, mark in enumerate(row, start=1):
        if mark not in (WALL, FLOOR) and not mark.isalnum():
            return (
                f"{mark!r} in column {column} has no meaning. Draw walls as #, and places as . or "
                "as a letter or digit"
            )
    if len(row) != len(first[1]):
        return (
            f"the map is ragged: {len(row)} characters here, but {len(first[1])} in line {first[0]}"
        )
    return None


def _cut_off(layout: Layout, place: dict[Tile, int], tiles: list[Tile]) -> Tile | None:
    """The first tile outside the largest connected part."""
    world, unreached = bare(layout), np.ones(layout.places, dtype=bool)
    largest = ~unreached
    while unreached.sum() > largest.sum():
        part = world.distances(int(unreached.argmax())) >= 0
        largest = part if part.sum() > largest.sum() else largest
        unreached &= ~part
    return next((t for t in tiles if t not in place or not largest[place[t]]), None)
