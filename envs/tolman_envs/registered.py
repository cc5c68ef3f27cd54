"""The environments that `gymnasium.make` gives.

`reset(seed=...)` draws the world of that seed, and `reset()` stays in it. With `world_seed` the
world never changes, and the seed of a reset decides only the start. Worlds are development ones
unless `split="test"`. Other keyword arguments are the family's settings.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tolman_envs.env import Info, Navigation
from tolman_envs.families import Family, Grids
from tolman_envs.relational import Relational, order
from tolman_envs.sampling import Split, check_split
from tolman_envs.series import Comparison
from tolman_envs.world import World


class _Worlds:
    def __init__(self, family: Family, split: Split, world_seed: int | None) -> None:
        check_split(split)
        self.family, self.split, self.world_seed = family, split, world_seed

    def changed_by(self, seed: int | None) -> bool:
        return seed is not None and self.world_seed is None

    def draw(self, seed: int | None = None) -> tuple[World, int]:
        """A world, and a place in it."""
        rng = np.random.default_rng(seed or self.world_seed or 0)
        world = self.family.world(rng, self.split)
        return world, int(rng.integers(world.places))


class _Generated(Navigation):
    family: ClassVar[Callable[..., Family]]

    def __init__(
        self,
        *,
        split: Split = "dev",
        world_seed: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.worlds = _Worlds(type(self).family(**settings), split, world_seed)
        super().__init__(*self.worlds.draw(), render_mode=render_mode)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.worlds.changed_by(seed):
            self.world, self.goal = self.worlds.draw(seed)
            vars(self).pop("distances", None)
        return super().reset(seed=seed, options=options)


class GridEnv(_Generated):
    """`Navigation` to a fixed goal in a square maze."""

    family = Grids


class RelationalEnv(_Generated):
    """`Navigation` to a fixed item in a chain, a tree or a family tree."""

    family = Relational


class SeriesEnv(Comparison):
    """`Comparison` of adjacent pairs from a series of `items`."""

    def __init__(
        self,
        *,
        items: int = 7,
        split: Split = "dev",
        world_seed: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.worlds = _Worlds(Relational("chain", items), split, world_seed)
        world, _ = self.worlds.draw()
        super().__init__(order(world), items, world.layout.fingerprint, render_mode=render_mode)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.worlds.changed_by(seed):
            world, _ = self.worlds.draw(seed)
            self.series, self.name = order(world), world.layout.fingerprint
        return super().reset(seed=seed, options=options)
