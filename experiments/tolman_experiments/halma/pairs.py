"""Which pairs of digits occur in training, and which are held out for the tests.

A pair (a, b) is a crossing a cells ahead with the wall b cells ahead. AfT is the affordance test,
and AnT the analogy test: see docs/halma.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from tolman_envs.halma.maze import SIDE, Maze, Pair
from tolman_envs.sampling import rejection_sample, shuffled

PAIRS = tuple(combinations(range(1, SIDE), 2))

PROBED = tuple(pair for pair in PAIRS if 1 < pair[0] < SIDE - 2)
"""The pairs that probes use. A turn at 1 is left out, since single-cell moves would find it.

A turn at 8 is left out, since the goal's digit would then have to equal the wall's.
"""

NEIGHBOURS = tuple((a, b) for a, b in PROBED if b == a + 1)

LADDERS = ((2, 4), (4, 6), (6, 8)), ((3, 5), (5, 7), (7, 9))
"""In a ladder, each pair's wall is the next one's turn, so only its ends have a single role.

Two is the smallest gap that leaves a digit between, as AnT needs, and gives the most rungs.
"""

MAX_HELD_OUT = 12

ANALOGY_WALL = 8
"""Without ladders, the minimum b of an AnT pair. Practice excludes corridors this long."""


@dataclass(frozen=True)
class HeldOut:
    """The pairs that are held out for AfT (`affordance`) and for AnT (`analogy`)."""

    affordance: tuple[Pair, ...]
    analogy: tuple[Pair, ...]

    @cached_property
    def held_out(self) -> frozenset[Pair]:
        """All pairs to keep out of training. A corridor with (a + k, b + k) also shows (a, b)."""
        pairs = self.affordance + self.analogy
        return frozenset((a + k, b + k) for a, b in pairs for k in range(SIDE - b))

    @cached_property
    def training_pairs(self) -> tuple[Pair, ...]:
        """The pairs that open training mazes, except those whose move would link an AnT pair.

        The correct move at (b − a, b) changes the wall's digit from b to a.
        """
        linking = {(b - a, b) for a, b in self.analogy}
        return tuple(pair for pair in PAIRS if pair not in linking and self._showable(*pair))

    @property
    def is_solvable(self) -> bool:
        """Whether training contains the evidence from which each test's answer follows."""
        training_pairs = set(self.training_pairs)

        def chained(a: int, b: int) -> bool:
            return any({(a, m), (m, b)} <= training_pairs for m in range(a + 1, b))

        return (
            len(self.held_out) <= MAX_HELD_OUT
            and set(self.affordance).isdisjoint(self.analogy)
            and all((b - a, b) in training_pairs for a, b in self.affordance)
            and all(chained(*pair) for pair in self.analogy)
            and any(chained(*pair) for pair in training_pairs)
        )

    def _showable(self, turn: int, wall: int) -> bool:
        """Whether some corridor shows this pair and no held-out one, from either end."""
        corridors = [[turn], *([turn, fork] for fork in range(turn + 1, wall))]
        return any(self.held_out.isdisjoint(_shown(wall, forks)) for forks in corridors)

    def absent_from(self, maze: Maze) -> bool:
        """Whether no place in `maze` shows a held-out pair."""
        return self.held_out.isdisjoint(maze.pairs)

    def linked(self, maze: Maze, before: int, after: int) -> bool:
        """Whether a move changes a wall's digit from one number of an AnT pair to the other."""
        walls = zip(maze.rays[before], maze.rays[after], strict=True)
        return any(tuple(sorted((len(x), len(y)))) in self.analogy for x, y in walls)

    def unlinkable(self, maze: Maze) -> bool:
        """Whether all corridors of `maze` are too short for any move to link an AnT pair."""
        return maze.longest_corridor < min(b for _, b in self.analogy)


def sample_ladders(rng: np.random.Generator) -> HeldOut:
    """Hold out one ladder for AfT, and the other for AnT."""
    return HeldOut(*shuffled(LADDERS, rng))


def sample_held_out(rng: np.random.Generator) -> HeldOut:
    """Sample two pairs for each of AfT and AnT, such that both tests are solvable."""
    far = [pair for pair in PROBED if pair[1] >= ANALOGY_WALL]

    def attempt() -> HeldOut | None:
        affordance, analogy = (
            tuple(pairs[index] for index in rng.choice(len(pairs), 2, replace=False))
            for pairs in (PROBED, far)
        )
        return reserved if (reserved := HeldOut(affordance, analogy)).is_solvable else None

    return rejection_sample(attempt, "pairs to hold out")


def _shown(length: int, crossings: list[int]) -> Iterator[Pair]:
    """The pairs along a corridor, in both directions."""
    for own in (crossings, sorted(length - crossing for crossing in crossings)):
        for behind, crossing in pairwise([0, *own]):
            yield from ((crossing - at, length - at) for at in range(behind, crossing))
