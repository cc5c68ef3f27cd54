"""Where a walk lies among the stored places."""

from dataclasses import dataclass

import numpy as np

from tolman_agents.tem_t.memory import Memory, View
from tolman_agents.tem_t.position import Floats

ELSEWHERE = 0.2
"""How likely a walk is to start at a place that is not stored."""

CROSSING = 0.01
"""How likely each step is to cross between the stored places and others."""


@dataclass(frozen=True, slots=True)
class Move:
    """A step. It is `guided` unless the agent chose it, and `stalled` if it met a wall."""

    action: int
    view: View
    reward: float = 0.0
    ended: bool = False
    guided: bool = True
    stalled: bool = False


class Belief:
    """A forward filter over the stored places and one more state, elsewhere.

    Recorded and scripted moves are always open, so they are evidence even where every view is new.
    For each place, the walk that ends there is known from time `since`, when it was at `entry`.
    """

    shares: Floats
    elsewhere: float

    def __init__(self, memory: Memory, view: View) -> None:
        self.views, self.moves = [view], list[Move]()
        self.since, self.entry = np.zeros(len(memory), dtype=np.int64), np.arange(len(memory))
        self._weigh(memory, np.full(len(memory), (1 - ELSEWHERE) / max(len(memory), 1)), ELSEWHERE)

    def likeliest(self) -> tuple[int, float]:
        """A place, and its probability, which is 0 if none is stored."""
        if not len(self.shares):
            return 0, 0.0
        return int(self.shares.argmax()), float(self.shares.max())

    def update(self, memory: Memory, move: Move) -> None:
        """Update the belief by a step. The memory must be the same as at the start."""
        chances = memory.open_chances()
        chance, targets = chances[:, move.action], memory.passages[:, move.action]
        ways = self.views[-1].exits.bit_count()
        self.views.append(move.view)
        self.moves.append(move)
        if move.stalled:
            shares, elsewhere = self.shares * (1 - chance + CROSSING), self.elsewhere / 2
            total = shares.sum() + elsewhere
            self.shares, self.elsewhere = shares / total, elsewhere / total
            return

        flow = self.shares * chance
        if move.guided:
            flow *= ways / np.maximum(chances.sum(axis=1), 1)
        places, sources = len(memory), np.flatnonzero(targets >= 0)
        shares = np.bincount(targets[sources], flow[sources], places).astype(float)
        shares += CROSSING * self.elsewhere / max(places, 1)

        # Where several walks meet, only what comes after is known.
        sources = sources[flow[sources] > 0.9 * shares[targets[sources]]]
        since, entry = np.full(places, len(self.moves)), np.arange(places)
        since[targets[sources]], entry[targets[sources]] = self.since[sources], self.entry[sources]
        self.since, self.entry = since, entry
        leaving = flow[targets < 0].sum() + CROSSING**2 * self.shares.sum()
        self._weigh(memory, shares, (1 - CROSSING) * self.elsewhere + leaving)

    def _weigh(self, memory: Memory, shares: Floats, elsewhere: float) -> None:
        shares = shares * memory.evidence(self.views[-1])
        total = shares.sum() + elsewhere
        self.shares, self.elsewhere = shares / total, float(elsewhere / total)
