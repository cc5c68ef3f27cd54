"""T5, transitive inference: does the agent combine separately learned pairs into an order?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product
from typing import Annotated, Any, TypeVar

import numpy as np
from annotated_types import Ge

from tolman_envs.relational import Relational, order
from tolman_envs.sampling import shuffled
from tolman_envs.series import Comparison
from tolman_experiments.episodes import play, to_recording
from tolman_experiments.phases import Arm, Practice, Probe, Recording, Replay, Test, reward
from tolman_experiments.seeds import Seeds

T = TypeVar("T")
Pair = tuple[int, int]
"""Two ranks in the series, the greater item first."""

MASSING = 4
"""The over-trained pair gets this many times its normal training in addition."""


@dataclass(frozen=True)
class TransitiveInference(Test):
    """Rewarded choices between adjacent items of a series, then probes of the other pairs.

    The score excludes the two end items, which always won or always lost. The condition
    `list_linking` trains two lists and then the pair that joins them, and probes across the lists.
    `massed` over-trains one pair, and probes where reward counts then contradict the order. Mastery
    is the accuracy on the trained pairs.

    Attributes:
        items: The length of the series.
        repeats: The number of recorded blocks. A block has four trials of each adjacent pair.
        recovery: Online trials after the probes, for a learning curve.
    """

    version = 1

    items: Annotated[int, Ge(6)]
    repeats: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]

    conditions = ("main", "list_linking", "massed")

    @property
    def _half(self) -> int:
        """The length of each of the two lists."""
        return (self.items + 3) // 2

    def objection(self, family: Any) -> str | None:
        if not isinstance(family, Relational) or family.kind != "chain":
            return "it needs an ordered series, which is a chain of the relational family"
        return f"it needs {2 * self._half} items" if family.items < 2 * self._half else None

    def arms(self, family: Relational, seeds: Seeds) -> dict[str, Arm]:
        rng = seeds.rng("t5")
        chain = family.world(rng, seeds.split)
        series, last, half = order(chain), self.items - 1, self._half

        def task(ranks: Pair) -> Comparison:
            return Comparison(series, chain.symbol_count, chain.layout.fingerprint, ranks)

        def trials(pairs: Sequence[Pair], repeats: int) -> list[Recording]:
            """In each block, each choice is made once on each side of each pair."""
            block = [_record(task(ranks), side) for ranks in _both_sides(pairs) for side in (0, 1)]
            return _shuffled_blocks(block, repeats, rng)

        def probes(pairs: Iterable[Pair], *measures: str) -> list[Probe]:
            return [
                Probe(task(ranks), [], 1, {m.format(**labels): reward for m in measures}, labels)
                for ranks in _both_sides(pairs)
                for labels in [{"distance": abs(ranks[0] - ranks[1]), "rank": min(ranks)}]
            ]

        def arm(trained: list[Pair], extra: list[Recording], asked: list[Pair]) -> Arm:
            first, *rest = trials(trained, self.repeats) + extra
            first = replace(first, episode=replace(first.episode, new_world=True))
            tasks = [task(ranks) for ranks in _both_sides(asked)]
            ends = {0, trained[-1][1]}
            apart = [p for p in combinations(range(max(ends) + 1), 2) if p[1] > p[0] + 1]
            return Arm(
                [
                    Replay([first, *rest]),
                    *probes(trained, "mastery"),
                    *probes(asked, "score", "distance_{distance}"),
                    *probes([p for p in apart if ends & set(p) and not extra], "end_pairs"),
                    Practice(
                        "recovery", _shuffled_blocks(tasks, 20, rng), self.recovery, 1, reward
                    ),
                ]
            )

        adjacent, link = list(pairwise(range(self.items))), (half - 1, half)
        inner = [(a, b) for a, b in combinations(range(1, last), 2) if b > a + 1]
        two_lists = [pair for pair in pairwise(range(2 * half)) if pair != link]
        across = list(product(range(1, half - 1), range(half + 1, 2 * half - 1)))
        # Alternate between a low and a high pair, so that familiarity does not predict the answer.
        low = (seeds.seed + seeds.world) % 2
        massed = (last - 2, last - 1) if low else (1, 2)
        against = [(a, b) for a, b in inner if (b == massed[0] if low else a == massed[1])]
        return {
            "main": arm(adjacent, [], inner),
            "list_linking": arm(two_lists, trials([link], self.repeats), across),
            "massed": arm(adjacent, trials([massed], MASSING * self.repeats), against),
        }


def _both_sides(pairs: Iterable[Pair]) -> list[Pair]:
    return [sides for a, b in pairs for sides in ((a, b), (b, a))]


def _shuffled_blocks(items: Sequence[T], count: int, rng: np.random.Generator) -> list[T]:
    """Repeat `items` `count` times, each in a new order, so that the sequence is unpredictable."""
    return [item for _ in range(count) for item in shuffled(items, rng)]


def _record(task: Comparison, choice: int) -> Recording:
    return to_recording(task, task.observation(), [play(task, choice, 0.5)], new_world=False)
