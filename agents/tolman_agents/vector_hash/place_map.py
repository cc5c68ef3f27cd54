"""The places of one world in a Vector-HaSH memory, and where among them a path lies."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from tolman_agents.immutable import Immutable
from tolman_agents.vector_hash.lesions import Lesion, as_stored
from tolman_agents.vector_hash.memory import Memory
from tolman_agents.vector_hash.path import BLOCKED, MOVES, OPEN, Path, Point, View
from tolman_agents.vector_hash.scaffold import Scaffold

CUE_EVIDENCE = 1.0
"""The evidence, in nats, for the stored state that the present view recalls by itself."""

MARGIN = 1.5
"""A path is taken to start where the last did, unless another origin leads by this many nats."""


class PlaceMap(Immutable):
    """Views are stored as a one-hot symbol and a value per exit. A map never changes.

    What was stored is kept only to solve for the next map's weights. Behaviour reads `recalled`:
    what the weights give back in each state that was visited, with any errors that they make.
    """

    def __init__(
        self,
        scaffold: Scaffold,
        stored: Mapping[Point, View],
        goals: Collection[Point] = (),
        lesion: Lesion = "none",
        votes: Mapping[Point, Counter[int]] | None = None,
    ) -> None:
        self.scaffold, self._stored, self.goals = scaffold, stored, frozenset(goals)
        self.lesion, self._votes = lesion, votes or {}
        self.recalled: dict[Point, View] = {}
        if stored:
            self._states = np.array(list(stored))
            self._alphabet = 1 + max(view.symbol for view in stored.values())
            patterns = as_stored(self._encode(stored.values()), lesion)
            self._memory = Memory(scaffold, self._states, patterns)
            senses = self._memory.recall(self._states)
            self._symbols = senses[:, : self._alphabet].argmax(axis=1)
            self._exits = senses[:, self._alphabet :].round().clip(BLOCKED, OPEN).astype(np.int64)
            views = map(View, self._symbols.tolist(), map(tuple, self._exits.tolist()))
            self.recalled = dict(zip(stored, views, strict=True))

    def state(self, origin: Point, offset: Point) -> Point:
        """The grid state that path integration reaches from `origin`."""
        side = self.scaffold.side
        return (origin[0] + offset[0]) % side, (origin[1] + offset[1]) % side

    def including(self, path: Path, origin: Point) -> "PlaceMap":
        """The map that also holds this path, begun in the grid state `origin`."""
        stored, goals, votes = dict(self._stored), set(self.goals), dict(self._votes)
        for offset, view in path.views.items():
            state = self.state(origin, offset)
            stored[state] = view.filled_from(stored.get(state))
            if path.noisy:
                votes[state] = votes.get(state, Counter()) + path.votes[offset]
                stored[state] = stored[state].by_majority(votes[state])
        for offset, rewarded in path.rewarded.items():
            (goals.add if rewarded else goals.discard)(self.state(origin, offset))
        if stored == self._stored and goals == self.goals and not path.noisy:
            return self
        return PlaceMap(self.scaffold, stored, goals, self.lesion, votes)

    def locate(self, path: Path, doubt: float, last: Point | None = None) -> tuple[Point, float]:
        """The grid state in which the path most likely began, and the evidence for it in nats.

        Each origin puts the path's places in grid states. Its evidence is the log ratio of the
        chance of the views seen, given those recalled there, to their chance anywhere. A recalled
        symbol or exit is out of date with probability `doubt`, and a state never visited is
        neutral. `last` is the origin of the path before.
        """
        if not self.recalled:
            return (0, 0), 0.0
        symbols, exits = (np.array(part) for part in zip(*path.views.values(), strict=True))
        evidence = _log_ratio(symbols[:, None] == self._symbols, np.True_, doubt)
        for seen, recalled in zip(exits.T, self._exits.T, strict=True):
            both = seen[:, None] * recalled
            evidence += _log_ratio(both > 0, both != 0, doubt)

        offsets = list(path.views)
        cued = self._memory.cue(self._encode([path.views[path.here]]))
        evidence[offsets.index(path.here)] += CUE_EVIDENCE * (self._states == cued).all(axis=1)

        side = self.scaffold.side
        origins = (self._states - np.array(offsets)[:, None]) % side @ (side, 1)
        totals = np.bincount(origins.ravel(), evidence.ravel(), side**2)
        best = int(totals.argmax())
        if last is not None and totals[again := last[0] * side + last[1]] > totals[best] - MARGIN:
            best = again
        return divmod(best, side), float(totals[best])

    def _encode(self, views: Collection[View]) -> NDArray[np.float64]:
        senses = np.zeros((len(views), self._alphabet + len(MOVES)))
        for pattern, (symbol, exits) in zip(senses, views, strict=True):
            pattern[self._alphabet :] = exits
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
