"""Exploration in overlapping patches, of which only one comes near a given part of the world."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from tolman_envs.families import Family
from tolman_envs.sampling import shuffled
from tolman_envs.walks import Walk, tour
from tolman_envs.world import Layout, World

PATCH_SIZES = (16, 60)
"""A patch has a quarter of the world's places, but within these limits."""

OVERLAP = 2
"""The steps by which patches overlap. With one, they may share no passage but only a place."""

MANY = 36
"""With this many places, some alike, patches overlap a step more, so as to fit in only one way."""


def around(
    world: World, places: Iterable[int], steps: int, avoid: Collection[int] = ()
) -> set[int]:
    """Return the places within `steps` of any of `places`, by paths that stay out of `avoid`."""
    found = edge = set(places)
    for _ in range(steps):
        edge = {p for here in edge for p in world.neighbours[here] if p not in avoid} - found
        found = found | edge
    return found


def patch_around(world: World, core: Collection[int]) -> set[int]:
    """Return the patch that holds `core`, and enough around it to overlap the other patches."""
    return around(world, core, _overlap(world))


def divide(world: World, core: Collection[int], rng: np.random.Generator) -> list[list[int]]:
    """Divide a world into connected patches that hold every passage between them.

    Args:
        world: The world to divide.
        core: Connected places that only `patch_around(world, core)` may hold.
        rng: The source of randomness.

    Returns:
        The places of each patch. The first patch is a random one, and each further one is that
        which overlaps the earlier ones most.
    """
    size = int(np.clip(world.places // 4, *PATCH_SIZES))
    patches = [patch_around(world, core)]
    for place in shuffled(range(world.places), rng):
        needed = around(world, [place], _overlap(world) - 1, avoid=core)
        if place not in core and not any(needed <= patch for patch in patches):
            patches.append(_grown(world, needed, size, core, rng))
    patches = shuffled([p for p in patches if not any(p < other for other in patches)], rng)
    ordered: list[list[int]] = []
    walked: set[int] = set()
    while patches:
        patch = patches.pop(int(np.argmax([len(patch & walked) for patch in patches])))
        ordered.append(sorted(patch))
        walked |= patch
    return ordered


def explore_patches(
    family: Family,
    world: World,
    patches: Sequence[Sequence[int]],
    steps: int,
    rng: np.random.Generator,
) -> list[Walk]:
    """Explore each patch as the family explores a world, sharing `steps` out by their passages."""
    parts = [_part(world, patch) for patch in patches]
    passages = np.cumsum([0, *(part.open.sum() for part in parts)])
    shares = np.diff(steps * passages // passages[-1]).tolist()
    walks = []
    for patch, part, share in zip(patches, parts, shares, strict=True):
        for walk in family.explore(part, share, rng):
            walks.append(Walk(np.array(patch)[walk.places], walk.actions, walk.probabilities))
    return walks


def tour_patches(
    world: World, patches: Sequence[Sequence[int]], rng: np.random.Generator
) -> list[Walk]:
    """Take each passage of each patch once each way."""
    return [tour(world, rng, avoid=set(range(world.places)) - set(patch)) for patch in patches]


def _overlap(world: World) -> int:
    return OVERLAP + (world.aliasing > 0 and world.places >= MANY)


def _grown(
    world: World, patch: set[int], size: int, core: Collection[int], rng: np.random.Generator
) -> set[int]:
    while len(patch) < size and (ring := sorted(around(world, patch, 1, avoid=core) - patch)):
        patch = patch | set(shuffled(ring, rng)[: size - len(patch)])
    return patch


def _part(world: World, patch: Sequence[int]) -> World:
    """The patch as a world of its own, with its places renumbered and walls around it."""
    places, own, layout = list(patch), np.arange(len(patch)), world.layout
    numbers = np.full(world.places, -1)
    numbers[places] = own
    table = numbers[world.next_place[places]]
    table = np.where(table < 0, own[:, None], table)
    part = Layout(table, layout.fingerprint, layout.positions[places], layout.relations)
    return World(part, world.symbols[places], world.symbol_count)
