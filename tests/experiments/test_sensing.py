"""Tests of navigation under senses: what changes, and what must not."""

import re
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from cells import configured, episodes, phases
from tolman.core.identity import is_unchanged
from tolman.errors import InputError
from tolman.execution.shipping import pack
from tolman.execution.worker import execute
from tolman.planning.request import make_plan
from tolman_agents.random import RandomAgent
from tolman_experiments.c1_habit import Habit
from tolman_experiments.phases import Practice, Probe
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.rollout import as_bytes
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle

SEEDS = Seeds("dev", 0, 0)
TESTS = ["t1_latent", "t2_detour", "t3_shortcut", "t4_transfer"]
KEY = "envs.aliased_grid.settings"


def small(experiment, env="landmark_grid"):
    return configured(experiment, env, None, "profile=smoke")


def plan(*words, experiment="c1_habit", env="aliased_grid"):
    usual = [f"experiment={experiment}", f"envs=[{env}]", "agents=[]", "profile=smoke"]
    return make_plan([*usual, "split=dev", *words])


@pytest.mark.parametrize("experiment", [*TESTS, "c1_habit", "c2_memory", "scaling"])
def test_the_oracle_takes_the_same_paths_and_scores_the_same(experiment):
    test, family = small(experiment)
    noise = 0 if experiment == "c2_memory" else 0.3
    sensed = replace(family, noise=noise, slip=0.4, view="egocentric")
    plain, hard = (
        run_cell(test, f, AgentFactory(Oracle), SEEDS, test.conditions, curves=False)
        for f in (family, sensed)
    )
    assert hard.scores == plain.scores  # With those of the references.
    assert hard.scores[0].measures["score"] == 1
    paths = [[p for p, _ in groupby(probe.path)] for probe in hard.arms["main"].probes]
    assert paths == [probe.path for probe in plain.arms["main"].probes]
    assert hard.arms["main"].phases[0].used > 1.5 * plain.arms["main"].phases[0].used


@pytest.mark.parametrize("experiment", TESTS)
def test_the_walks_are_the_same_at_every_level(experiment):
    test, family = small(experiment)
    plain, slippery, noisy, again = (
        episodes(test.arms(replace(family, **senses), SEEDS)["main"])
        for senses in ({}, {"slip": 0.3}, {"noise": 0.3}, {"noise": 0.3})
    )
    misread = []
    for walk, slipped, seen, twin in zip(plain, slippery, noisy, again, strict=True):
        symbols = walk.observations["symbol"]
        moved = np.diff(slipped.observations["symbol"]) != 0
        assert slipped.actions[moved].tolist() == walk.actions.tolist() == seen.actions.tolist()
        assert slipped.rewards[moved].tolist() == walk.rewards.tolist()
        assert (slipped.terminated, slipped.new_world) == (walk.terminated, walk.new_world)
        assert as_bytes(vars(seen)) == as_bytes(vars(twin))
        misread += (seen.observations["symbol"] != symbols).tolist()
    assert np.mean(misread) == pytest.approx(0.3, abs=0.04)


def test_every_phase_is_in_the_view_and_control_arms_share_their_draws():
    test, family = small("t1_latent")
    arms = test.arms(replace(family, noise=0.3, slip=0.3, view="pixels"), SEEDS)
    main, fresh = arms["main"], arms["fresh"]
    tasks = [*(p.task for p in phases(main, Probe)), *phases(main, Practice)[0].tasks]
    seen = [*(task.reset()[0] for task in tasks), *(e.observations[-1] for e in episodes(main))]
    assert all(picture in gymnasium.spaces.Box(0, 255, (16, 16, 3), np.uint8) for picture in seen)
    assert as_bytes(vars(episodes(main)[-1])) == as_bytes(vars(episodes(fresh)[-1]))
    assert [p.lead_in for p in phases(main, Probe)] == [p.lead_in for p in phases(fresh, Probe)]


