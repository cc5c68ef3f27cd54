"""Every algorithm gives the same candidates for the same seed, however its cells are run."""

import json
import math
import pickle
import random
import sys
from collections import deque

import pandas as pd
import pytest
from ray.tune.search import Searcher

import tolman
from launches import launch
from tolman.core.cell import Outcome
from tolman.execution.on_ray.trials import BATCH, Trials, cells_of
from tolman.execution.shipping import Shipment
from tolman.planning.request import make_plan
from tolman.search.candidates import Search
from tolman.search.selection import merit
from tolman.study.stages import planned_jobs
from tolman.study.tuning import tunings
from tolman_experiments.runner.records import CellRecord, Score

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

ALGORITHMS = ["sobol", "random", "optuna"]
MODULE = """
    import glob, os, time
    from gymnasium.spaces import Discrete
    from tolman import Agent
    from tolman_envs.env import Task
    from tolman_experiments.phases import Arm, Probe, Test, reward

    class Dial(Task):
        observation_space, action_space, fingerprint = Discrete(1), Discrete(101), "dial"

        def best_action(self):
            return 70

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, 1 - abs(action - 70) / 70, True, False, {}

    class Peak(Test):
        def arms(self, family, seeds):
            return {"main": Arm([Probe(Dial(), [], 1, {"score": reward})])}

    class Mine(Agent):
        def __init__(self, *spaces, x=0.1, rate=0.01, depth=1, layers=({1: 2},)):
            super().__init__(*spaces)
            self.x = x

        def act(self, observation):
            if os.path.exists("interrupt") and len(glob.glob("runs/cells/*/*")) > 12:
                raise KeyboardInterrupt
            time.sleep(self.x * float(os.environ.get("DELAY", 0)))
            return round(100 * self.x)
"""
MINE = """
    mine:
      _target_: dial.Mine
      search:
        x: {uniform: [0, 1]}
        rate: {log_uniform: [1e-4, 1]}
        depth: {int_uniform: [1, 3]}
        layers: {choice: [[{width: 8}], [{width: 8}, {width: 4}]]}
      settings: {layers: [{width: 8}]}
    other: {_target_: dial.Mine, search: {x: {uniform: [0.2, 0.9]}}}
"""


@pytest.fixture
def words(write):
    write("dial.py", MODULE)
    write("conf/agents/mine.yaml", MINE)
    test = ["experiment=c1_habit", "profile=smoke", "test._target_=dial.Peak", "~test.settings"]
    return [*test, "agents=[mine]", "search.candidates=10", "search.cells=2"]


@pytest.fixture
def specs(words, home):
    return make_plan(words, home / "conf").agents


def searched(spec, count, algorithm, seed=0, best=0.7):
    search = Search(spec, count, algorithm, seed)
    assert isinstance(search.searcher, Searcher)
    while search.ask():
        search.tell([-abs(c.get("x", 0.1) - best) for c in search.candidates])
    return search.candidates


def scored(score, mastery=math.nan):
    measures = {"score": score, "mastery": mastery}
    return Outcome(CellRecord({}, [Score("main", "main", None, measures)]))


def tried(study):
    table = study.search.sort_values(["agent", "candidate", "seed"], ignore_index=True)
    return table.drop(columns="cpu_seconds")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_defaults_come_first_and_the_seed_decides_the_rest(specs, algorithm):
    default, *drawn = found = searched(specs["mine"], 14, algorithm)
    assert default == {}
    assert len({json.dumps(candidate) for candidate in drawn}) == 13
    assert all(0 <= c["x"] <= 1 and 1e-4 <= c["rate"] <= 1 for c in drawn)
    assert {c["depth"] for c in drawn} == {1, 2, 3}
    assert {len(c["layers"]) for c in drawn} == {1, 2}
    assert searched(specs["mine"], 7, algorithm) == found[:7]
    assert all(c not in drawn for c in searched(specs["mine"], 7, algorithm, seed=1))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_only_optuna_moves_towards_better_scores(specs, algorithm):
    low, high = (searched(specs["other"], 24, algorithm, best=best) for best in (0.3, 0.8))
    assert low[:4] == high[:4]
    gap = sum(b["x"] - a["x"] for a, b in zip(low[12:], high[12:], strict=True)) / 12
    assert gap > 0.2 if algorithm == "optuna" else gap == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_candidates_repeat_only_once_a_small_space_is_exhausted(words, home, algorithm):
    small = "agents.third={_target_:dial.Mine,search:{depth:{int_uniform:[1,3]}}}"
    found = searched(make_plan([*words, small], home / "conf").agents["third"], 6, algorithm)
    assert sorted(c.get("depth", 1) for c in found[:3]) == [1, 2, 3]
    assert found[3:] == found[:3]


