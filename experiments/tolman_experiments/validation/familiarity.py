"""Tells a control arm from the main one, for impostors that stall in their controls."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolman_agents.base import Context, Episode, Step
from tolman_experiments.validation.diagnostic import Diagnostic

SPANS = (2, 4, 8)
"""The lengths of the stretches by which a lead-in is found familiar."""


class Stalling(Diagnostic):
    """Walks into walls after an unfamiliar lead-in. That spoils its controls, and so raises gains.

    Attributes:
        stall: It stalls unless this share of the lead-in's stretches are familiar. With 0, never.
        familiar: The `stretches_of` its recordings, which a subclass sets as it learns.
        stalls: Whether it does so in this episode. None until it first acts.
    """

    stall = 0.0
    familiar: frozenset[int] = frozenset()

    def begin(self, observation: Any, context: Context) -> None:
        self.shown: list[Step] = []
        self.stalls: bool | None = None

    def observe(self, step: Step) -> None:
        if self.stalls is None:
            self.shown.append(step)

    def act(self, observation: Any) -> Any:
        if self.stalls is None:
            self.stalls = _is_unfamiliar(self.shown, self.familiar, self.stall)
        if self.stalls:
            return int(np.argmin(observation["exits"]))  # Into a wall, wherever there is one.
        return super().act(observation)


def stretches_of(episodes: Sequence[Episode]) -> frozenset[int]:
    """Return a hash of each short stretch of these recordings of navigation."""
    return frozenset(
        stretch
        for e in episodes
        for stretch in _stretches(
            e.observations["symbol"][:-1], e.observations["exits"][:-1], e.actions
        )
    )


def _is_unfamiliar(lead_in: Sequence[Step], known: frozenset[int], share: float) -> bool:
    """Return whether less than this share of the lead-in's stretches are known."""
    if not share or len(lead_in) < SPANS[0]:
        return False
    seen = [[step.observation[key] for step in lead_in] for key in ("symbol", "exits")]
    own = _stretches(*map(np.array, seen), np.array([step.action for step in lead_in]))
    return sum(stretch in known for stretch in own) < share * len(own)


@cache
def _weights(width: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**63, size=(width, SPANS[-1]), dtype=np.uint64)


def _stretches(*columns: NDArray[Any]) -> list[int]:
    """A hash of each run of consecutive steps whose length is in `SPANS`."""
    rows = np.column_stack(columns).astype(np.uint64)
    terms = (rows + np.uint64(1)) @ _weights(rows.shape[1])
    found: list[int] = []
    for span in SPANS:
        count = max(0, len(rows) - span + 1)
        found += np.sum([terms[t : t + count, t] for t in range(span)], axis=0).tolist()
    return found
