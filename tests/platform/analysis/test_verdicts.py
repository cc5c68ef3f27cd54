"""From records and rows of results to verdicts, hints and stars."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tolman.analysis.comparisons import by_measure, compare
from tolman.analysis.contrasts import cells_to_settle, contrast, judge
from tolman.analysis.tables import results_table, tabulate
from tolman.planning.criteria import Criterion
from tolman.report.figures import differences
from tolman.report.numerals import interval_of, signed_interval
from tolman_experiments.phases import ProbeResult
from tolman_experiments.runner.records import ArmRecord, CellRecord, PhaseRecord, Score

PART = {"experiment": "test", "env": "grid", "variant": ""}
MAIN, GAIN = Criterion("main", None, 0.5), Criterion("main", "fresh", 0.2)


def rows(**conditions):
    return pd.DataFrame(
        {
            **PART,
            "agent": "mine",
            "seed": seed,
            "world": 0,
            "condition": name,
            "score": float(score),
        }
        for name, scores in conditions.items()
        for seed, score in enumerate(scores)
    )


@pytest.mark.parametrize(
    ("starts", "worlds", "count"),
    [(range(30), 50, 30), (range(30), 12, 12), ([*range(30)] * 100, 50, 30), (range(30), 2, 1)],
)
def test_only_distinct_probes_in_distinct_worlds_count(starts, worlds, count):
    conditions = ["main"] * len(starts) + ["other"]
    arm = ArmRecord(
        [PhaseRecord("probe", 1, 1, str(start)) for start in [*starts, "other"]],
        [ProbeResult(condition, None, {}, {"score": 1}, 1, []) for condition in conditions],
        fingerprints=list(map(str, range(worlds))),
    )
    record = CellRecord({"main": arm}, [Score("main", "main", None, {"score": 1})])
    cell = SimpleNamespace(seeds=SimpleNamespace(seed=0, world=0))
    job = SimpleNamespace(**PART, agent="mine", id="cell", cell=cell)
    assert results_table([(job, record)]).independent_probes.tolist() == [count]


def test_the_coarsest_cell_sets_the_interval():
    seeds = rows(main=np.linspace(0.54, 0.63, 5))
    assert judge(seeds.assign(independent_probes=50), [MAIN]) == "pass"
    for coarse in (1, math.nan):
        assert judge(seeds.assign(independent_probes=[50] * 4 + [coarse]), [MAIN]) == "inconclusive"


def test_efficiency_and_recovery_separate_agents_with_one_score():
    slow = rows(main=[1.0] * 20).assign(agent="slow", efficiency=0.4)
    results = pd.concat([slow, slow.assign(agent="fast", efficiency=0.9)], ignore_index=True)
    # Both have one bad episode and one good, but `slow` spends 30 of its 40 steps in the bad one.
    first = results.assign(phase="recovery", episode=1, step=[30] * 20 + [10] * 20, score=0.0)
    curves = pd.concat([first, first.assign(episode=2, step=40, score=1.0)], ignore_index=True)
    tables = {"results": results, "summary": results.assign(verdict="pass"), "curves": curves}
    table = compare(tables, {"audited": True, "agents": {"slow": {}, "fast": {}}})
    assert table[["agent", "other_agent"]].to_numpy().tolist() == [["fast", "slow"]]
    found = {
        name: (own["mean"].item(), own.p_holm.item() < 0.05) for name, own in by_measure(table)
    }
    assert found == {"score": (0, False), "efficiency": (0.5, True), "recovery": (0.5, True)}


def test_two_phases_of_recovery_are_weighted_by_their_steps():
    mine = rows(main=[1.0] * 5)
    points = [(1, 50, 1.0), (2, 100, 1.0), (1, 10, 0.0), (2, 20, 0.0)]
    curves = [mine.assign(episode=n, step=step, score=score) for n, step, score in points]
    curves.append(mine.assign(agent="idle", episode=1, step=120, score=0.0))
    results = pd.concat([mine.assign(agent="idle"), mine], ignore_index=True)
    tables = {"results": results, "summary": results.assign(verdict="pass")}
    tables["curves"] = pd.concat(curves, ignore_index=True).assign(phase="recovery")
    table = compare(tables, {"audited": True, "agents": {"idle": {}, "mine": {}}})
    assert table.recovery_mean.item() == pytest.approx(100 / 120)


def test_a_comparison_has_the_interval_of_the_criterion():
    results = rows(main=np.linspace(0.5, 0.7, 5), fresh=[0.2] * 5).assign(independent_probes=50)
    summary = pd.DataFrame([{**PART, "agent": "mine", "verdict": "pass"}])
    tables = {"results": results, "summary": summary, "curves": tabulate([])["curves"]}
    (found,) = compare(tables, {"audited": True, "agents": {"mine": {}}}).itertuples()
    assert (found.n, found.mean, found.low, found.high) == contrast(results, GAIN)
    assert found.low > 0
    assert found.p <= found.p_holm < 0.05


def test_a_pass_waits_for_every_criterion_and_a_fail_for_any():
    def needed(passes, *criteria):
        return cells_to_settle(rows(main=np.arange(20) < passes, fresh=[0.35] * 20), criteria)

    assert needed(13, MAIN, GAIN) == needed(13, GAIN) > needed(13, MAIN) > 20
    assert needed(8, MAIN, GAIN) == needed(8, GAIN) < needed(8, MAIN)
    assert math.isnan(cells_to_settle(rows(main=[1]), [MAIN]))


@pytest.mark.parametrize(
    ("low", "high", "p_holm", "text"),
    [(-0.39, 0.02, 0.01, "-0.20"), (-0.39, -0.02, 0.06, "-0.20"), (-0.39, -0.02, 0.01, "-0.20*")],
)
def test_a_star_needs_both_holm_and_the_interval(low, high, p_holm, text):
    found = {"mean": -0.2, "low": low, "high": high, "p_holm": p_holm}
    figure = differences(pd.DataFrame([{"agent": "a", "other_agent": "b", **found}]), ["a", "b"])
    assert [label.get_text() for label in figure.axes[0].texts] == [text]


def test_rounding_does_not_put_zero_into_an_interval():
    assert signed_interval(20, 0.0031, 0.3) == "[0.003, 0.30]"
    assert signed_interval(20, -0.3, -0.0031) == "[-0.30, -0.003]"
    assert signed_interval(20, 0, 0.3) == "[0.00, 0.30]"
    row = {"n": 20, "low": 5.2e-5, "high": 1}
    assert interval_of(row | {"condition": "main"}) == "[0.00, 1.00]"
    assert interval_of(row | {"condition": "main-fresh"}) == "[0.00005, 1.00]"
