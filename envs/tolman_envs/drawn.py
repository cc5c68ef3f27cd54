"""A world that the user has drawn in a text file."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tolman_envs.families import Family, Symbols
from tolman_envs.grid import maze
from tolman_envs.maps import FLOOR, read_map
from tolman_envs.sampling import ExhaustedError, Split
from tolman_envs.senses.settings import Aliasing, Explored, Noise, Senses, SlipRate, View
from tolman_envs.walks import Walk, explore, wander
from tolman_envs.world import Layout, World, bare

_TRIES = 20
"""At covering the world, before `partial_exploration` settles for less."""


class Drawn(Family):
    """One test world, read from a text file.

    Development and control worlds are generated mazes of about the same size. In the file, `#` is a
    wall and `.` a place with a random symbol. All places marked with the same letter or digit share
    a symbol that no `.` has. A MovingAI map, and a `.csv` of 0 and 1, are read as they are.

    Args:
        path: The map's file.
        symbols: The number of symbols that the `.` places share, or None for one each.
        walls: Further characters that are walls.
        floor: Further characters that are places like `.`.
        partial_exploration: Whether an exploration may miss passages if it is too short for all.
        noise: With `slip`, `view` and `wrapper`, the settings of its `Senses`.

    Raises:
        ValueError: If the file is unreadable, or the map is ragged, too large, disconnected or has
            an unknown character.
    """

    version = 1

    def __init__(
        self,
        path: str,
        symbols: Symbols = 2,
        *,
        walls: str | int | None = None,
        floor: str | int = "",
        partial_exploration: bool = False,
        noise: Noise = 0.0,
        slip: SlipRate = 0.0,
        view: View = "allocentric",
        wrapper: dict[str, Any] | None = None,
        aliasing: Aliasing = 1.0,
        explored: Explored = 1.0,
    ) -> None:
        self.symbols = symbols
        self.senses = Senses(noise, slip, view, wrapper, aliasing, explored)
        named = None if walls is None else str(walls)
        self.map, self.marks = read_map(Path(path).expanduser(), named, str(floor))
        self.partial_exploration = partial_exploration
        self.side = max(7, math.ceil(math.sqrt(self.map.places)))
        self.letters = sorted(set(self.marks) - {FLOOR})
        self.symbol_count = (symbols or self.side**2) + len(self.letters)

    def layout(self, rng: np.random.Generator) -> Layout:
        return maze(self.side, 0.3, rng)

    def admits(self, world: World, split: Split) -> bool:
        return super().admits(world, split) and world.layout.fingerprint != self.map.fingerprint

    def furnish(self, world: World, rng: np.random.Generator) -> World:
        return replace(super().furnish(world, rng), symbol_count=self.symbol_count)

    def explore(self, world: World, steps: int, rng: np.random.Generator) -> list[Walk]:
        if not self.partial_exploration:
            return super().explore(world, steps, rng)
        try:
            return [explore(world, steps, rng, tries=_TRIES)]
        except ExhaustedError:
            return [wander(world, int(rng.integers(world.places)), steps, rng)]

    def world(self, rng: np.random.Generator, split: Split) -> World:
        if split == "dev":
            return super().world(rng, split)
        world = self.furnish(bare(self.map), rng.spawn(1)[0])
        symbols = world.symbols.copy()
        for place, mark in enumerate(self.marks):
            if mark != FLOOR:
                symbols[place] = self.symbol_count - 1 - self.letters.index(mark)
        return replace(world, symbols=symbols)
