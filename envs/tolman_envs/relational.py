"""Items linked by relations instead of space: chains, trees and family trees."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval

from tolman_envs.families import Family
from tolman_envs.walks import Walk
from tolman_envs.world import Ints, Layout, World, digest

CHAIN = ("greater", "lesser")
TREE = ("parent", "first child", "second child")
FAMILY = (
    *("mother", "father", "spouse", "older sibling", "younger sibling"),
    *("first child", "second child", "third child"),
)

FRAGMENT = 5
"""Steps per episode when a chain is explored. One long walk would demonstrate every route."""


@dataclass(frozen=True)
class Relational(Family):
    """Graphs in which each item has its own symbol and each action follows one relation.

    A tree's fingerprint is its shape. All chains have one shape, so theirs is the order of items.

    Attributes:
        kind: `"chain"` (greater, lesser), `"tree"` (a binary tree) or `"family"` (a family tree).
        items: The number of items.
    """

    version = 1

    kind: Literal["chain", "tree", "family"] = "tree"
    items: Annotated[int, Interval(ge=5, le=2000)] = 40

    @property
    def one_layout(self) -> bool:  # type: ignore[override]
        return self.kind == "chain"

    def layout(self, rng: np.random.Generator) -> Layout:
        return {"chain": _chain, "tree": _tree, "family": _family_tree}[self.kind](self.items, rng)

    def furnish(self, world: World, rng: np.random.Generator) -> World:
        if self.kind == "chain":
            return replace(world, symbols=np.arange(self.items), symbol_count=self.items)
        return super().furnish(world, rng)

    def explore(self, world: World, steps: int, rng: np.random.Generator) -> list[Walk]:
        (walk,) = super().explore(world, steps, rng)
        if self.kind != "chain":
            return [walk]
        # Shuffled, so that the end of one episode is not the start of the next.
        return [walk.part(t, t + FRAGMENT) for t in rng.permutation(range(0, steps, FRAGMENT))]


def order(world: World) -> list[int]:
    """Return the symbols of a chain from the greatest item to the least."""
    return list(world.symbols[world.layout.positions[:, 1].argsort()].tolist())


def _chain(items: int, rng: np.random.Generator) -> Layout:
    series = rng.permutation(items)
    table = _self_loops(items, CHAIN)
    table[series[1:], 0], table[series[:-1], 1] = series[:-1], series[1:]
    name = min(way.astype("<i8").tobytes() for way in (series, series[::-1]))
    positions = np.column_stack([np.zeros(items, dtype=np.int64), series.argsort()])
    return Layout(table, digest([name]), positions, CHAIN)


def _tree(items: int, rng: np.random.Generator) -> Layout:
    table = _self_loops(items, TREE)
    free = [(0, 1), (0, 2)]
    for child in range(1, items):
        parent, slot = free.pop(rng.integers(len(free)))
        table[parent, slot], table[child, 0] = child, parent
        free += [(child, 1), (child, 2)]
    return _canonical_layout(table, TREE)


def _family_tree(items: int, rng: np.random.Generator) -> Layout:
    """Each couple has up to three children, and a child may marry someone from outside."""
    mother, father, spouse, older, younger, first_child = range(6)
    table = _self_loops(items, FAMILY)
    single, born = [0], 1
    while born < items:
        heir, partner = single.pop(rng.integers(len(single))), born
        table[heir, spouse], table[partner, spouse] = partner, heir
        children = np.arange(born + 1, min(born + 1 + int(rng.integers(1, 4)), items))
        table[children, mother], table[children, father] = rng.permutation([heir, partner])
        table[[heir, partner], first_child : first_child + len(children)] = children
        table[children[1:], older], table[children[:-1], younger] = children[:-1], children[1:]
        single += children.tolist()
        born += 1 + len(children)
    return _canonical_layout(table, FAMILY)


def _self_loops(items: int, relations: tuple[str, ...]) -> Ints:
    return np.repeat(np.arange(items)[:, None], len(relations), axis=1)


def _canonical_layout(table: Ints, relations: tuple[str, ...]) -> Layout:
    """Number the items generation by generation, so that one shape always gives one table."""
    beside = [action for action, name in enumerate(relations) if name == "spouse"]
    below = [action for action, name in enumerate(relations) if name.endswith("child")]
    positions: dict[int, tuple[int, int]] = {}
    generation, row = [0], 0
    while generation:
        couples = ((item, *table[item, beside].tolist()) for item in generation)
        members = dict.fromkeys(chain.from_iterable(couples))
        positions |= {item: (row, 2 * i - len(members)) for i, item in enumerate(members)}
        generation = [c for item in generation for c in table[item, below].tolist() if c != item]
        row += 1
    listed, places = np.array(list(positions)), np.array(list(positions.values()))
    table = listed.argsort()[table[listed]]
    name = table.astype("<i8").tobytes()
    return Layout(table, digest([name]), places - places.min(axis=0), relations)
