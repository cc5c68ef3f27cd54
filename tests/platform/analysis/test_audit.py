"""Each check is broken on purpose, in what the runner recorded."""

import copy
from dataclasses import replace
from unittest.mock import Mock

import pytest

from tolman.analysis import reproductions
from tolman.analysis.audit import audit
from tolman.analysis.comparisons import compare
from tolman.analysis.summary import summarise
from tolman.analysis.tables import tabulate
from tolman.config.schema import as_plain
from tolman.core.cell import Outcome
from tolman.execution.worker import execute
from tolman.planning.request import make_plan
from tolman.report.scoreboard import boards
from tolman.study.manifest import make_manifest
from tolman.study.scheduler import Scheduler
from tolman.study.stages import run_stages
from tolman_experiments.runner.handle import AgentHandle
from tolman_experiments.runner.records import Isolation


@pytest.fixture(scope="module")
def fair(tmp_path_factory):
    plan = make_plan(
        [
            *("experiment=t2_detour", "envs=[landmark_grid]", "agents=[q_learning]"),
            "+agents.twin._target_=tolman_agents.q_learning.QLearning",
            "+agents.twin.settings.rate=0.4",
            "+agents.twin.search.discount.uniform=[0.8,0.9]",
            *("worlds=2", "search.candidates=2", "search.cells=2", "cluster=inline"),
            f"output_dir={tmp_path_factory.mktemp('runs')}",
        ]
    )
    return plan, run_stages(plan, Mock(), Scheduler(plan, Mock()))


def judged(plan, finished):
    checks = audit(plan, finished)
    summary = summarise(plan, finished, tabulate(finished)["results"], checks)
    failed = [name for name, check in checks.checks.items() if not check.passed]
    return failed, summary.query("verdict.notna()").set_index("agent").verdict.to_dict()


def position(finished, stage, agent="q_learning"):
    return next(
        i for i, (job, _) in enumerate(finished) if (job.stage, job.agent) == (stage, agent)
    )


def arm(finished, stage):
    return finished[position(finished, stage)][1].record.arms["main"]


def other_recordings(finished):
    phases = arm(finished, "test").phases
    phases[0] = replace(phases[0], handed="something else")


def larger_budget(finished):
    phases = arm(finished, "test").phases
    phases[-1] = replace(phases[-1], allowed=9999, used=9999)


def one_step_too_many(finished):
    phases = arm(finished, "test").phases
    phases[-1] = replace(phases[-1], used=phases[-1].used + 1)


def smaller_search(finished):
    del finished[position(finished, "search")]


def search_that_always_diverged(finished):
    for i, (job, _) in enumerate(finished):
        if (job.stage, job.agent) == ("search", "q_learning"):
            finished[i] = job, Outcome(error="NaN", diverged=True)


def tuned_on_a_test_world(finished):
    arm(finished, "search").fingerprints += arm(finished, "test").fingerprints


def leaking_fork(finished):
    arm(finished, "test").isolation = Isolation(["self.table"], ["self.table"])


def lost_cell(finished):
    i = position(finished, "test")
    finished[i] = finished[i][0], Outcome(error="crashed")


def lost_at_home(finished):
    for job, outcome in finished:
        if job.stage == "home":
            outcome.record.scores[0].measures["score"] = 0.1


def test_a_fair_study_passes(fair):
    assert judged(*fair) == ([], {"q_learning": "fail", "twin": "fail"})


@pytest.mark.parametrize(
    ("fault", "check", "others"),
    [
        (other_recordings, "same_exploration", "withheld"),
        (larger_budget, "same_budget", "withheld"),
        (one_step_too_many, "same_budget", "fail"),
        (smaller_search, "equal_search", "withheld"),
        (search_that_always_diverged, "equal_search", "fail"),
        (tuned_on_a_test_world, "split_apart", "withheld"),
        (leaking_fork, "fork_isolation", "fail"),
        (lost_cell, "five_seeds", "fail"),
        (lost_at_home, "home_test", "fail"),
    ],
)
def test_a_broken_rule_withholds_verdicts(fair, fault, check, others):
    plan, finished = fair[0], copy.deepcopy(fair[1])
    fault(finished)
    assert judged(plan, finished) == ([check], {"q_learning": "withheld", "twin": others})


@pytest.mark.parametrize("method", ["learn", "observe"])
def test_steps_that_never_reached_the_agent_are_noticed(fair, monkeypatch, method):
    plan, finished = fair[0], copy.deepcopy(fair[1])
    whole = getattr(AgentHandle, method)
    lossy = {
        "learn": lambda handle, episodes: whole(handle, episodes[:-1]),
        "observe": lambda handle, step: step.truncated or whole(handle, step),
    }
    monkeypatch.setattr(AgentHandle, method, lossy[method])
    job, _ = finished[i := position(finished, "test")]
    finished[i] = job, execute(job.cell)
    assert judged(plan, finished) == (["same_budget"], {"q_learning": "withheld", "twin": "fail"})


