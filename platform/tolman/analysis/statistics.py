"""Intervals and p-values for a mean over independent units, from arrays of shape (units,).

The method is Gaffke's bound (Learned-Miller and Thomas 2019), relaxed for few units. The lower end
is a low quantile of the mean under Dirichlet weights, after a pseudo-observation has been added for
a bad outcome that the sample missed. The upper end is its mirror image. The weights are fixed and
never negative, and the data choose no method, so neither end falls as a value rises.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

ALPHA = 0.05
DRAWS = 10_000
ENOUGH_UNITS = 20
"""An interval on fewer units than this is approximate."""

MOST_UNITS = 10_000
"""More units than this are not practical."""

POWER = 0.8
"""The chance with which `units_needed` settles a question."""

_BLOCKS = 160

Floats = NDArray[np.float64]


class Estimate(NamedTuple):
    n: int
    mean: float
    low: float
    high: float


class Sample(NamedTuple):
    """Sorted values, their usual limits, and the number of distinct probes that each averages."""

    values: Floats
    floor: float
    ceiling: float
    probes: int

    def mirrored(self) -> "Sample":
        return Sample(-self.values[::-1], -self.ceiling, -self.floor, self.probes)


def scores(values: ArrayLike, probes: int = 1) -> Sample:
    """A sample of scores, each of which is a mean over so many independent `probes`."""
    return Sample(np.sort(np.asarray(values, dtype=float)), 0, 1, probes)


def differences(first: ArrayLike, second: ArrayLike, probes: int = 1) -> Sample:
    """The same for paired scores, `first[i] - second[i]`."""
    return scores(np.subtract(first, second, dtype=float), probes)._replace(floor=-1)


def estimate(sample: Sample) -> Estimate:
    """The mean and its 95% interval. Fewer than two units have no interval."""
    n = len(sample.values)
    mean = float(sample.values.mean()) if n else math.nan
    if n < 2 or not math.isfinite(mean):
        return Estimate(n, mean, math.nan, math.nan)
    low, high = _lower_end(sample), 0.0 - _lower_end(sample.mirrored())
    return Estimate(n, mean, min(low, mean), max(high, mean))  # Against rounding error.


def p_value(sample: Sample) -> float:
    """Two-sided, for a mean of 0. It is under `ALPHA` exactly if the interval excludes 0."""
    n = len(sample.values)
    if n < 2 or not np.isfinite(sample.values).all():
        return 1.0
    sides = []
    for side in (sample, sample.mirrored()):
        counts = (_weighted_means(side) <= 0).sum(axis=1)
        sides.append(max(p[count] for p, count in zip(_p_by_count(n), counts, strict=True)))
    return min(1.0, float(min(sides)))


def units_needed(sample: Sample, threshold: float) -> float:
    """About how many such units in all would put the interval on the mean's side of `threshold`.

    Infinite if `MOST_UNITS` would not. The weighted means are approximated by a beta distribution
    with their range, mean and variance, which is exact for pass and fail.
    """
    if sample.values.mean() <= threshold:
        sample, threshold = sample.mirrored(), -threshold
    values = sample.values
    sizes = np.unique([float(f"{n:.2g}") for n in np.geomspace(len(values), MOST_UNITS, 200)])
    sizes = sizes[sizes > len(values)]
    weight = np.array([_unseen_weight(int(n)) for n in sizes])
    share = weight / (sizes + weight)
    widened = special.ndtr(np.sqrt(sizes / (sizes - 1)) * special.stdtrit(sizes - 1, ALPHA / 2))
    unseen = np.array([_unseen(sample, int(n)) for n in sizes])
    ends = []
    for least, tail in ((unseen, ALPHA / 2), (values[0], widened)):
        span, above = values[-1] - least, values.mean() - least
        with np.errstate(all="ignore"):  # With no span there is no distribution.
            mean = (1 - share) * above / span
            variance = (1 - share) * (values.var() + above**2) / span**2 - mean**2
            total = mean * (1 - mean) / variance * (sizes + weight + 1) - 1
            quantile = special.betaincinv(mean * total, (1 - mean) * total, tail)
        ends.append(least + span * np.nan_to_num(quantile))
    bad_luck = special.ndtri(POWER) * values.std(ddof=1) / np.sqrt(sizes)
    return float(sizes[np.min(ends, axis=0) - bad_luck > threshold].min(initial=math.inf))


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjusted p-values for one family of tests, in the order given."""
    p = np.asarray(p_values, dtype=float)
    order = p.argsort(kind="stable")
    adjusted = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return np.asarray(adjusted[order.argsort()])