def test_the_order_of_outcomes_changes_no_candidate(words, home):
    plan = make_plan([*words, "search.algorithm=optuna"], home / "conf")

    def candidates(seed):
        (tuning,) = (t for t in tunings(plan) if t.agent == "mine")
        running, rng = list(tuning.jobs), random.Random(seed)
        while running:
            job = running.pop(rng.randrange(len(running)))
            x = job.cell.agent.settings.get("x", 0.1)
            running += tuning.after(job, Outcome(diverged=True) if x > 0.8 else scored(x))
        return tuning.search.candidates

    assert len(first := candidates(0)) == 10
    assert all(candidates(seed) == first for seed in range(1, 5))


def test_a_searcher_is_told_that_mastery_comes_before_luck():
    habit, chance, broken = [scored(0, 0.6)], [scored(0.5, 0.2)], [scored(1, 1), Outcome()]
    ranks = [merit(outcomes, "mastery", 0.5) for outcomes in ([scored(1, 0.6)], habit, chance)]
    assert ranks == [1.6, 0.6, 0.2]
    assert [merit(o, "score", 0.5) for o in (habit, chance, broken)] == [0, 0.5, -math.inf]


def test_each_candidate_is_one_trial_with_its_hyperparameters_as_the_config(words, home):
    jobs = [job for job in planned_jobs(make_plan(words, home / "conf")) if job.stage == "search"]
    trials = Trials(deque(jobs), cpus=64, shipment=Shipment())
    for number in range(2 * 10):
        config, own = trials.suggest(str(number)), trials.waiting[str(number)]
        assert len({(job.agent, job.candidate) for job in own.values()}) == 1 < len(own)
        assert cells_of(config) == {key: job.cell for key, job in own.items()}
        packed = pickle.loads(config.pop(BATCH).cells)
        assert all(job.cell.agent.settings == config for job in own.values())
        assert all(cell.agent.settings == {} for cell in packed.values())
    assert trials.suggest("further") is None


@pytest.mark.parametrize("algorithm", [pytest.param("random", marks=pytest.mark.slow), "optuna"])
def test_an_interrupted_search_goes_on_as_it_would_have(words, inline, write, algorithm):
    words = [*words, *inline, f"search.algorithm={algorithm}"]
    whole = tolman.run([*words, "output_dir=whole"], config_dir="conf")
    check = whole.audit["checks"]["equal_search"]
    assert check["passed"]
    assert algorithm in check["evidence"]["sampler"].lower()
    assert whole.search.groupby("agent").settings.nunique().to_dict() == {"mine": 10, "other": 10}
    best = whole.search.score[whole.search.agent == "mine"].max()
    assert whole.results.score[whole.results.agent == "mine"].tolist() == [best, best]

    interrupt = write("interrupt", "")
    with pytest.raises(KeyboardInterrupt):
        tolman.run(words, config_dir="conf")
    interrupt.unlink()
    resumed = tolman.run(words, config_dir="conf")
    pd.testing.assert_frame_equal(tried(resumed), tried(whole))
    planned = [job.id for job in planned_jobs(make_plan(words, interrupt.parent / "conf"))]
    assert planned == [*resumed.search.cell, *resumed.results.cell]


@pytest.mark.slow
def test_optuna_tries_the_same_on_ray_as_inline(words, inline, home, user):
    words = [*words, "search.algorithm=optuna"]
    here = tolman.run([*words, *inline], config_dir="conf")
    own = [*words, inline[1], "cluster.cpus=2", "output_dir=ray", "-cd", "conf"]
    driver = launch(own, user | {"DELAY": "0.1"})  # Trials then end out of order.
    assert (driver.communicate()[1], driver.returncode) == ("", 0)
    there = tolman.load(next(home.glob("ray/c1_habit/*")))
    pd.testing.assert_frame_equal(tried(there), tried(here))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run experiment=c1_habit search.algorithm=optunna", "Did you mean 'optuna'?"),
        ("run experiment=c1_habit search.seed=-1", "search.seed: should be greater than"),
        ("run experiment=c1_habit search.algorithm=optuna", "pip install 'optuna<6,>=5'"),
        ("validate search.algorithm=random", "successive halving"),
    ],
)
def test_refusals(command, monkeypatch, words, message):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "optuna", None)
        refused = command(*words.split())
    assert (refused.status, message in refused.err) == (2, True)
