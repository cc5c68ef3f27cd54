"""Thresholds: their intervals hold the true one, and no number is invented."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from tolman.analysis.statistics import differences, estimate, scores
from tolman.analysis.thresholds import threshold

LEVELS = [0, 0.1, 0.2, 0.3, 0.5]
NAN = math.nan


def around(*means, width=0.1):
    return [(mean, mean - width, mean + width) for mean in means]


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ((0.4, 0.3, -0.3, -0.4, -0.4), (0.15, 0.1, 0.2, "crosses")),
        ((0.4, 0.3, 0.05, -0.05, -0.4), (0.25, 0.1, 0.5, "crosses")),
        ((0.4, 0.3, -0.09, 0.03, -0.4), (0.1 + 0.1 * 0.3 / 0.33, 0.1, 0.5, "crosses")),
        ((0.4, 0.2, NAN, -0.2, -0.4), (0.2, 0.1, 0.3, "crosses")),
        ((0.4, 0.4, 0.4, 0.4, 0.4), (NAN, 0.5, NAN, "never_fails")),
        ((0.4, 0.4, 0.2, 0.0, -0.05), (NAN, 0.2, NAN, "never_fails")),
        ((-0.2, -0.4, -0.4, -0.4, -0.4), (NAN, NAN, 0, "never_passes")),
        ((0.05, 0.0, -0.2, -0.4, -0.4), (NAN, NAN, 0.2, "never_passes")),
        ((0.05, 0.0, 0.0, 0.0, -0.05), (NAN, NAN, NAN, "inconclusive")),
        ((0.4, -0.4, 0.4, -0.4, -0.4), (NAN, NAN, NAN, "not_monotone")),
    ],
)
def test_what_is_found(means, expected):
    assert threshold(LEVELS, around(*means)) == pytest.approx(expected, nan_ok=True)


@given(st.lists(st.floats(-0.5, 0.5), min_size=5, max_size=5))
def test_falling_levels_mirror_rising_ones(means):
    rising = threshold(LEVELS, around(*sorted(means, reverse=True)))
    falling = threshold([-level for level in LEVELS], around(*sorted(means, reverse=True)))
    mirrored = (-rising.threshold, -rising.high, -rising.low, rising.finding)
    assert falling == pytest.approx(mirrored, nan_ok=True)
    assert rising.finding != "crosses" or rising.low <= rising.threshold <= rising.high


def simulated(rng, true, slope, cells, paired, control):
    """Cells that pass or fail, by a chance of 0.6 at `true`. A control has 0.4."""
    chance = expit(logit(0.6) - slope * (np.array(LEVELS) - true))
    passed = rng.random((cells, 1 if paired else len(LEVELS))) < chance
    reference = rng.random(cells) < 0.4
    found = [estimate(differences(p, reference) if control else scores(p)) for p in passed.T]
    return threshold(LEVELS, np.array(found)[:, 1:] - (0.2 if control else 0.6))


@pytest.mark.slow
@pytest.mark.parametrize("cells", [20, 100])
@pytest.mark.parametrize("slope", [1, 15, 1000], ids=["nearly flat", "graded", "a step"])
def test_coverage(slope, cells):
    """The least over three kinds of study. Finding no monotone curve counts as a miss."""
    rng, coverage, numbers = np.random.default_rng(0), [], []
    for paired, control in ((False, False), (True, False), (True, True)):
        trues = rng.uniform(0.05, 0.45, 100)
        found = [simulated(rng, true, slope, cells, paired, control) for true in trues]
        held = [
            not (f.low > true or f.high < true or f.finding == "not_monotone")
            for f, true in zip(found, trues, strict=True)
        ]
        coverage.append(np.mean(held))
        numbers += [
            (abs(f.threshold - true), f.high - f.low)
            for f, true in zip(found, trues, strict=True)
            if f.finding == "crosses"
        ]
    error, width = np.mean(numbers or [(NAN, NAN)], axis=0)
    share = len(numbers) / 300
    print(f"held {min(coverage):.0%}, numbers {share:.0%}, error {error:.2f}, width {width:.2f}")
    assert min(coverage) >= 0.92
    assert slope == 1 or (share > 0.3 and error < 0.06)
