"""A study with `exploration=own`: its identity, its verdicts and what it reports."""

import re
import shlex
from dataclasses import asdict
from pathlib import Path

import pytest

import tolman
from tolman.analysis import validity
from tolman.analysis.joining import join
from tolman.analysis.shortcuts import Finding
from tolman.planning.request import make_plan
from tolman.planning.validation_request import plan_validation

OWN = "exploration=own"


def first_job(*words):
    plan = make_plan([*words, "agents=[]"])
    return plan.test_jobs(plan.pairings[0], "random", 0, {})[0]


def test_it_is_in_a_cells_key_only_when_asked_for(home):
    usual, named, own = (
        first_job("experiment=c2_memory", *words).cell
        for words in ([], ["exploration=recorded"], [OWN])
    )
    assert usual.key == named.key != own.key
    assert "explorer" not in asdict(usual.test)


def test_the_battery_hands_it_on_but_home_tests_stay_recorded(home):
    plan = make_plan(["experiment=battery", "agents=[q_learning]", OWN])
    assert [p.protocol.partition("+")[2] for p in plan.pairings] == ["own"] * 5
    assert plan.homes["q_learning"].protocol == "c1_habit-v1"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["experiment=halma", "profile=smoke", OWN], "Use exploration=recorded"),
        (["experiment=c2_memory", "exploration=mine"], "Valid: own, recorded"),
    ],
)
def test_what_it_cannot_do_is_refused(home, words, message):
    with pytest.raises(tolman.InputError, match=message):
        make_plan([*words, "agents=[]"])


def test_a_registration_keeps_it(command):
    assert command("prereg", "freeze", "p.json", "experiment=c2_memory", OWN).status == 0
    plan = make_plan(["prereg=p.json"])
    assert plan.pairings[0].protocol == "c2_memory-v1+own"
    assert "exploration" in plan.registration.frozen["sources"]


def test_only_its_own_validation_counts_and_a_failed_one_stops_all_verdicts(home):
    words = ["experiment=c2_memory", "envs=[aliased_grid]"]
    plan = make_plan([*words, OWN, "agents=[]"])
    where = (plan, plan.pairings[0], "", "main")

    def after(words, faults):
        findings = [
            Finding(t, "main", "", [], None, faults) for t in plan_validation(words).targets
        ]
        validity.keep(findings, Path("runs/validation.json"), plan.output_dir)
        return [v for v in ("pass", "fail", "not_learned") if validity.may_give(v, *where)]

    assert after(words, {}) == ["fail", "not_learned"]
    advised = shlex.split(re.search(r"tolman validate (.*)", validity.standing(*where)["note"])[1])
    assert after(advised, {}) == ["pass", "fail", "not_learned"]
    assert after(advised, {"solver": "it failed"}) == ["not_learned"]
    assert "no pass or fail" in validity.standing(*where)["note"]


def test_transitive_inference_gives_no_verdict_where_own_choices_make_a_shortcut(home):
    plan = make_plan(["experiment=t5_transitive", OWN, "agents=[]"])
    main, linking = ((plan, plan.pairings[0], "chain", c) for c in ("main", "list_linking"))
    assert not any(validity.may_give(verdict, *main) for verdict in ("pass", "fail"))
    assert "win_rate" in validity.standing(*main)["note"]
    assert validity.may_give("pass", *linking)


@pytest.mark.slow
def test_a_learner_that_needs_practice_gets_a_verdict(command, home, inline):
    words = ["experiment=c2_memory", "agents=[]", "worlds=1", "test.settings.trials=20", *inline]
    words += ["+agents.mine._target_=tolman_agents.q_learning.QLearning"]
    words += ["+agents.mine.needs_practice=true"]
    recorded = tolman.run(words)
    result = command("run", *words, OWN)
    assert result.status == 0, result.err
    own = tolman.load(next(p for p in home.glob("runs/c2_memory/*") if p != recorded.path))
    verdicts = [study.summary.verdict.dropna().tolist() for study in (recorded, own)]
    assert "not_applicable" in verdicts[0]
    assert {"fail", "inconclusive"} & set(verdicts[1])
    assert own.audit["passed"]
    assert "recordings" not in own.audit["checks"]["same_exploration"]["finding"]
    assert set(own.results.steps) == set(recorded.results.steps) == {140}
    assert set(own.results.protocol) == {"c2_memory-v1+own"}
    assert own.results.places_seen.between(0.2, 1).all()
    assert "places seen" in result.out
    assert "places seen" in own.report.read_text()
    with pytest.raises(tolman.InputError, match="differ in the protocol"):
        join([recorded, own])
