"""Recordings joined into flat arrays, against which a sequence of steps is matched."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tolman_agents.base import Episode
from tolman_envs.world import Ints

Cue = Literal["both", "symbols", "exits", "nothing"]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

NONE = -1
"""Stands for the action before an episode's first observation, and after its last."""


class Tape:
    """The recorded observations of a navigation task, one after another. Each array has a row each.

    Args:
        episodes: The recordings.
        cue: Which parts of an observation make up its look.
        backwards: Whether to append each recording in reverse.
        on_grid: Whether a move's inverse is its opposite. Otherwise it is an action that was
            recorded between the same two symbols, the other way.

    Attributes:
        symbols: The symbol.
        looks: An id of the parts that `cue` names.
        actions: The action that followed, or `NONE`.
        rewarded: Whether the observation came with a reward.
        explored: Whether it is from an episode without reward.
        unmatched: Zeros, from which `extend` starts.
    """

    def __init__(
        self, episodes: Sequence[Episode], cue: Cue, backwards: bool, on_grid: bool
    ) -> None:
        self.cue = cue
        self.symbols = np.concatenate([e.observations["symbol"] for e in episodes])
        self.looks = np.concatenate([self.looks_of(e.observations) for e in episodes])
        self.actions = np.concatenate([np.append(e.actions, NONE) for e in episodes])
        self.rewarded = np.concatenate([np.append(False, e.rewards > 0) for e in episodes])
        self.explored = np.concatenate([np.full(len(e) + 1, not e.rewards.any()) for e in episodes])
        if backwards:
            inverses = np.where(self.actions == NONE, NONE, self._inverses(on_grid))
            self.actions = np.append(self.actions, np.roll(inverses, 1)[::-1])
            self.symbols, self.looks, self.rewarded, self.explored = (
                np.append(column, column[::-1])
                for column in (self.symbols, self.looks, self.rewarded, self.explored)
            )
        self.unmatched = np.zeros(len(self.looks), dtype=np.int64)

    def looks_of(self, observations: Any) -> Any:
        """Return the look of one observation, or of each of an episode's."""
        count = observations["exits"].shape[-1]
        exits = observations["exits"] @ (1 << np.arange(count))
        symbols = np.asarray(observations["symbol"], dtype=np.int64) << count
        looks = {"both": symbols + exits, "symbols": symbols, "exits": exits, "nothing": 0 * exits}
        return looks[self.cue]

    def extend(self, matched: Ints, action: int, alike: Mask) -> Ints:
        """Return, for each row, how many observations in a row match after one more step.

        Args:
            matched: The same before the step.
            action: The step's action, or `NONE` at the start of an episode.
            alike: The rows that look like the new observation.
        """
        longer = alike.astype(np.int64)
        longer[1:] += matched[:-1] * (alike[1:] & (self.actions[:-1] == action))
        return longer

    def steps_to(self, remaining: Floats, cuts: Mask) -> Floats:
        """Return, for each row, the least sum of the steps to a later row and its `remaining`.

        No stretch goes on from a row in `cuts`. Where none is left, the result is infinite.
        """
        far = 4.0 * len(cuts)
        clock = np.arange(len(cuts)) + far * (np.cumsum(cuts) - cuts)
        soonest = np.minimum.accumulate((clock + remaining)[::-1])[::-1]
        steps = np.append(soonest[1:], np.inf) - clock
        return np.where(steps < far, steps, np.inf)

    def _inverses(self, on_grid: bool) -> Ints:
        if on_grid:
            return np.asarray((self.actions + 2) % 4)
        pairs = list(zip(self.symbols.tolist(), np.roll(self.symbols, -1).tolist(), strict=True))
        between = {p: a for p, a in zip(pairs, self.actions.tolist(), strict=True) if a != NONE}
        return np.array([between.get((there, here), NONE) for here, there in pairs])
