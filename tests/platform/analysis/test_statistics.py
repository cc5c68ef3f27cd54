import numpy as np
import pytest
from scipy import stats

from tolman.analysis.statistics import estimate, estimate_difference, holm, sign_flip_p


@pytest.mark.parametrize("passes", [0, 1, 10, 15, 20])
def test_pass_and_fail_get_at_least_wilsons_interval(passes):
    found = estimate([1] * passes + [0] * (20 - passes))
    wilson = stats.binomtest(passes, 20).proportion_ci(method="wilson")
    assert found.mean == passes / 20
    assert 0 <= found.low <= wilson.low + 1e-12
    assert 1 >= found.high >= wilson.high - 1e-12


def test_a_worse_score_does_not_raise_the_lower_end():
    assert estimate([1] * 19 + [0.9]).low < estimate([1] * 20).low


def test_smooth_scores_get_about_students_interval():
    scores = np.random.default_rng(0).normal(0.5, 0.1, 20)
    student = stats.ttest_1samp(scores, 0).confidence_interval()
    assert estimate(scores)[2:] == pytest.approx(student, abs=0.005)


def test_the_order_of_cells_changes_nothing():
    scores = np.random.default_rng(0).random(20)
    assert estimate(scores) == estimate(scores[::-1])


def test_differences_are_paired():
    rng = np.random.default_rng(0)
    control = rng.uniform(0, 0.8, 20)
    gain = estimate_difference(control + rng.normal(0.1, 0.01, 20), control)
    assert 0.09 < gain.low < gain.high < 0.11


def test_no_difference_in_any_cell_is_not_certainty():
    assert estimate_difference([1] * 20, [1] * 20)[1:] == pytest.approx(
        (0, -0.161, 0.161), abs=1e-3
    )


def test_one_cell_has_no_interval():
    assert np.isnan(estimate([0.5])[2:]).all()


def normal(rng, mean):
    return rng.normal(mean, 0.1, 20)


def bimodal(rng, share):
    """Worlds that are mostly solved, and worlds that are mostly lost."""
    return np.where(rng.random(20) < share, 0.85, 0.15) + rng.normal(0, 0.04, 20)


def pass_or_fail(rng, share):
    return rng.random(20) < share


@pytest.mark.parametrize(
    ("draw", "setting", "truth"),
    [
        (normal, 0.5, 0.5),
        *((bimodal, share, 0.15 + 0.7 * share) for share in (0.5, 0.8, 0.95)),
        *((pass_or_fail, share, share) for share in (0.5, 0.8, 0.95)),
    ],
)
def test_coverage_at_the_default_size(draw, setting, truth):
    rng = np.random.default_rng(0)
    found = [estimate(draw(rng, setting)) for _ in range(1000)]
    coverage = np.mean([interval.low <= truth <= interval.high for interval in found])
    print(f"{draw.__name__} {setting}: {coverage:.1%}")
    assert coverage >= 0.92


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_the_sign_flip_test_agrees_with_the_exact_one():
    differences = np.random.default_rng(0).normal(0.5, 1, 12)
    exact = stats.permutation_test([differences], np.mean, permutation_type="samples").pvalue
    assert sign_flip_p(differences) == pytest.approx(exact, abs=0.01)
    assert sign_flip_p([0] * 20) == 1
