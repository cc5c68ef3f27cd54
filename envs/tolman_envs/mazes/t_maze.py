"""A winding corridor that ends in a choice of two arms."""

from dataclasses import dataclass

import numpy as np

from tolman_envs.grid import Tile, lay_out, moved
from tolman_envs.world import Layout


@dataclass(frozen=True)
class TMaze:
    """The corridor runs from the start to the choice point, where an arm opens to each side."""

    layout: Layout
    corridor: list[int]
    arms: tuple[int, int]


def t_maze(length: int, rng: np.random.Generator) -> TMaze | None:
    """Sample a maze whose corridor has `length` steps. Return None if it crosses itself."""
    corridor: list[Tile] = [(0, 0)]
    heading = int(rng.integers(4))
    for turn in rng.integers(-1, 2, size=length).tolist():
        heading += turn
        corridor.append(moved(corridor[-1], heading))
    left, right = moved(corridor[-1], heading - 1), moved(corridor[-1], heading + 1)
    if len({*corridor, left, right}) < length + 3:
        return None
    layout, place = lay_out([corridor, [left, corridor[-1], right]])
    return TMaze(layout, [place[tile] for tile in corridor], (place[left], place[right]))
