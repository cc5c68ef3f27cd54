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
from tolman_envs.world import World
from tolman_experiments.episodes import play, to_recording
from tolman_experiments.phases import (
    Arm,
    Attempt,
    Measures,
    Practice,
    Probe,
    ProbeResult,
    Recording,
    Replay,
    Test,
    reward,
)
from tolman_experiments.seeds import Seeds

T = TypeVar("T")
Pair = tuple[int, int]
"""Two ranks in the series, the greater item first."""

MASSING = 4
"""The over-trained pair gets this many times its normal training in addition."""
MARGIN = 2
"""No scored item is nearer an end: an end's record gives away both itself and its neighbour."""
PARTS = ("across_lists", "upper_list", "lower_list", "with_record", "against_record")
"""Kinds of scored pair. A condition that has several scores the accuracy on its worst."""


@dataclass(frozen=True)
class Design:
    """One condition's pairs: those trained together, those trained afterwards, and those probed.

    `asked` has the scored pairs, under one of `PARTS` or else under "score".
    """

    trained: list[Pair]
    later: list[Pair]
    asked: dict[str, list[Pair]]
    end_pairs: Sequence[Pair] = ()


@dataclass(frozen=True)
class TransitiveInference(Test):
    """Rewarded choices between adjacent items of a series, then probes of the other pairs.

    `main` trains two series, and scores pairs within each that are far from its ends.
    `list_linking` trains two lists and then the pair that joins them, and probes across and within
    the lists. `massed` over-trains a middle pair, and probes where reward counts then agree with
    the order and where they contradict it. Mastery is the accuracy on the trained pairs.

    Attributes:
        items: The length of the series, to which `controlled` adds an item at each end.
        repeats: The number of recorded blocks. A block has four trials of each adjacent pair.
        recovery: Online trials after the probes, for a learning curve.
        controlled: Whether probes are unrewarded and shuffled, and ask only pairs that no item's
            record or neighbours decide. False gives the protocol `t5_transitive-v1`.
    """

    version = 1

    items: Annotated[int, Ge(6)]
    repeats: Annotated[int, Ge(1)]
    recovery: Annotated[int, Ge(0)]
    controlled: bool = False

    conditions = ("main", "list_linking", "massed")

    @property
    def _half(self) -> int:
        """The length of each of the two lists, before `controlled` extends them."""
        return (self.items + 3) // 2

    def objection(self, family: Any) -> str | None:
        if not isinstance(family, Relational) or family.kind != "chain":
            return "it needs an ordered series, which is a chain of the relational family"
        needed = 2 * (self.items + 2 if self.controlled else self._half)
        return f"it needs {needed} items" if family.items < needed else None

    def arms(self, family: Relational, seeds: Seeds) -> dict[str, Arm]:
        rng = seeds.rng("t5")
        if not self.controlled:
            return self._first_protocol(_Chain(family.world(rng, seeds.split), rng), seeds)
        designs = {
            "main": _two_series(self.items + 2),
            "list_linking": _linked_lists(max(self._half + 2, 2 * MARGIN + 3)),
            "massed": _massed_pair(2 * (self.items // 2 + 3)),
        }
        # Each has an order of its own, so that one arm's practice says nothing about another's.
        return {
            name: self._arm(_Chain(family.world(rng, seeds.split), rng), design)
            for name, design in designs.items()
        }

    def measures(self, probes: Iterable[ProbeResult]) -> Measures:
        found = super().measures(probes)
        parts = [found[name] for name in PARTS if name in found]
        return found | {"score": min(parts)} if parts else found

    def _arm(self, chain: "_Chain", design: Design) -> Arm:
        repeats = self.repeats * (MASSING if set(design.later) <= set(design.trained) else 1)
        recordings = chain.trials(design.trained, self.repeats) + chain.trials(
            design.later, repeats
        )
        probes = chain.probes(design.trained, "mastery", feedback=False)
        probes += chain.probes(design.end_pairs, "end_pairs", feedback=False)
        for part, pairs in design.asked.items():
            probes += chain.probes(pairs, "score", part, "distance_{distance}", feedback=False)
        asked = [pair for pairs in design.asked.values() for pair in pairs]
        return chain.arm(recordings, shuffled(probes, chain.rng), asked, self.recovery)

    def _first_protocol(self, chain: "_Chain", seeds: Seeds) -> dict[str, Arm]:
        def arm(trained: list[Pair], extra: list[Recording], asked: list[Pair]) -> Arm:
            ends = () if extra else _end_pairs(range(self.items))
            probes = chain.probes(trained, "mastery")
            probes += chain.probes(asked, "score", "distance_{distance}")
            probes += chain.probes(ends, "end_pairs")
            return chain.arm(
                chain.trials(trained, self.repeats) + extra, probes, asked, self.recovery
            )

        last, half = self.items - 1, self._half
        adjacent, link = list(pairwise(range(self.items))), (half - 1, half)
        inner = _apart(range(1, last))
        two_lists = [pair for pair in pairwise(range(2 * half)) if pair != link]
        across = list(product(range(1, half - 1), range(half + 1, 2 * half - 1)))
        low = (seeds.seed + seeds.world) % 2
        massed = (last - 2, last - 1) if low else (1, 2)
        against = [(a, b) for a, b in inner if (b == massed[0] if low else a == massed[1])]
        return {
            "main": arm(adjacent, [], inner),
            "list_linking": arm(two_lists, chain.trials([link], self.repeats), across),
            "massed": arm(adjacent, chain.trials([massed], MASSING * self.repeats), against),
        }


def _two_series(length: int) -> Design:
    """With one series, a guess at each item's value would too often get most pairs right."""
    both = range(length), range(length, 2 * length)
    trained = [pair for ranks in both for pair in pairwise(ranks)]
    asked = [pair for ranks in both for pair in _apart(ranks[MARGIN:-MARGIN])]
    return Design(trained, [], {"score": asked}, _end_pairs(both[0]))


def _linked_lists(length: int) -> Design:
    """Knowing an item's list decides every pair across the lists, and none within one."""
    lists = range(length), range(length, 2 * length)
    upper, lower = (ranks[MARGIN:-MARGIN] for ranks in lists)
    asked = {
        "across_lists": list(product(upper, lower)),
        "upper_list": _apart(upper),
        "lower_list": _apart(lower),
    }
    return Design([p for ranks in lists for p in pairwise(ranks)], [(length - 1, length)], asked)


def _massed_pair(length: int) -> Design:
    """Each massed item is as often the right choice as the wrong one, against ordinary items."""
    winner, loser = length // 2 - 1, length // 2
    above, below = range(MARGIN, winner - 1), range(loser + 2, length - MARGIN)
    asked = {
        "with_record": [*product(above, [loser]), *product([winner], below)],
        "against_record": [*product(above, [winner]), *product([loser], below)],
    }
    return Design(list(pairwise(range(length))), [(winner, loser)], asked)


class _Chain:
    """Scripts trials between the items of one world, which are named by their ranks."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self.world, self.series, self.rng = world, order(world), rng

    def tasks(self, pairs: Iterable[Pair], *, feedback: bool = True) -> list[Comparison]:
        """Each pair, both ways round."""
        count, name = self.world.symbol_count, self.world.layout.fingerprint
        sides = [ranks for a, b in pairs for ranks in ((a, b), (b, a))]
        return [Comparison(self.series, count, name, ranks, feedback=feedback) for ranks in sides]

    def trials(self, pairs: Sequence[Pair], repeats: int) -> list[Recording]:
        """In each block, each choice is made once on each side of each pair."""
        block = [_record(task, side) for task in self.tasks(pairs) for side in (0, 1)]
        return _shuffled_blocks(block, repeats, self.rng)

    def probes(self, pairs: Iterable[Pair], *measures: str, feedback: bool = True) -> list[Probe]:
        diagnose = _wrong_side if {"score", "mastery"} & {*measures} else None
        probes = []
        for task in self.tasks(pairs, feedback=feedback):
            labels = {"distance": abs(task.shown[0] - task.shown[1]), "rank": min(task.shown)}
            scorers = {measure.format(**labels): _correct for measure in measures}
            probes.append(Probe(task, [], 1, scorers, labels, diagnose=diagnose))
        return probes

    def arm(
        self, trials: list[Recording], probes: list[Probe], asked: list[Pair], recovery: int
    ) -> Arm:
        first, *rest = trials
        first = replace(first, episode=replace(first.episode, new_world=True))
        tasks = _shuffled_blocks(self.tasks(asked), 20, self.rng)
        return Arm(
            [Replay([first, *rest]), *probes, Practice("recovery", tasks, recovery, 1, reward)]
        )


def _apart(ranks: range) -> list[Pair]:
    return [(a, b) for a, b in combinations(ranks, 2) if b > a + 1]


def _end_pairs(ranks: range) -> list[Pair]:
    return [(a, b) for a, b in _apart(ranks) if a == ranks[0] or b == ranks[-1]]


def _correct(attempt: Attempt) -> float:
    return float(attempt.actions == [attempt.task.best_action()])


def _wrong_side(attempt: Attempt) -> str:
    """Each pair is asked both ways round, so a liking for one side shows as one name."""
    side = "right" if attempt.actions[0] else "left"
    return "" if _correct(attempt) else f"chose the lower item, on the {side}"


def _shuffled_blocks(items: Sequence[T], count: int, rng: np.random.Generator) -> list[T]:
    """Repeat `items` `count` times, each in a new order, so that the sequence is unpredictable."""
    return [item for _ in range(count) for item in shuffled(items, rng)]


def _record(task: Comparison, choice: int) -> Recording:
    trial = to_recording(task, task.observation(), [play(task, choice, 0.5)], new_world=False)
    return replace(trial, task=task)
