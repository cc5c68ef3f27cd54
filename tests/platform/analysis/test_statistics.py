import math

import numpy as np
import pytest
from scipy import stats

from tolman.analysis.statistics import differences, estimate, holm, p_value, scores, units_needed


def passes(count, cells):
    return np.arange(cells) < count


def varied_samples(count):
    """Two sets of scores and a number of probes, over every size, scale and kind of tie."""
    rng = np.random.default_rng(0)
    for n in (2, 5, 8, 20, 100, 400):
        for _ in range(count):
            values = rng.beta(*rng.uniform(0.2, 8, 2), (2, n)).round(rng.choice([0, 1, 9]))
            values[0] = (values[0] + rng.uniform(0, 1.5) / math.sqrt(n)).clip(max=1)
            scale, shift = rng.choice([1, 1, 1, 1.2, 300]), rng.choice([0, 0, 0, -0.5])
            yield rng, *(values + shift) * scale, rng.choice([1, 20, 200])


def test_a_better_score_or_a_worse_control_never_lowers_either_end():
    for rng, first, second, probes in varied_samples(30):
        step = rng.choice([0.001, 0.1, 2]) * (rng.random(len(first)) < rng.choice([0.1, 1]))
        for before, after in (
            (scores(first, probes), scores(first + step, probes)),
            (differences(first, second, probes), differences(first, second - step, probes)),
        ):
            assert (np.subtract(estimate(after), estimate(before)) > -1e-12).all()


def test_the_order_of_cells_changes_nothing():
    for rng, first, second, probes in varied_samples(3):
        order = rng.permutation(len(first))
        shuffled = differences(first[order], second[order], probes)
        assert estimate(shuffled) == estimate(differences(first, second, probes))


def test_p_is_under_five_percent_exactly_if_the_interval_excludes_zero():
    seen = set()
    for _, first, second, probes in varied_samples(30):
        sample, reverse = differences(first, second, probes), differences(second, first, probes)
        found = estimate(sample)
        assert (p_value(sample) < 0.05) == (found.low > 0 or found.high < 0)
        assert p_value(reverse) == p_value(sample)
        seen.add(found.low > 0)
    assert seen == {True, False}


@pytest.mark.parametrize("n", [5, 20, 100])
@pytest.mark.parametrize("scale", [0.1, 100])
def test_they_agree_at_the_very_edge(n, scale):
    noise = np.random.default_rng(0).normal(0, scale, n)
    under, over = -5.0 * scale, 50.0 * scale
    for _ in range(40):
        middle = (under + over) / 2
        above = estimate(differences(noise + middle, 0, 50)).low > 0
        under, over = (under, middle) if above else (middle, over)
    p = [p_value(differences(noise + shift, 0, 50)) for shift in (over, under)]
    assert p[0] < 0.05 <= p[1]


def test_five_good_seeds_pass():
    seeds = np.linspace(0.79, 0.88, 5)
    assert estimate(scores(seeds)).low > 0.5
    assert estimate(scores(seeds, 50)).low > estimate(scores(seeds - 0.25, 50)).low > 0.5


def test_clear_results_get_their_verdicts():
    assert estimate(scores(passes(17, 20))).low > 0.5
    assert estimate(differences(passes(14, 20), 0)).low > 0.2
    assert (
        estimate(scores(passes(39, 100))).high <= 0.5
    )  # An impostor at 0.35 does so 82% of times.
    chance = np.random.default_rng(0).binomial(12, 0.5, (50, 100)) / 12
    assert all(estimate(scores(cells)).high <= 0.6 for cells in chance)


@pytest.mark.parametrize("count", [0, 1, 30, 5000, 10_000])
def test_many_cells_of_pass_and_fail_get_clopper_and_pearsons_interval(count):
    exact = stats.binomtest(count, 10_000).proportion_ci()
    found = estimate(scores(passes(count, 10_000)))
    assert found[2:] == pytest.approx(exact, abs=0.03 * (exact.high - exact.low))


def test_differences_are_paired():
    control = np.random.default_rng(0).uniform(0, 0.8, 100)
    assert estimate(differences(control + 0.1, control))[2:] == pytest.approx(
        (0.06, 0.13), abs=0.01
    )


def test_no_difference_in_any_cell_is_not_certainty():
    sample = differences([1] * 20, [1] * 20)
    assert estimate(sample)[1:] == pytest.approx((0, -0.143, 0.143), abs=0.002)
    assert p_value(sample) == 1


def test_an_interval_stays_within_the_scores_limits():
    assert estimate(scores([1] * 7)).high == 1
    assert estimate(scores([0] * 7)).low == 0


def test_one_cell_has_no_interval():
    assert np.isnan(estimate(scores([0.5]))[2:]).all()
    assert p_value(differences([1], [0])) == 1


def bimodal(rng, share, shape):
    """Worlds that are mostly solved, and worlds that are mostly lost."""
    return np.where(rng.random(shape) < share, 0.85, 0.15) + rng.uniform(-0.07, 0.07, shape)


