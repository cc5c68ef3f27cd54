"""The names of failures, from the runner's record to the files, the page and the terminal."""

import json
import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest

import tolman
from tolman.analysis.failures import COLUMNS, GROUP, failures_table
from tolman.analysis.tables import tabulate
from tolman.cli.printing import plain_console
from tolman.cli.results import print_study
from tolman.core.cell import Outcome
from tolman.planning.request import make_plan
from tolman.report import failures
from tolman.report.numerals import percent
from tolman.report.panels import Part
from tolman.report.scoreboard import boards, parts
from tolman.report.style import styles
from tolman_experiments.phases import ProbeResult
from tolman_experiments.runner.records import ArmRecord, CellRecord

pytestmark = pytest.mark.xdist_group("detour")

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def jobs():
    plan = make_plan(["experiment=c2_memory", "agents=[]"])
    return plan.test_jobs(plan.pairings[0], "random", 0, {})


def finished(jobs, *cells):
    """Each cell is a list of (measures, failure), or of (measures, failure, labels)."""

    def probe(measures, failure, labels=()):
        return ProbeResult("main", None, dict(labels), measures, 4, [], failure=failure, bumps=1)

    arms = [ArmRecord(probes=[probe(*one) for one in cell]) for cell in cells]
    return [(j, Outcome(CellRecord({"main": a}, []))) for j, a in zip(jobs, arms, strict=False)]


def test_the_table_counts_the_probes_and_its_shares_add_up(detour):
    table, probes = detour.failed_probes, detour.probes
    assert list(pd.read_csv(detour.path / "failures.csv")) == COLUMNS
    assert table.groupby(GROUP).share.sum().tolist() == pytest.approx(
        [1] * len(table.groupby(GROUP))
    )
    probes = probes.assign(measure=probes.mastery.isna().map({True: "score", False: "mastery"}))
    counted = probes.groupby([*GROUP, "failure"]).agg(
        count=("probe", "size"), steps=("steps", "sum"), bumps=("bumps", "sum")
    )
    assert table.set_index([*GROUP, "failure"])[list(counted)].sort_index().equals(counted)
    stays = [sum(a == b for a, b in pairwise(json.loads(path))) for path in probes.path]
    assert probes.bumps.tolist() == stays
    measure = probes[["mastery", "block_a", "block_b"]].max(axis=1)
    assert ((probes.failure == "") == (measure == 1)).all()


def test_not_learned_comes_with_a_lead(detour, capsys):
    name = max(detour.summary.agent, key=len)
    own = detour.probes.query("agent == @name and condition == 'main' and mastery.notna()")
    stuck, wall = (
        (own.failure == "got stuck against a wall").sum(),
        own.bumps.sum() / own.steps.sum(),
    )
    assert stuck == len(own)
    assert wall > 0.9
    lead = (
        f"{name} got stuck against a wall in {stuck} of {len(own)} mastery probes; "
        f"{wall:.0%} of its steps there hit a wall."
    )
    print_study(detour, plain_console())
    assert lead in capsys.readouterr().out.splitlines()
    page = " ".join(re.sub("<[^>]*>", " ", detour.report.read_text()).split())
    assert lead in page
    assert "for score : The share of trials in which the first route entered was right" in page
    mastery = page.partition("Mastery probes agent probes full marks")[2]
    assert mastery.startswith(" ran out of steps got stuck against a wall steps against a wall")
    assert f"{name} 5 · · 100% {wall:.0%} oracle 5 100% · · 0%" in mastery


def test_a_probe_with_both_measures_may_fail_in_one(jobs):
    cell = [({"score": 0, "mastery": 1}, "erred"), ({"score": 1, "mastery": 0.5}, "missed")]
    table = failures_table(finished(jobs, [*cell, ({"other": 0}, None)]))
    assert table[["measure", "failure", "count", "share"]].to_numpy().tolist() == [
        ["score", "", 1, 0.5],
        ["score", "erred", 1, 0.5],
        ["mastery", "", 1, 0.5],
        ["mastery", "missed", 1, 0.5],
    ]


def test_no_shares_come_from_some_of_the_cells_or_from_sealed_ones(jobs):
    named, stored_earlier = [({"score": 0}, "erred")], [({"score": 0}, None)]
    assert len(failures_table(finished(jobs, named, named))) == 1
    assert failures_table(finished(jobs, named, stored_earlier)).empty
    assert failures_table(finished(jobs, named), sealed=True).empty


def test_a_tests_own_label_keeps_its_column(jobs):
    cells = finished(jobs, [({"score": 0}, "erred", {"failure": 3})])
    assert tabulate(cells)["probes"].failure.tolist() == [3]
    assert failures_table(cells).failure.tolist() == ["erred"]


def test_the_page_says_why_names_are_lacking(detour):
    def note(study):
        part = Part(study, *next(parts(study)), list(boards(study)), styles(study))
        return next(failures.panels(part)).values["lacking"]

    first = tolman.load(next(FIXTURES.glob("format_1/t2_detour/*")))
    assert first.failed_probes.empty
    assert list(first.failed_probes) == COLUMNS
    assert "stored before failures had names" in note(first)
    assert note(detour) == ""
    some = replace(detour, failed_probes=detour.failed_probes.query("agent != 'random'"))
    assert note(some).startswith("The test gives no names to the failures of random.")


def test_a_rare_failure_is_not_rounded_away():
    assert [*map(percent, (0, 0.004, 0.5, 0.996, 1))] == ["0%", "<1%", "50%", ">99%", "100%"]
