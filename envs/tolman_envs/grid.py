"""Layouts on a square grid, with walls between neighbouring places."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, product

import numpy as np

from tolman_envs.world import Ints, Layout, digest

Tile = tuple[int, int]
"""(row, column), with rows counted downwards."""

MOVES: tuple[Tile, ...] = ((0, -1), (-1, 0), (0, 1), (1, 0))
"""The (row, column) offsets of the actions left, up, right and down."""

SYMMETRIES = tuple(
    np.array(matrix)
    for a, b in product((1, -1), repeat=2)
    for matrix in ([[a, 0], [0, b]], [[0, a], [b, 0]])
)
"""The eight rotations and mirror images of a grid."""


def moved(tile: Tile, action: int) -> Tile:
    """Return the neighbour of `tile` in the direction `action`, counted modulo 4."""
    down, right = MOVES[action % 4]
    return tile[0] + down, tile[1] + right


def lay_out(corridors: Iterable[Sequence[Tile]]) -> tuple[Layout, dict[Tile, int]]:
    """Build a grid layout from corridors.

    Args:
        corridors: Sequences of (row, column) tiles. Successive tiles must be adjacent, and are
            joined in both directions. Corridors meet where they share a tile.

    Returns:
        The layout, whose actions are left, up, right and down; and the place number of each tile.

    Raises:
        ValueError: If two successive tiles are not adjacent.
    """
    passages = [passage for corridor in corridors for passage in pairwise(corridor)]
    place = {tile: i for i, tile in enumerate(sorted({t for pair in passages for t in pair}))}
    table = [[i] * len(MOVES) for i in place.values()]
    for here, there in passages:
        if (move := (there[0] - here[0], there[1] - here[1])) not in MOVES:
            raise ValueError(
                f"the tiles {here} and {there} are not neighbours. A corridor goes one step left, "
                "up, right or down at a time, and cannot wrap round"
            )
        action = MOVES.index(move)
        table[place[here]][action] = place[there]
        table[place[there]][(action + 2) % 4] = place[here]
    return _layout(np.array(table), np.array(list(place))), place


def reoriented(layout: Layout, rng: np.random.Generator) -> Layout:
    """Return the layout rotated or mirrored at random. Places keep their numbers."""
    symmetry = SYMMETRIES[rng.integers(len(SYMMETRIES))]
    becomes = [MOVES.index(tuple(move)) for move in (np.array(MOVES) @ symmetry).tolist()]
    positions = layout.positions @ symmetry
    table = layout.next_place[:, np.argsort(becomes)]
    return Layout(table, layout.fingerprint, positions - positions.min(axis=0))


def maze(side: int, loops: float, rng: np.random.Generator) -> Layout:
    """Sample a square maze: a spanning tree, with a fraction `loops` of its walls removed."""
    tiles = list(product(range(side), range(side)))
    adjacent = ((tile, moved(tile, action)) for tile in tiles for action in (2, 3))
    walls = [(here, there) for here, there in adjacent if max(there) < side]
    parent = {tile: tile for tile in tiles}

    def root(tile: Tile) -> Tile:
        while parent[tile] != tile:
            parent[tile] = parent[parent[tile]]
            tile = parent[tile]
        return tile

    tree: list[tuple[Tile, Tile]] = []
    spare: list[tuple[Tile, Tile]] = []
    for index in rng.permutation(len(walls)).tolist():
        a, b = map(root, walls[index])
        (spare if a == b else tree).append(walls[index])
        parent[a] = b
    extra = rng.permutation(len(spare))[: round(loops * len(spare))]
    return lay_out(tree + [spare[index] for index in extra])[0]


def _layout(next_place: Ints, positions: Ints) -> Layout:
    # The fingerprint hashes the doubled midpoints of the passages, in a canonical orientation.
    here, action = np.nonzero(next_place > np.arange(len(next_place))[:, None])
    midpoints = positions[here] + positions[next_place[here, action]]
    forms = []
    for symmetry in SYMMETRIES:
        turned = midpoints @ symmetry - 2 * (positions @ symmetry).min(axis=0)
        forms.append(np.sort(turned[:, 0] << 32 | turned[:, 1]).astype("<i8").tobytes())
    return Layout(next_place, digest([min(forms)]), positions - positions.min(axis=0))
