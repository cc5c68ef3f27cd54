"""Assigns symbols to places."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, combinations

import numpy as np
from numpy.typing import NDArray

from tolman_envs.world import Ints, World, is_repeated, row_classes

MIN_ALIASING = 0.8
"""The minimum fraction of an aliased world's places that share their observation with another."""

Pair = tuple[list[int], list[int]]
"""Two paths, as their places."""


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


def add_landmarks(world: World, ranks: Ints, share: float, most_places: int) -> World:
    """Return the world with a symbol of its own at this share of its places, the first by rank.

    A landmark stands for a place together with its former symbol, so two worlds that had no symbol
    in common still have none. The alphabet grows by a factor of `most_places + 1`.
    """
    marks = np.where(ranks < round(share * world.places), 1 + ranks, 0)
    count = world.symbol_count
    symbols = world.symbols + count * marks
    return replace(world, symbols=symbols, symbol_count=count * (most_places + 1))


def distinguishing(
    world: World,
    overlaps: Sequence[list[int]],
    route: list[int],
    rng: np.random.Generator,
    *,
    greedy: bool = False,
) -> World | None:
    """Change symbols one at a time, until the world is fair to learners in two ways.

    Args:
        world: An aliased world.
        overlaps: Paths that two recordings share. The actions and observations of each must fit no
            other path, so that the recordings can be joined in only one way.
        route: A path whose places must look different wherever its actions differ, so that a
            policy without memory can follow it.
        rng: The source of randomness.
        greedy: Whether to prefer changes that spoil little, as many overlaps of one shape require.

    Returns:
        The changed world, or None if none was found that keeps `MIN_ALIASING`.
    """
    symbols, pairs = world.symbols.copy(), _confusable(world, overlaps, route)
    longest = max((len(path) for path, _ in pairs), default=1)
    padded = (path + path[:1] * (longest - len(path)) for pair in pairs for path in pair)
    # The pairs come last, since NumPy is slow to reduce a short last axis.
    table = np.fromiter(chain.from_iterable(padded), np.int64).reshape(-1, 2, longest).T.copy()
    for _ in range(60 if greedy else 200):  # A greedy search succeeds soon, or hardly ever.
        if not len(same := np.flatnonzero(_alike(table, symbols))):
            changed = replace(world, symbols=symbols)
            return changed if changed.aliasing >= min(MIN_ALIASING, world.aliasing) else None
        if greedy:
            pair = pairs[same[rng.integers(len(same))]]
            symbols = _mended(pair, table, symbols, world.symbol_count, rng)
        else:
            places = np.concatenate([path for index in same for path in pairs[index]])
            symbols[rng.choice(places)] = rng.integers(world.symbol_count)
    return None


def _confusable(world: World, overlaps: Sequence[list[int]], route: list[int]) -> list[Pair]:
    """Return the pairs of paths whose symbols must differ somewhere."""
    shapes, next_place = row_classes(world.exits).tolist(), world.next_place.tolist()

    @cache
    def fitting(seen: tuple[int, ...], actions: tuple[int, ...]) -> list[list[int]]:
        """The paths that take these actions through places of these shapes."""
        if not actions:
            return [[place] for place, shape in enumerate(shapes) if shape == seen[0]]
        steps = ((p, next_place[p[-1]][actions[-1]]) for p in fitting(seen[:-1], actions[:-1]))
        return [[*path, there] for path, there in steps if shapes[there] == seen[-1]]

    pairs: list[Pair] = []
    for path in overlaps:
        alike = fitting(tuple(shapes[place] for place in path), tuple(world.actions_along(path)))
        pairs += [(path, other) for other in alike if other != path]
    for (a, move), (b, other) in combinations(enumerate(world.actions_along(route)), 2):
        if move != other and shapes[route[a]] == shapes[route[b]]:
            pairs.append(([route[a]], [route[b]]))
    return pairs


def _alike(table: Ints, symbols: Ints) -> NDArray[np.bool_]:
    """Return whether each pair in a (places, 2, pairs) table has the same symbols, per world."""
    seen = symbols.take(table, axis=-1)
    alike: NDArray[np.bool_] = (seen[..., 0, :] == seen[..., 1, :]).all(axis=-2)
    return alike


def _mended(pair: Pair, table: Ints, symbols: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return the symbols with one of `pair` changed, to leave about the fewest pairs alike."""
    places = np.concatenate(pair)
    changed = np.arange(len(symbols)) == places[:, None]
    options = (symbols + changed * rng.integers(1, count)) % count
    affected = table.compress(changed.any(axis=0).take(table).any(axis=(0, 1)), axis=-1)
    left = _alike(affected, options).sum(axis=1)
    best: Ints = options[np.argmin(left + 3 * rng.random(len(places)))]  # out of local minima
    return best
