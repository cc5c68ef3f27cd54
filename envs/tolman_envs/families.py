"""Families: generators of worlds, with their symbols, exploration and split."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from tolman_envs.grid import maze
from tolman_envs.sampling import Split, rejection_sample, split_of
from tolman_envs.senses.settings import Aliasing, Explored, Noise, Senses, SlipRate, View
from tolman_envs.senses.symbols import MIN_ALIASING, assign_symbols
from tolman_envs.walks import Walk, explore
from tolman_envs.world import Layout, World, bare

Symbols = Annotated[int, Interval(ge=2, le=100_000)] | None
"""Tests keep tables of symbols, and agents too. The largest grid has 40,401 places."""


class Family(ABC):
    """A distribution over worlds.

    A subclass must implement `layout`. The arguments of its constructor are its settings.

    Attributes:
        symbols: The number of symbols that the places share, or None for one symbol per place.
        one_layout: Whether all worlds have the same graph. T4, which compares layouts, cannot run
            on such a family.
    """

    symbols: int | None = None
    one_layout: bool = False

    @abstractmethod
    def layout(self, rng: np.random.Generator) -> Layout:
        """Sample a layout in which every passage can be taken in both directions.

        Args:
            rng: The only source of randomness to use.

        Returns:
            The layout, for example from `tolman_envs.grid.lay_out`.
        """

    def admits(self, world: World, split: Split) -> bool:
        """Decide whether a sampled layout may be used in a split.

        Args:
            world: The candidate, before its symbols are assigned.
            split: `"dev"` or `"test"`.

        Returns:
            By default, whether the layout's fingerprint belongs to `split`.
        """
        return split_of(world.layout.fingerprint) == split

    def furnish(self, world: World, rng: np.random.Generator) -> World:
        """Assign symbols to the places of a world.

        Args:
            world: A world without symbols, from this family or built by a test.
            rng: The only source of randomness to use.

        Returns:
            A copy with `symbols` and `symbol_count` set.
        """
        return assign_symbols(world, self.symbols, rng)

    def explore(self, world: World, steps: int, rng: np.random.Generator) -> list[Walk]:
        """Generate the reward-free exploration that is recorded for agents.

        Args:
            world: The world to explore.
            steps: The total number of steps.
            rng: The only source of randomness to use.

        Returns:
            One walk per episode. By default, one random walk that takes every passage both ways.

        Raises:
            ExhaustedError: If `steps` is too few to cover the world.
        """
        return [explore(world, steps, rng)]

    def world(self, rng: np.random.Generator, split: Split) -> World:
        """Sample a world, with its symbols.

        Args:
            rng: The only source of randomness to use.
            split: `"dev"` or `"test"`.

        Returns:
            A world that `admits` accepts for `split`.

        Raises:
            ExhaustedError: If no sampled layout is accepted.
        """
        return self.another(None, rng, split)

    def another(self, first: World | None, rng: np.random.Generator, split: Split) -> World:
        """Sample a world with a different layout from `first`, for a control arm.

        Args:
            first: The world whose observation and action spaces to match, or None for any world.
            rng: The only source of randomness to use.
            split: `"dev"` or `"test"`.

        Returns:
            A world that `admits` accepts for `split`.

        Raises:
            ExhaustedError: If no sampled layout is suitable.
        """

        def attempt() -> World | None:
            empty = bare(self.layout(rng))
            if not self.admits(empty, split):
                return None
            # A separate stream, so that families that differ only in symbols share layouts.
            world = self.furnish(empty, rng.spawn(1)[0])
            return world if first is None or _is_alternative(world, first) else None

        return rejection_sample(attempt, f"{'further ' if first else ''}distinct {split} layout")


@dataclass(frozen=True)
class Grids(Family):
    """Square mazes: a random spanning tree, with further walls removed to make loops.

    Attributes:
        side: The number of places along each side.
        loops: The fraction of the spanning tree's walls that are removed.
        symbols: The number of symbols that the places share, or None for one symbol per place.
        noise: With the keywords after it, the settings of its `Senses`.
    """

    version = 1

    side: Annotated[int, Interval(ge=4, le=201)] = 7
    loops: Annotated[float, Interval(ge=0, le=1)] = 0.3
    symbols: Symbols = 2
    _: KW_ONLY
    noise: Noise = 0.0
    slip: SlipRate = 0.0
    view: View = "allocentric"
    wrapper: dict[str, Any] | None = None
    aliasing: Aliasing = 1.0
    explored: Explored = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.loops <= 1:
            raise ValueError(f"loops must be from 0 to 1, not {self.loops}")

    @property
    def senses(self) -> Senses:
        """What lies between a place and the agent."""
        return Senses(self.noise, self.slip, self.view, self.wrapper, self.aliasing, self.explored)

    def layout(self, rng: np.random.Generator) -> Layout:
        return maze(self.side, self.loops, rng)

    def admits(self, world: World, split: Split) -> bool:
        # Reject layouts whose exits alone identify too many places. Landmark grids reject them
        # too, so that a seed gives the same layout with and without aliasing.
        return super().admits(world, split) and world.aliasing >= MIN_ALIASING


def _is_alternative(world: World, first: World) -> bool:
    same_spaces = (world.symbol_count, world.actions) == (first.symbol_count, first.actions)
    return same_spaces and world.layout.fingerprint != first.layout.fingerprint