def _lower_end(sample: Sample) -> float:
    """The value under which every null hypothesis is rejected by both rows of weighted means."""
    ranks = (_p_by_count(len(sample.values)) < ALPHA).sum(axis=1) - 1
    rows = zip(_weighted_means(sample), ranks, strict=True)
    low = min(float(np.partition(row, rank)[rank]) for row, rank in rows)
    return max(low, _unseen(sample, len(sample.values)))  # Against rounding error.


def _weighted_means(sample: Sample) -> Floats:
    """Shape (2, DRAWS): with the pseudo-observation at `_unseen`, and at the worst value seen.

    The first row guards against a rare outcome. The second, whose tails are widened, guards against
    a spread that is underestimated, on any scale.
    """
    n = len(sample.values)
    starts, weights, unseen_weights = _weights(n)
    seen = weights @ np.add.reduceat(sample.values, starts)
    return np.asarray(seen + np.outer([_unseen(sample, n), sample.values[0]], unseen_weights))


@lru_cache(maxsize=64)
def _p_by_count(n: int) -> Floats:
    """Shape (2, DRAWS + 1): each row's p-value, by its number of means at or under the null's.

    The second row's share is read as Hesterberg (2015) does, to undo a bootstrap's narrowness:
    a tail of Φ(√(n / (n − 1)) · t) counts as that of Student's t on n − 1 degrees.
    """
    counts = np.arange(DRAWS + 1)
    widened = special.stdtr(n - 1, special.ndtri(counts / DRAWS) * math.sqrt((n - 1) / n))
    return 2 * np.array([(counts + 1) / (DRAWS + 1), widened])


def _unseen(sample: Sample, n: int) -> float:
    """The pseudo-observation among n units. It never falls as the worst value rises.

    For a single probe it is the floor. A mean of many probes is less coarse, so it lies only part
    of the range under the worst value: at least 0.15 on five units, since seeds differ too, and
    more as further units make that affordable. Outside the limits, the range grows with the value.
    """
    reach = min(1.0, max(1 / math.sqrt(sample.probes), math.sqrt(n) / 15))
    worst = float(sample.values[0])
    if worst < sample.floor:
        return worst - reach * (sample.floor - worst)
    return max(sample.floor, worst - reach * (max(worst, sample.ceiling) - sample.floor))


def _unseen_weight(n: int) -> float:
    """Gaffke's weight is 1, which covers any distribution but leaves five units little power.

    This one rises from 0.4 on five units, the fewest that get a verdict, towards 1.
    """
    return n / (n + 7.5) if n >= 5 else 1.0


@lru_cache(maxsize=8)
def _weights(n: int) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Where each block of sorted values starts, each draw's weights on them, and on the unseen.

    Up to 100 units, each is a block. Beyond that, neighbours share a weight, which bounds time and
    memory. Blocks are smallest at the ends, where neighbours differ most.
    """
    edges = np.unique(np.rint(n * (1 - np.cos(np.linspace(0, np.pi, _BLOCKS + 1))) / 2))
    sizes = np.diff(edges)
    unseen = special.betaincinv(_unseen_weight(n), n, (np.arange(DRAWS) + 0.5) / DRAWS)
    seen = np.random.default_rng(0).dirichlet(sizes, DRAWS) * (1 - unseen[:, None]) / sizes
    return edges[:-1].astype(np.intp), seen, unseen
