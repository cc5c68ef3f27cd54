"""The navigation and series environments that `gymnasium.make` returns.

`reset(seed=...)` switches to the world of that seed, and `reset()` stays in the current one. If the
first reset has no seed, it picks a random world. With `world_seed` the world never changes, and the
seed of a reset decides only the start. Worlds come from the development split unless
`split="test"`. Other keyword arguments are the family's settings.
"""

from typing import Any

import gymnasium
import numpy as np

from tolman_envs.env import Info, Navigation
from tolman_envs.families import Family, Grids
from tolman_envs.relational import Relational, order
from tolman_envs.sampling import SPLITS, Split, check_choice
from tolman_envs.senses.settings import Senses
from tolman_envs.series import Comparison
from tolman_envs.world import World


class _Worlds:
    def __init__(self, family: Family, split: Split, world_seed: int | None) -> None:
        check_choice("split", split, SPLITS)
        self.family, self.split, self.world_seed, self.started = family, split, world_seed, False

    def changed_by(self, seed: int | None) -> bool:
        """Note a reset with `seed`, and return whether it calls for a new world."""
        first, self.started = not self.started, True
        return self.world_seed is None and (first or seed is not None)

    def sample(self, seed: int | None) -> tuple[World, int]:
        """Return a world and a goal: those of `world_seed`, else of `seed`, else random ones."""
        rng = np.random.default_rng(seed if self.world_seed is None else self.world_seed)
        world = self.family.world(rng, self.split)
        return world, int(rng.integers(world.places))


class _Generated(Navigation):
    family: type[Family]

    def __init__(
        self,
        *,
        split: Split = "dev",
        world_seed: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.worlds = _Worlds(self.family(**settings), split, world_seed)
        super().__init__(*self.worlds.sample(0), render_mode=render_mode)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.worlds.changed_by(seed):
            self.world, self.goal = self.worlds.sample(seed)
            vars(self).pop("distances", None)
        return super().reset(seed=seed, options=options)


class GridEnv(_Generated):
    """`Navigation` to a fixed goal in a square maze. For senses, use `grid_env`."""

    family = Grids

    def __init__(self, **settings: Any) -> None:
        if given := [name for name in settings if name in vars(Senses())]:
            raise TypeError(f"for {', '.join(given)}, use gymnasium.make or grid_env")
        super().__init__(**settings)


def grid_env(**settings: Any) -> gymnasium.Env[Any, Any]:
    """Return a `GridEnv` inside the wrappers that `noise`, `slip`, `view` and `wrapper` ask for."""
    senses = Senses(**{name: settings.pop(name) for name in vars(Senses()) if name in settings})
    if senses.changes.keys() & {"aliasing", "explored"}:
        raise TypeError("aliasing and explored change the script of a test, and no environment")
    return senses.around(GridEnv(**settings))


vars(grid_env)["metadata"] = GridEnv.metadata  # `gymnasium.make` looks there for the render modes.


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
        world, _ = self.worlds.sample(0)
        super().__init__(order(world), items, world.layout.fingerprint, render_mode=render_mode)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.worlds.changed_by(seed):
            world, _ = self.worlds.sample(seed)
            self.series, self.name = order(world), world.layout.fingerprint
        return super().reset(seed=seed, options=options)
