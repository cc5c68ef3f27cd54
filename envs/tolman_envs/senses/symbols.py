"""Assigns symbols to places."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tolman_envs.world import World, is_repeated, row_classes

MIN_ALIASING = 0.8
"""The minimum fraction of an aliased world's places that share their observation with another."""


def assign_symbols(world: World, count: int | None, rng: np.random.Generator) -> World:
    """Return the world with `count` aliased symbols, or with one per place if `count` is None."""
    if count is None:
        return replace(world, symbols=rng.permutation(world.places), symbol_count=world.places)
    symbols = rng.integers(count, size=world.places)
    inside = np.flatnonzero(world.in_use)
    shapes, own = row_classes(world.exits[inside]), symbols[inside]
    wanted = min(MIN_ALIASING, is_repeated(shapes).mean())
    # One at a time, a place that is unique takes the symbol of another with the same exits.
    while (aliased := is_repeated(shapes * count + own)).mean() < wanted:
        place = rng.choice(np.flatnonzero(~aliased & is_repeated(shapes)))
        twins = np.flatnonzero(shapes == shapes[place])
        own[place] = own[rng.choice(twins[twins != place])]
    symbols[inside] = own
    return replace(world, symbols=symbols, symbol_count=count)


def assign_landmarks(world: World, count: int, rng: np.random.Generator) -> World:
    """Return the world with a symbol of its own at each place, from an alphabet of `count`."""
    return replace(world, symbols=rng.permutation(count)[: world.places], symbol_count=count)


def distinguishing(
    world: World, paths: Sequence[Sequence[int]], rng: np.random.Generator
) -> World | None:
    """Change a few symbols, until each path's actions and observations fit that path alone.

    Two recordings that share only such a path can then be joined in one way.

    Returns:
        The changed world, or None if none was found that keeps `MIN_ALIASING`.
    """
    symbols, shapes = world.symbols.copy(), row_classes(world.exits)
    alike = []  # For each path, a row for every path with its actions and exits.
    for path in paths:
        rows = np.arange(world.places)[:, None]
        for action in world.actions_along(path):
            rows = np.column_stack([rows, world.next_place[rows[:, -1], action]])
        alike.append(rows[(shapes[rows] == shapes[list(path)]).all(axis=1)])
    for _ in range(200):
        twins = [
            rows[(symbols[rows] == symbols[list(path)]).all(axis=1)]
            for path, rows in zip(paths, alike, strict=True)
        ]
        if not (confused := [rows.ravel() for rows in twins if len(rows) > 1]):
            changed = replace(world, symbols=symbols)
            return changed if changed.aliasing >= min(MIN_ALIASING, world.aliasing) else None
        symbols[rng.choice(np.concatenate(confused))] = rng.integers(world.symbol_count)
    return None
