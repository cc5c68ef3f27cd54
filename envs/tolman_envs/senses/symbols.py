"""Putting symbols on places."""

from dataclasses import replace

import numpy as np

from tolman_envs.world import World, row_classes, shared

ALIASING = 0.8
"""The least share of an aliased world's places that look exactly like another."""


def assign_symbols(world: World, count: int | None, rng: np.random.Generator) -> World:
    """The world with `count` symbols, aliased as far as exits allow, or (None) one per place."""
    if count is None:
        return replace(world, symbols=rng.permutation(world.places), symbol_count=world.places)
    symbols = rng.integers(count, size=world.places)
    inside = np.flatnonzero(world.in_use)
    shapes, own = row_classes(world.exits[inside]), symbols[inside]
    wanted = min(ALIASING, shared(shapes).mean())
    # One at a time, a place that is unique takes the symbol of another with the same exits.
    while (aliased := shared(shapes * count + own)).mean() < wanted:
        place = rng.choice(np.flatnonzero(~aliased & shared(shapes)))
        twins = np.flatnonzero(shapes == shapes[place])
        own[place] = own[rng.choice(twins[twins != place])]
    symbols[inside] = own
    return replace(world, symbols=symbols, symbol_count=count)
