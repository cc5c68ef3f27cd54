"""Which pairs of digits training shows, and which are kept for the tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from tolman_envs.halma.maze import SIDE, Maze, Pair
from tolman_envs.sampling import first_fit

PAIRS = tuple(combinations(range(1, SIDE), 2))

PROBED = tuple(pair for pair in PAIRS if 1 < pair[0] < SIDE - 2)
"""An agent that only ever moves one cell would find a turn at 1. Beyond a turn at 8, the goal's
digit could only be the wall's."""

MOST_HELD_OUT = 12

ANALOGY_WALL = 8
"""The least wall of an AnT pair. Practice must do without corridors so long, and most mazes do."""


@dataclass(frozen=True)
class Reserved:
    """The pairs of AfT and of AnT."""

    affordance: tuple[Pair, ...]
    analogy: tuple[Pair, ...]

    @cached_property
    def held_out(self) -> frozenset[Pair]:
        """A corridor that shows (a + k, b + k) also shows (a, b), k cells further on."""
        pairs = self.affordance + self.analogy
        return frozenset((a + k, b + k) for a, b in pairs for k in range(SIDE - b))

    @cached_property
    def taught(self) -> tuple[Pair, ...]:
        """Each opens a training maze. The move at (b − a, b) takes the wall's digit from b to a."""
        linking = {(b - a, b) for a, b in self.analogy}
        return tuple(pair for pair in PAIRS if pair not in linking and self._showable(*pair))

    @property
    def sound(self) -> bool:
        """Whether training will give the evidence from which each test's answer follows."""
        taught = set(self.taught)

        def chained(a: int, b: int) -> bool:
            return any({(a, m), (m, b)} <= taught for m in range(a + 1, b))

        return (
            len(self.held_out) <= MOST_HELD_OUT
            and set(self.affordance).isdisjoint(self.analogy)
            and all((b - a, b) in taught for a, b in self.affordance)
            and all(chained(*pair) for pair in self.analogy)
            and any(chained(*pair) for pair in taught)
        )

    def _showable(self, turn: int, wall: int) -> bool:
        """Seen from its far end, such a corridor shows (wall − turn, wall), unless it forks."""
        corridors = [[turn], *([turn, fork] for fork in range(turn + 1, wall))]
        return any(self.held_out.isdisjoint(_shown(wall, forks)) for forks in corridors)

    def hidden_in(self, maze: Maze) -> bool:
        return self.held_out.isdisjoint(maze.pairs)

    def linked(self, maze: Maze, before: int, after: int) -> bool:
        """Whether a wall's digit changes from one of an AnT pair to the other, either way."""
        walls = zip(maze.rays[before], maze.rays[after], strict=True)
        return any(tuple(sorted((len(x), len(y)))) in self.analogy for x, y in walls)

    def unlinkable(self, maze: Maze) -> bool:
        """Whether no move at all could do so."""
        return maze.longest_corridor < min(b for _, b in self.analogy)


def reserve(rng: np.random.Generator, count: int = 2) -> Reserved:
    far = [pair for pair in PROBED if pair[1] >= ANALOGY_WALL]

    def attempt() -> Reserved | None:
        affordance, analogy = (
            tuple(pairs[index] for index in rng.choice(len(pairs), count, replace=False))
            for pairs in (PROBED, far)
        )
        return reserved if (reserved := Reserved(affordance, analogy)).sound else None

    return first_fit(attempt, "pairs to hold out")


def _shown(length: int, crossings: list[int]) -> Iterator[Pair]:
    """The pairs along a corridor, in both directions."""
    for own in (crossings, sorted(length - crossing for crossing in crossings)):
        for behind, crossing in pairwise([0, *own]):
            yield from ((crossing - at, length - at) for at in range(behind, crossing))
