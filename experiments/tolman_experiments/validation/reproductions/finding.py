"""A published figure, and ours beside it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Source:
    """`basis` says where the figure was read: in the paper, or from the authors' code."""

    citation: str
    basis: Literal["paper", "code"]


@dataclass(frozen=True)
class Finding:
    """Ours must lie within `tolerance`, a (lowest, highest) pair. Text must match exactly."""

    claim: str
    published: float | str
    ours: float | str
    source: Source
    tolerance: tuple[float, float] | None = None

    @property
    def met(self) -> bool:
        if self.tolerance is None:
            return self.ours == self.published
        return self.tolerance[0] <= float(self.ours) <= self.tolerance[1]