def test_a_test_without_criteria_is_withheld_and_not_compared(fair):
    plan = replace(fair[0], pairings=(replace(fair[0].pairings[0], criteria=()),))
    leaking_fork(finished := copy.deepcopy(fair[1]))
    assert judged(plan, finished)[1] == {"q_learning": "withheld", "twin": "not_applicable"}
    tables = tabulate(finished)
    tables["summary"] = summarise(plan, finished, tables["results"], audit(plan, finished))
    assert set(compare(tables, as_plain(plan.config)).agent) == {"twin"}


def test_the_audit_names_an_agent_whose_search_lost_a_cell(fair):
    plan, finished = fair[0], list(fair[1])
    assert "failed" not in audit(plan, finished).checks["equal_search"].finding
    i = position(finished, "search")
    finished[i] = finished[i][0], Outcome(error="crashed")
    assert "some of q_learning failed" in audit(plan, finished).checks["equal_search"].finding


def with_twin(plan, **changes):
    twin = plan.agents["twin"]
    twin = replace(twin, config=twin.config.model_copy(update=changes))
    return replace(plan, agents=plan.agents | {"twin": twin})


def test_a_model_needs_a_passing_record_of_its_present_source(fair, write, home, monkeypatch):
    monkeypatch.setattr(reproductions, "RECORD", home / "record.json")
    monkeypatch.syspath_prepend(home)
    write("paper.py", "PUBLISHED = 1")
    plan = with_twin(fair[0], reproduction="paper")
    withheld = (["reproduced"], {"q_learning": "fail", "twin": "withheld"})

    assert judged(plan, fair[1]) == withheld
    reproductions.keep(plan.agents["twin"].config, [{"met": True}, {"met": False}])
    assert judged(plan, fair[1]) == withheld
    reproductions.keep(plan.agents["twin"].config, [{"met": True}])
    assert judged(plan, fair[1])[0] == []
    write("paper.py", "PUBLISHED = 22")
    assert judged(plan, fair[1]) == withheld


def test_an_on_policy_agent_gets_no_verdict_before_it_has_practised(fair):
    plan, finished = with_twin(fair[0], needs_practice=True), copy.deepcopy(fair[1])
    assert judged(plan, finished)[1]["twin"] == "not_applicable"
    for _, outcome in finished:
        outcome.record.arms["main"].phases.reverse()
    assert judged(plan, finished)[1]["twin"] == "fail"


@pytest.mark.parametrize(
    ("passes", "mastery", "verdict"),
    [(10, 1, "pass"), (7, 1, "inconclusive"), (1, 1, "fail"), (1, 0.2, "not_learned")],
)
def test_verdicts(fair, passes, mastery, verdict):
    plan, finished = fair[0], copy.deepcopy(fair[1])
    cells = [outcome for job, outcome in finished if (job.stage, job.agent) == ("test", "twin")]
    for i, outcome in enumerate(cells):
        outcome.record.scores[0].measures.update(score=float(i < passes), mastery=mastery)
    assert judged(plan, finished)[1]["twin"] == verdict


@pytest.mark.parametrize(
    ("passes", "sealed", "hint"),
    [
        (7, False, "A new study of about 200 cells (seeds × worlds) would settle twin."),
        (6, False, "twin is too near the criterion for 10,000 cells to settle."),
        (7, True, ""),
        (10, False, ""),
    ],
)
def test_an_inconclusive_says_what_would_settle_it(fair, monkeypatch, passes, sealed, hint):
    plan, finished = fair[0], copy.deepcopy(fair[1])
    cells = [outcome for job, outcome in finished if (job.stage, job.agent) == ("test", "twin")]
    for i, outcome in enumerate(cells):
        outcome.record.scores[0].measures.update(score=float(i < passes), mastery=1)
    manifest = make_manifest(plan, finished, {})
    monkeypatch.setattr(type(plan), "sealed", sealed)
    summary = summarise(plan, finished, tabulate(finished)["results"], audit(plan, finished))
    assert summary.cells_to_settle.count() == bool(hint)
    (board,) = boards(Mock(manifest=manifest, summary=summary, search=tabulate(finished)["search"]))
    assert [note for note in board.footnotes if "settle" in note] == ([hint] if hint else [])


def test_a_withheld_agent_is_compared_with_no_one(fair):
    def compared(finished):
        tables = tabulate(finished)
        summary = summarise(fair[0], finished, tables["results"], audit(fair[0], finished))
        table = compare(tables | {"summary": summary}, as_plain(fair[0].config))
        return set(zip(table.agent, table.other_agent, strict=True))

    finished = copy.deepcopy(fair[1])
    assert compared(finished) == {
        ("q_learning", "random"),
        ("twin", "random"),
        ("twin", "q_learning"),
    }
    lost_at_home(finished)
    assert compared(finished) == {("twin", "random")}
