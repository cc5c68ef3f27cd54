"""Worlds: a deterministic transition table over places (states), and a symbol at each place."""

import hashlib
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Passage = tuple[int, int]
"""A move from one place to its neighbour."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The transition graph of a world, without observations.

    Attributes:
        next_place: Shape (places, actions). The place to which each action leads. An action into a
            wall leads to the same place.
        fingerprint: A hexadecimal hash, equal for equivalent layouts, such as a maze and its mirror
            image. It decides whether the layout is in the development or the test split.
        positions: Shape (places, 2). The (row, column) of each place.
        relations: The names of the actions, if the layout is not on a grid. Its positions are then
            used only for rendering.
    """

    next_place: Ints
    fingerprint: str
    positions: Ints
    relations: tuple[str, ...] = ()

    @property
    def places(self) -> int:
        """The number of places."""
        return len(self.next_place)


@dataclass(frozen=True, eq=False)
class World:
    """A layout together with what the agent observes in it.

    Attributes:
        layout: The transition graph.
        symbols: Shape (places,). The symbol observed at each place.
        symbol_count: The size of the alphabet. Symbols run from 0 to `symbol_count - 1`.
        closed: The directed passages (from, to) of the layout that are blocked.
        exits_hidden: Whether observations show every action as open, walls included.
    """

    layout: Layout
    symbols: Ints
    symbol_count: int
    closed: tuple[Passage, ...] = ()
    exits_hidden: bool = False

    @property
    def places(self) -> int:
        """The number of places."""
        return self.layout.places

    @cached_property
    def actions(self) -> int:
        """The number of actions."""
        return int(self.layout.next_place.shape[1])

    @cached_property
    def next_place(self) -> Ints:
        """The layout's transition table, in which closed passages act as walls."""
        table = self.layout.next_place.copy()
        for here, there in self.closed:
            table[here, table[here] == there] = here
        return table

    @cached_property
    def open(self) -> NDArray[np.bool_]:
        """Shape (places, actions). Whether the action leads to another place."""
        return np.asarray(self.next_place != np.arange(self.places)[:, None])

    @cached_property
    def in_use(self) -> NDArray[np.bool_]:
        """Shape (places,). Whether the place has at least one open passage."""
        return np.asarray(self.open.any(axis=1))

    @cached_property
    def exits(self) -> NDArray[np.int8]:
        """Shape (places, actions). The observed action mask: `open`, or all ones if hidden."""
        return (self.open | self.exits_hidden).astype(np.int8)

    @cached_property
    def alphabet(self) -> list[int]:
        """The symbols that occur in this world, in order."""
        return sorted(set(self.symbols.tolist()))

    @cached_property
    def appearances(self) -> Ints:
        """Shape (places,). An integer id that is equal where symbol and exits are both equal."""
        return row_classes(np.column_stack([self.symbols, self.exits]))

    @cached_property
    def aliasing(self) -> float:
        """The fraction of places in use whose observation also occurs at another place."""
        return float(is_repeated(self.appearances[self.in_use]).mean())

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """For each place, the places one step away, in the order of the actions."""
        return [
            [there for there in row if there != here]
            for here, row in enumerate(self.next_place.tolist())
        ]

    @cached_property
    def _sources(self) -> list[list[int]]:
        sources: list[list[int]] = [[] for _ in range(self.places)]
        for here, neighbours in enumerate(self.neighbours):
            for there in neighbours:
                sources[there].append(here)
        return sources

    def blocked(self, *passages: Passage) -> "World":
        """Return a copy of the world with each (from, to) passage closed in both directions."""
        both_ways = [*passages, *((there, here) for here, there in passages)]
        return replace(self, closed=(*self.closed, *both_ways))

    def distances(self, goal: int, avoid: Collection[int] = ()) -> Ints:
        """Compute the length of the shortest path from every place to a goal.

        Args:
            goal: The place to reach.
            avoid: Places that a path may not use.

        Returns:
            An array of shape (places,), with −1 where there is no path.
        """
        steps = [-1] * self.places
        steps[goal] = 0
        queue = deque([goal])
        while queue:
            there = queue.popleft()
            for here in self._sources[there]:
                if steps[here] < 0 and here not in avoid:
                    steps[here] = steps[there] + 1
                    queue.append(here)
        return np.array(steps)

    def route(self, start: int, goal: int) -> list[int]:
        """Return the places on a shortest path from `start` to `goal`, both included.

        Raises:
            ValueError: If there is no path.
        """
        steps = self.distances(goal)
        if steps[start] < 0:
            raise ValueError(f"there is no way from place {start} to place {goal}")
        places = [start]
        while places[-1] != goal:
            here = places[-1]
            places.append(next(p for p in self.neighbours[here] if steps[p] == steps[here] - 1))
        return places

    def actions_along(self, places: Sequence[int]) -> list[int]:
        """Return the actions that lead through `places` in order, ignoring closed passages.

        Raises:
            ValueError: If two successive places are not adjacent in the layout.
        """
        table = self.layout.next_place
        return [table[here].tolist().index(there) for here, there in pairwise(places)]


def bare(layout: Layout) -> World:
    """Return a world on `layout` in which every place has the symbol 0."""
    return World(layout, np.zeros(layout.places, dtype=np.int64), 1)


def row_classes(rows: NDArray[np.generic]) -> Ints:
    """Return an integer id for each row, equal for equal rows."""
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel().astype(np.int64)


def is_repeated(classes: Ints) -> NDArray[np.bool_]:
    """Return a mask of the entries whose value occurs more than once."""
    return np.bincount(classes)[classes] > 1


def digest(parts: Iterable[bytes]) -> str:
    """Return a short hexadecimal hash that is the same in every process."""
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
