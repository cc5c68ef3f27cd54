"""Families of worlds: how layouts are drawn, and how their places look."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from tolman_envs.grid import maze
from tolman_envs.sampling import Split, first_fit, split_of
from tolman_envs.senses.symbols import ALIASING, assign_symbols
from tolman_envs.walks import Walk, explore
from tolman_envs.world import Layout, World, bare


class Family(ABC):
    """A kind of world. Only `layout` must be written; settings are its constructor's arguments."""

    symbols: int | None = None
    """How many symbols the places share. With None, each has its own."""

    one_layout: bool = False
    """Whether all its worlds are connected alike, so that none can serve as another layout."""

    @abstractmethod
    def layout(self, rng: np.random.Generator) -> Layout:
        """Draw a layout in which every passage can be taken both ways."""

    def admits(self, world: World, split: Split) -> bool:
        """Whether a world that has no symbols yet may be used in this split."""
        return split_of(world.layout.fingerprint) == split

    def furnish(self, world: World, rng: np.random.Generator) -> World:
        """Put symbols on a world: this family's own, or one that a test has built."""
        return assign_symbols(world, self.symbols, rng)

    def explore(self, world: World, steps: int, rng: np.random.Generator) -> list[Walk]:
        """The exploration of a world, as the walks of its episodes."""
        return [explore(world, steps, rng)]

    def world(self, rng: np.random.Generator, split: Split) -> World:
        """Draw a world of one split."""
        return self.another(None, rng, split)

    def another(self, first: World | None, rng: np.random.Generator, split: Split) -> World:
        """Draw a world on a layout other than that of `first`, with the same spaces."""

        def attempt() -> World | None:
            empty = bare(self.layout(rng))
            if not self.admits(empty, split):
                return None
            # A stream of its own, so that families which differ only in symbols share layouts.
            world = self.furnish(empty, rng.spawn(1)[0])
            return world if first is None or _can_stand_in(world, first) else None

        return first_fit(attempt, f"{'further ' * bool(first)}distinct {split} layout")


@dataclass(frozen=True)
class Grids(Family):
    """Square mazes. `loops` is the share of a spanning tree's walls that are then removed."""

    side: Annotated[int, Interval(ge=4, le=201)] = 7
    loops: Annotated[float, Interval(ge=0, le=1)] = 0.3
    symbols: Annotated[int, Ge(2)] | None = 2

    def layout(self, rng: np.random.Generator) -> Layout:
        return maze(self.side, self.loops, rng)

    def admits(self, world: World, split: Split) -> bool:
        # Exits alone can give too many places away. Landmark grids refuse those layouts too,
        # so that one seed gives one layout in both.
        return super().admits(world, split) and world.aliasing >= ALIASING


def _can_stand_in(world: World, first: World) -> bool:
    same_spaces = (world.symbol_count, world.actions) == (first.symbol_count, first.actions)
    return same_spaces and world.layout.fingerprint != first.layout.fingerprint
