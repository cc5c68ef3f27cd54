"""Reads a map from a text file: drawn with characters, in MovingAI's format, or as CSV."""

import re
import textwrap
from collections import Counter
from pathlib import Path

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved
from tolman_envs.text_files import read_text
from tolman_envs.world import Layout, bare

WALL, FLOOR = "#", "."
MAX_SIDE = 83
"""The most rows or columns: a 41 × 41 maze with its walls drawn has this many."""

_MOVING_AI = re.compile(r"\s*type \w+\nheight (\d+)\nwidth \d+\nmap\n")
_TERRAIN = str.maketrans("@OTWGS", "####..")
"""MovingAI's out of bounds, trees and water; and its ground and swamp, which can be walked on."""

_BIT = re.compile(r"([01])(\.0*)?(e\+0+)?")
"""A 0 or a 1, as spreadsheets and NumPy write them."""

_Rows = list[tuple[int, str]]
"""Each row with the number of its line."""


def read_map(path: Path, walls: str | None = None, floor: str = "") -> tuple[Layout, list[str]]:
    """Return a map's layout and each place's character, ignoring blank lines and indentation.

    Args:
        path: The file.
        walls: The characters that are walls, beside `#`.
        floor: The characters that are places without a mark, beside `.`.

    Raises:
        ValueError: If it is no map. The message names the file, and the line if there is one.
    """
    rows = _rows(path, walls, floor)
    for index, (number, row) in enumerate(rows):
        if error := _row_error(index, row, rows[0][0], len(rows[0][1])):
            raise ValueError(f"{path}, line {number}: {error}")
    if walls is None and (wall := _likely_wall([row for _, row in rows])):
        raise ValueError(
            f"{path} has no #, so it would be one open room. If {wall} is a wall, set "
            f"settings.walls={wall}. If it is a room, set settings.walls=''"
        )
    if " " in floor and _border([row for _, row in rows]) - {WALL}:
        raise ValueError(
            f"{path}: where spaces are places, draw a wall all round the map, since spaces at its "
            "edge cannot be told from none"
        )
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


def _rows(path: Path, walls: str | None, floor: str) -> _Rows:
    """The map's rows, with each wall as `#` and each place without a mark as `.`."""
    text = read_text(path)
    if header := _MOVING_AI.match(text):
        terrain = {k: v for k, v in _TERRAIN.items() if chr(k) not in f"{walls or ''}{floor}"}
        text = "\n" * header[0].count("\n") + text[header.end() :].translate(terrain)
        if (height := len(text.split())) != int(header[1]):
            raise ValueError(f"{path} has {height} rows, but its header says {header[1]}")
    elif _is_table(text):
        text = re.sub(r"[,; \t]", "", _BIT.sub(r"\1", text))
        walls = "1" if walls is None and path.suffix.lower() in (".csv", ".tsv") else walls
    if walls and len(others := set(text) - set(f"\n{walls}")) == 1:
        floor += others.pop()  # In a map of two characters, the other is the floor.
    text = text if " " in floor else textwrap.dedent(text)
    lines = [(number, line) for number, line in enumerate(text.splitlines(), start=1) if line]
    # The spaces at the end of a line have been stripped.
    width = max((len(line) for _, line in lines), default=0) if " " in floor else 0
    plain = str.maketrans(dict.fromkeys(floor, FLOOR) | dict.fromkeys(walls or "", WALL))
    return [(number, line.ljust(width).translate(plain)) for number, line in lines]


def _is_table(text: str) -> bool:
    """Whether it holds only 0s and 1s, with commas, semicolons, tabs or spaces between them."""
    values = re.split(r"\s*[,;\s]\s*", text.strip())
    return all(map(_BIT.fullmatch, values))


def _likely_wall(rows: list[str]) -> str | None:
    """In a map without `#`, what encloses it, a usual letter for walls, or the 1 among 0s."""
    used = Counter("".join(rows))
    if WALL in used or len(used) < 2:
        return None
    border = _border(rows)
    if len(border) == 1 and FLOOR not in border:
        return border.pop()
    if used["0"] and used["1"] and used["0"] + used["1"] >= 0.8 * used.total():
        return "1"
    return next((letter for letter in "XxWH" if used[letter] >= used.total() / 5), None)


def _border(rows: list[str]) -> set[str]:
    return set("".join([*rows[:1], *rows[-1:], *(row[0] + row[-1] for row in rows)]))


def _row_error(index: int, row: str, line: int, width: int) -> str | None:
    if index >= MAX_SIDE or len(row) > MAX_SIDE:
        return f"the map is too large: the limit is {MAX_SIDE} rows of {MAX_SIDE} characters"
    for column, mark in enumerate(row, start=1):
        if mark not in (WALL, FLOOR) and not mark.isalnum():
            return (
                f"{mark!r} in column {column} has no meaning. Draw walls as #, and places as . or "
                "as a letter or digit; or list all others in settings.walls and settings.floor"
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
