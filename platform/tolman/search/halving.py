"""Successive halving: many candidates on a few cells, then the best of them on more."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from tolman.planning.components import AgentSpec
from tolman.search.candidates import candidates

PER_DIMENSION = 16
"""The most candidates for each hyperparameter, so that a small space gets a small search."""

KEPT, GROWTH = 0.25, 3
"""Each round keeps this share of the candidates, and multiplies their cells by this."""

FINALISTS = 8
"""A round of this many candidates or fewer is the last."""


@dataclass(frozen=True)
class Round:
    """The candidates that are left, and the number of cells on which each is to be scored."""

    candidates: list[dict[str, Any]]
    cells: int

    @classmethod
    def first(cls, spec: AgentSpec, count: int, cells: int) -> Self:
        """Start with at most `count` distinct candidates. Without a space, with the defaults."""
        drawn = candidates(spec, min(count, PER_DIMENSION * len(spec.config.search))) or [{}]
        distinct = list({json.dumps(each, sort_keys=True): each for each in drawn}.values())
        # A search of one round must not choose on a screening's few cells.
        return cls(distinct, cells * GROWTH**2 if len(distinct) <= FINALISTS else cells)

    @property
    def is_screening(self) -> bool:
        """Whether it only narrows the field, so that a cheap upper bound will do as a score."""
        return len(self.candidates) > FINALISTS

    def after(self, scores: Sequence[float]) -> "Round":
        """The next round, given each candidate's score. Ties go to the earlier candidate."""
        count = len(self.candidates)
        order = sorted(range(count), key=lambda number: -scores[number])
        kept = order[: 1 if count <= FINALISTS else math.ceil(KEPT * count)]
        return Round([self.candidates[number] for number in kept], self.cells * GROWTH)