@pytest.mark.parametrize(
    ("view", "lacking"),
    [("allocentric", ""), ("egocentric", "compass"), ("pixels", "discrete_observations and exits")],
)
def test_an_agent_is_left_out_where_its_needs_are_not_met(view, lacking):
    pairing = plan(f"envs.aliased_grid.variants.view=[{view},allocentric]").pairings[0]
    assert pairing.lacks(["compass", "discrete_observations", "exits"]) == lacking


class Unaware(Habit):
    arms = Habit.arms.__wrapped__


class Mirror(gymnasium.ActionWrapper):
    def action(self, action):
        return (action + 2) % 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([f"{KEY}.noise=1.5"], f"{KEY}.noise"),
        ([f"{KEY}.slip=1"], f"{KEY}.slip"),
        ([f"{KEY}.view=sonar"], f"{KEY}.view"),
        ([f"{KEY}.wrapper.target=a.B"], "wrapper takes a _target_"),
        ([f"{KEY}.wrapper._target_=pathlib.Path"], "must be a subclass"),
        ([f"{KEY}.wrapper._target_={__name__}.Mirror"], "action_for"),
        ([f"{KEY}.wrapper={{_target_:{__name__}.Mirror,settings:{{rate:1}}}}"], "'rate'"),
        ([f"{KEY}.noise=0.1", f"test._target_={__name__}.Unaware"], "through_senses"),
        ([f"{KEY}.noise=0.1", "experiment=c2_memory"], "show the cue again"),
        ([f"{KEY}.explored=0.25", "experiment=scaling"], "cuts the exploration itself"),
        (["envs=[relational]", "envs.relational.settings.slip=0.1"], "no setting 'slip'"),
    ],
)
def test_what_cannot_be_done_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        plan(*words)


class Buffered(gymnasium.ObservationWrapper):
    """Fills and returns one array."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = gymnasium.spaces.Box(0, 10_000, (1,), np.int64)
        self.buffer = np.zeros(1, np.int64)

    def observation(self, observation):
        self.buffer[0] = observation["symbol"]
        return self.buffer


def test_a_wrapper_may_reuse_its_array():
    test, plain = small("c1_habit")
    family, steps = replace(plain, wrapper={"_target_": f"{__name__}.Buffered"}), []
    usual, wrapped = (episodes(test.arms(f, SEEDS)["main"])[0] for f in (plain, family))
    assert wrapped.observations.ravel().tolist() == usual.observations["symbol"].tolist()

    class Keeper(RandomAgent):
        def observe(self, step):
            steps.append((step, step.observation.item(), step.next_observation.item()))

    run_cell(test, family, AgentFactory(Keeper), SEEDS)
    assert any(before != after for _, before, after in steps)
    assert all((s.observation.item(), s.next_observation.item()) == (b, a) for s, b, a in steps)


def test_a_drawn_map_takes_senses():
    path = Path(__file__).parents[1] / "release/map.txt"
    words = [f"envs.drawn.settings.{word}" for word in (f"path={path}", "view=egocentric")]
    assert plan(*words, env="drawn").pairings[0].lacks(["compass"])


def test_the_wrapper_in_the_docs_is_run_identified_and_shipped(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/senses.md").read_text()
    module = tmp_path / "my_senses.py"
    module.write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)

    def cell(*words):
        study = plan("test.settings.practice=0", *words)
        return study.test_jobs(study.pairings[0], "oracle", 0, {})[0].cell

    foggy = cell(word := f"{KEY}.wrapper._target_=my_senses.Fog")
    outcomes = [execute(each) for each in (foggy, foggy, cell())]
    assert [outcome.measure() for outcome in outcomes] == [1, 1, 1]
    first, again, clear = (outcome.record.arms["main"].phases for outcome in outcomes)
    assert first == again
    assert first[0].handed != clear[0].handed
    assert first[-1].handed != clear[-1].handed

    pack([family := foggy.family], tmp_path / "shipped")
    assert (tmp_path / "shipped/my_senses.py").exists()
    module.write_text(module.read_text().replace("0.2", "0.25"))
    assert not is_unchanged(family.source, family.target, (), family.wrappers)
    assert cell(word).key != foggy.key
