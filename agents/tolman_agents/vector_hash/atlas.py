"""The places of one world in a Vector-HaSH memory, and where among them a trail lies."""

from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tolman_agents.vector_hash.memory import Memory
from tolman_agents.vector_hash.scaffold import Scaffold
from tolman_agents.vector_hash.trail import BLOCKED, MOVES, OPEN, Look, Point, Trail

CUED = 1.0
"""The evidence, in nats, for the stored state that the present look recalls by itself."""

HABITUAL = 1.5
"""A trail is taken to start where the last did, unless another origin leads by this many nats."""


class Atlas:
    """Looks are stored as a one-hot symbol and a value per way. An atlas never changes.

    What was stored is kept only to solve for the next atlas's weights. Behaviour reads `recalled`:
    what the weights give back in each state that was visited, with any errors that they make.
    """

    def __init__(
        self, scaffold: Scaffold, stored: Mapping[Point, Look], goals: Collection[Point] = ()
    ) -> None:
        self.scaffold, self._stored, self.goals = scaffold, stored, frozenset(goals)
        self.recalled: dict[Point, Look] = {}
        if stored:
            self._states = np.array(list(stored))
            self._alphabet = 1 + max(look.symbol for look in stored.values())
            self._memory = Memory(scaffold, self._states, self._encode(stored.values()))
            senses = self._memory.recall(self._states)
            self._symbols = senses[:, : self._alphabet].argmax(axis=1)
            self._ways = senses[:, self._alphabet :].round().clip(BLOCKED, OPEN).astype(np.int64)
            looks = map(Look, self._symbols.tolist(), map(tuple, self._ways.tolist()))
            self.recalled = dict(zip(stored, looks, strict=True))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def state(self, origin: Point, offset: Point) -> Point:
        """The grid state that path integration reaches from `origin`."""
        side = self.scaffold.side
        return (origin[0] + offset[0]) % side, (origin[1] + offset[1]) % side

    def including(self, trail: Trail, origin: Point) -> "Atlas":
        """The atlas that also holds this trail, begun in the grid state `origin`."""
        stored, goals = dict(self._stored), set(self.goals)
        for offset, look in trail.looks.items():
            state = self.state(origin, offset)
            stored[state] = look.over(stored.get(state))
        for offset, rewarded in trail.rewarded.items():
            (goals.add if rewarded else goals.discard)(self.state(origin, offset))
        if stored == self._stored and goals == self.goals:
            return self
        return Atlas(self.scaffold, stored, goals)

    def locate(self, trail: Trail, doubt: float, last: Point | None = None) -> tuple[Point, float]:
        """The grid state in which the trail most likely began, and the evidence for it in nats.

        Each origin puts the trail's places in grid states. Its evidence is the log ratio of the
        chance of the looks seen, given those recalled there, to their chance anywhere. A recalled
        symbol or way is out of date with probability `doubt`, and a state never visited is neutral.
        `last` is the origin of the trail before.
        """
        if not self.recalled:
            return (0, 0), 0.0
        symbols, ways = (np.array(part) for part in zip(*trail.looks.values(), strict=True))
        evidence = _log_ratio(symbols[:, None] == self._symbols, np.True_, doubt)
        for seen, recalled in zip(ways.T, self._ways.T, strict=True):
            both = seen[:, None] * recalled
            evidence += _log_ratio(both > 0, both != 0, doubt)

        offsets = list(trail.looks)
        cued = self._memory.cue(self._encode([trail.looks[trail.here]]))
        evidence[offsets.index(trail.here)] += CUED * (self._states == cued).all(axis=1)

        side = self.scaffold.side
        origins = (self._states - np.array(offsets)[:, None]) % side @ (side, 1)
        totals = np.bincount(origins.ravel(), evidence.ravel(), side**2)
        best = int(totals.argmax())
        if last is not None and totals[again := last[0] * side + last[1]] > totals[best] - HABITUAL:
            best = again
        return divmod(best, side), float(totals[best])

    def _encode(self, looks: Collection[Look]) -> NDArray[np.float64]:
        senses = np.zeros((len(looks), self._alphabet + len(MOVES)))
        for pattern, (symbol, ways) in zip(senses, looks, strict=True):
            pattern[self._alphabet :] = ways
            if symbol < self._alphabet:
                pattern[symbol] = 1
        return senses


def _log_ratio(
    agree: NDArray[np.bool_], known: NDArray[np.bool_] | np.bool_, doubt: float
) -> NDArray[np.float64]:
    """For one feature, (places seen, places stored): the rarer an agreement, the more it counts."""
    known = np.broadcast_to(known, agree.shape)
    rarity = (1 + known.sum(axis=1, keepdims=True)) / (1 + agree.sum(axis=1, keepdims=True))
    ratio = np.where(agree, doubt + (1 - doubt) * rarity, np.where(known, doubt, 1.0))
    return np.log(ratio, out=ratio)