KINDS = {
    "pass or fail": (lambda rng, p, shape: rng.random(shape) < p, (0.5, 0.7, 0.85, 0.96)),
    "bimodal": (lambda rng, m, shape: bimodal(rng, (m - 0.15) / 0.7, shape), (0.5, 0.71, 0.8)),
    "skewed": (lambda rng, m, shape: rng.beta(2 * m, 2 * (1 - m), shape), (0.1, 0.8, 0.95)),
    "smooth": (lambda rng, m, shape: rng.beta(24 * m, 24 * (1 - m), shape), (0.5, 0.8)),
    "steps": (lambda rng, m, shape: m * rng.lognormal(-0.5, 1, shape), (3, 100)),
}


def coverage(samples, truth):
    """The share of intervals that hold the truth, and their mean width."""
    low, high = np.array([estimate(sample)[2:] for sample in samples]).T
    return np.mean((low <= truth) & (truth <= high)), np.mean(high - low)


@pytest.mark.slow
@pytest.mark.parametrize("cells", [20, 100])
@pytest.mark.parametrize("kind", KINDS)
def test_coverage_over_cells(kind, cells):
    rng, (draw, means), shape = np.random.default_rng(0), KINDS[kind], (400, cells)
    single = [coverage(map(scores, draw(rng, mean, shape)), mean) for mean in means]
    pairs = (draw(rng, mean, shape) for mean in (means[-1], means[0]))
    paired = coverage(map(differences, *pairs), means[-1] - means[0])
    print(f"least coverage {min(single)[0]:.1%}, greatest width {max(w for _, w in single):.2f}")
    print(f"paired: coverage {paired[0]:.1%}, width {paired[1]:.2f}")
    assert min(*single, paired)[0] >= 0.92


def seeds_of(rng, mean, sd, probes, shape):
    """Each seed has its own chance of success, which varies as much as its mean allows."""
    variance = min(max(sd**2, 1e-9), 0.8 * mean * (1 - mean))
    total = mean * (1 - mean) / variance - 1
    return rng.binomial(probes, rng.beta(mean * total, (1 - mean) * total, shape)) / probes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seeds", "probes", "sd", "widest"),
    [
        *((5, 100, sd, widest) for sd, widest in ((0, 0.2), (0.04, 0.2), (0.12, 0.3))),  # Conan
        *((10, 60, sd, 0.25) for sd in (0, 0.04, 0.12)),  # HALMA
    ],
)
def test_coverage_and_width_over_seeds(seeds, probes, sd, widest):
    rng, found, shape = np.random.default_rng(0), [], (600, seeds)
    for mean in (0.2, 0.5, 0.8, 0.9, 0.95, 0.99):
        samples = seeds_of(rng, mean, sd, probes, shape)
        found.append(coverage((scores(sample, probes) for sample in samples), mean))
    pairs = zip(*(seeds_of(rng, mean, sd, probes, shape) for mean in (0.9, 0.5)), strict=True)
    paired = coverage((differences(*pair, probes) for pair in pairs), 0.4)
    width = max(width for _, width in found)
    print(f"least coverage {min(found)[0]:.1%}, greatest width {width:.2f}")
    print(f"paired: coverage {paired[0]:.1%}, width {paired[1]:.2f}")
    assert min(*found, paired)[0] >= 0.92
    assert width < widest


@pytest.mark.parametrize(
    ("sample", "threshold"),
    [
        (scores(passes(13, 20)), 0.5),
        (scores(passes(9, 20)), 0.5),
        (scores(np.linspace(0.45, 0.65, 20)), 0.5),
        (scores(np.linspace(0.42, 0.72, 5), 60), 0.5),
        (differences(passes(9, 20), passes(2, 20)[::-1]), 0.2),
    ],
)
def test_the_units_needed_usually_settle_it_and_half_as_many_do_not(sample, threshold):
    rng, needed = np.random.default_rng(0), int(units_needed(sample, threshold))

    def settled(n):
        draws = np.sort(rng.choice(sample.values, (100, n)))
        found = [estimate(sample._replace(values=values)) for values in draws]
        return np.mean([each.low > threshold or each.high <= threshold for each in found])

    shares = settled(needed), settled(needed // 2)
    print(needed, *shares)
    assert 0.6 <= shares[0] <= 0.95
    assert shares[1] < 0.6


def test_no_number_of_units_settles_a_mean_at_the_threshold():
    assert units_needed(scores(passes(10, 20)), 0.5) == math.inf
    assert units_needed(scores(passes(10, 20)), 0.495) == math.inf
    assert units_needed(scores([0] * 20), 0) == math.inf


def test_equal_values_need_only_the_units_that_rule_out_a_rare_one():
    needed = int(units_needed(scores([1] * 5), 0.9))
    assert estimate(scores([1] * needed)).low > 0.9 > estimate(scores([1] * (needed - 2))).low


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
