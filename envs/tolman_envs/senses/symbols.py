"""Assigns symbols to places."""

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
