"""What a researcher does before the real study: check, list, plan, develop and debug."""

import gzip
import json
import pickle
import re
from importlib.metadata import version

import pytest

import tolman
from tolman.cli import main
from tolman.planning.request import make_plan
from tolman.study.history import history

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

STUDY = ["experiment=t2_detour", "agents=[]", "worlds=1", "+agents.mine._target_=my_module.Sound"]
MODULE = """
    import copy, os, pickle, random, threading
    from collections import Counter
    from tolman import Agent

    class Sound(Agent):
        def __init__(self, observation_space, action_space, seed):
            super().__init__(observation_space, action_space, seed)
            self.seen = Counter()

        def learn(self, episodes):
            with open("handed", "wb") as file:
                pickle.dump(episodes, file)

        def observe(self, step):
            self.seen[step.action] += 1

        def act(self, observation):
            if os.path.exists("fault"):
                raise KeyError("a fault")
            return self.rng.integers(4)

    class Shallow(Sound):
        def fork(self, seed):
            return copy.copy(self)

    class InTheClass(Sound):
        memory = []

        def observe(self, step):
            self.memory.append(step.action)

    TAKEN = Counter()

    class InTheModule(Sound):
        def act(self, observation):
            TAKEN["all"] += 1
            return TAKEN["all"] // 7 % 4

    class Unseeded(Sound):
        def act(self, observation):
            return random.SystemRandom().randrange(4)

    class Simulator(Sound):
        def __init__(self, *handed):
            super().__init__(*handed)
            self.lock = threading.Lock()
"""


@pytest.fixture(autouse=True)
def module(write):
    write("my_module.py", MODULE)


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        (["my_module.Sound"], 0, "ok"),
        (["q_learning", "experiment=t5_transitive"], 0, "t5_transitive"),
        (["my_module.Shallow"], 1, "changed its parent's seen"),
        (["my_module.InTheClass"], 1, "changed its parent's memory"),
        (["my_module.InTheModule"], 1, "probes teach each other"),
        (["my_module.Unseeded"], 1, "acted differently"),
        (["my_module.Simulator"], 1, "fork: replay"),
        (["my_module.Simulator", "agents.mine.fork=replay"], 0, "ok"),
    ],
    ids=str,
)
def test_check(command, home, words, status, named):
    result = command("check", *words)
    assert result.status == status
    assert named in result.out
    assert not (home / "runs").exists()


def test_a_check_makes_no_claim_about_learning(command, write):
    write("idle.py", "import tolman\nclass Idle(tolman.Agent):\n    def act(self, seen): return 0")
    result = command("check", "idle.Idle")
    assert (result.status, result.out.count("  ok  ")) == (0, 3)
    assert "learn" not in result.out


def test_list_shows_built_in_and_own_configs(command, write):
    write("conf/agents/mine.yaml", "# My own [idea].\nmine: {_target_: my_module.Sound}")
    shown = command("list", "--config-dir", "conf").out
    assert re.search(r"mine +My own \[idea\]\.", shown)
    assert all(re.search(rf"{name} +\w", shown) for name in ("t4_transfer", "relational", "cscg"))


@pytest.mark.slow
def test_development_touches_no_test_world_and_is_counted(inline):
    developed = tolman.run([*STUDY, *inline, "split=dev"])
    tested = tolman.run([*STUDY, *inline])
    dev, test = (s.audit["checks"]["split_apart"]["evidence"] for s in (developed, tested))
    assert dev["test"] == []
    assert len(dev["dev"]) == len(test["test"]) == 5
    assert not set(dev["dev"]) & set(test["test"])
    assert "development worlds" in developed.report.read_text()
    assert "Further tuning, in earlier studies on development worlds: mine 1 (5 cells)" in (
        tested.report.read_text()
    )


@pytest.mark.slow
def test_development_counts_only_the_tests_that_an_agent_took(inline):
    words = ["experiment=battery", "profile=smoke", "seeds=1", "agents=[]", STUDY[-1], *inline]
    words += [
        "+agents.mine.needs=[symbol]",
        *(f"includes.{t}.envs=[]" for t in ("t2_detour", "t4_transfer")),
    ]
    results = tolman.run([*words, "split=dev"]).results
    assert results[results.agent == "mine"].experiment.nunique() == 2 < results.experiment.nunique()
    assert history(make_plan(words))["further_tuning"] == {"mine": {"studies": 1, "cells": 2}}


@pytest.mark.slow
def test_a_dry_run_runs_nothing_and_counts_what_is_stored(command, home, inline):
    before = command("run", *STUDY, "dry_run=true")
    assert "15 cells, 0 stored" in before.out
    assert "leaves out mine" in before.out
    assert not (home / "runs").exists()
    tolman.run([*STUDY, *inline])
    after = command("run", *STUDY, "dry_run=true", "seeds=6").out
    assert "18 cells, 15 stored" in after
    assert "leaves out" not in after
    assert "audit will fail" not in after
    elsewhere = command("run", *STUDY, "dry_run=true", "envs=[landmark_grid]", "seeds=3").out
    assert "leaves out mine" in elsewhere
    assert "audit will fail" in elsewhere


def test_a_check_shows_the_observation_to_an_agent_that_misses_a_key(command, write):
    agent = "class Walker(Agent):\n    def act(self, observation): return observation['exits']"
    write("walker.py", f"from tolman import Agent\n{agent}")
    result = command("check", "walker.Walker", "experiment=t5_transitive")
    assert result.status == 1
    assert "'left': Discrete" in result.out
    assert "+agents.mine.needs=" in result.out


def test_the_version_is_printed(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"tolman {version('tolman')}\n"


@pytest.mark.slow
def test_one_cell_runs_alone_with_nothing_caught(command, write, home, inline):
    row = tolman.run([*STUDY, *inline]).results.query("agent == 'mine'").iloc[3]
    assert row.cell == "test/t2_detour/aliased_grid/mine/c0/3.0"
    shown = command("run", *STUDY, f"cell={row.cell}").out
    (line,) = (f"{line}," for line in shown.splitlines() if f"score {row.score:.4g}," in line)
    assert all(f"{name} {row[name]:.4g}," in line for name in ("mastery", "block_a", "block_b"))
    assert f"mean '{row.cell}'" in command("run", *STUDY, f"cell={row.cell}0").err
    write("fault", "")
    with pytest.raises(KeyError, match="a fault"):
        command("run", *STUDY, f"cell={row.cell}")


@pytest.mark.slow
def test_the_exported_exploration_is_what_the_agent_was_handed(home, inline):
    study = tolman.run([*STUDY, *inline])
    with gzip.open(study.path / "exploration.jsonl.gz", "rt") as file:
        lines = [line for line in map(json.loads, file) if line["seed"] == 4]
    handed = pickle.loads((home / "handed").read_bytes())
    assert [line["episode"] for line in lines] == list(range(len(handed)))
    assert len(handed) > 30
    for line, episode in zip(lines, handed, strict=True):
        assert line["observations"] == {k: v.tolist() for k, v in episode.observations.items()}
        assert (line["actions"], line["rewards"]) == (
            episode.actions.tolist(),
            episode.rewards.tolist(),
        )
        assert (line["terminated"], line["new_world"]) == (episode.terminated, episode.new_world)
