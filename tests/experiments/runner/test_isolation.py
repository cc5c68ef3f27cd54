"""Probes that teach each other are noticed, and agents that only look as if they might are not."""

import importlib
from dataclasses import replace

import pytest

import tolman
from cells import configured
from tolman_experiments.runner import cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds

AGENTS = """
    import copy, random, threading
    from collections import Counter
    import numpy as np
    from tolman import Agent
    from tolman_agents.q_learning import QLearning

    class InTheClass(Agent):
        table, log = {}, []

        def memory(self):
            return self.table

        def observe(self, step):
            items = list(step.observation.values())
            self.memory()[frozenset(items)] = items[step.action if step.reward else 1 - step.action]
            self.log.append(step.action)

        def guess(self):
            return self.rng.integers(2)

        def act(self, observation):
            items = list(observation.values())
            known = self.memory().get(frozenset(items))
            return self.guess() if known is None else items.index(known)

    class InAnotherModule(InTheClass):
        def memory(self):
            import store
            return store.TABLE

    class AndUnseeded(InTheClass):
        def guess(self):
            return random.SystemRandom().randrange(2)

    class BesideALock(InTheClass):
        shared = {"lock": threading.Lock(), "pairs": {}}

        def memory(self):
            return self.shared["pairs"]

    class SharedNetwork(Agent):
        def __init__(self, *handed):
            import torch
            super().__init__(*handed)
            self.net = torch.nn.Embedding(1600, 1)
            torch.nn.init.zeros_(self.net.weight)

        def observe(self, step):
            left, right = step.observation.values()
            self.net.weight.data[40 * left + right] = 1 if step.action == step.reward else -1

        def act(self, observation):
            return int(self.net.weight[40 * observation["left"] + observation["right"]] > 0)

        def fork(self, seed):
            return copy.copy(self)

    class Shallow(QLearning):
        def fork(self, seed):
            clone = copy.copy(self)
            clone.rng = np.random.default_rng(seed)
            return clone

    class Visits(Agent):
        counts = Counter()

        def act(self, observation):
            exits = np.flatnonzero(observation["exits"])
            action = min(exits, key=lambda a: self.counts[observation["symbol"], a])
            self.counts[observation["symbol"], action] += 1
            return action

    CALLS, LOG, MEMO, LAZY = 0, [], {}, None

    class Bookkeeper(Agent):
        def draw(self):
            return self.rng.random()

        def act(self, observation):
            global CALLS
            CALLS += 1
            LOG.append(CALLS)
            count = MEMO.setdefault(str(observation), int(self.action_space.n))
            return int(self.draw() * count)

    class FromPython(Bookkeeper):
        def draw(self):
            return random.random()

    class FromNumPy(Bookkeeper):
        def draw(self):
            return np.random.random()

    class FromTorch(Bookkeeper):
        def draw(self):
            import torch
            return torch.rand(()).item()

    class FromTheSystem(Bookkeeper):
        def draw(self):
            return random.SystemRandom().random()

    class SharesItsGenerator(Bookkeeper):
        def fork(self, seed):
            return copy.copy(self)

    class Spawns(Bookkeeper):
        def fork(self, seed):
            clone = copy.copy(self)
            (clone.rng,) = self.rng.spawn(1)
            return clone

    class CountsItsForks(Bookkeeper):
        forks = 0

        def fork(self, seed):
            self.forks += 1
            return super().fork(self.forks)

    class MakesItsGeneratorLate(Bookkeeper):
        def draw(self):
            global LAZY
            LAZY = LAZY or np.random.default_rng(0)
            return LAZY.random()
"""
T5 = "t5_transitive", "relational", None, "protocol=t5_transitive-v1", "test.settings.repeats=1"
T1, T2 = ((name, "aliased_grid") for name in ("t1_latent", "t2_detour"))


@pytest.fixture
def mine(write, home, monkeypatch):
    write("mine.py", AGENTS)
    write("store.py", "TABLE = {}")
    monkeypatch.syspath_prepend(home)
    return importlib.import_module("mine")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def main_arm(agent, where=T5, seed=0, fork="copy", world=0, curves=True):
    factory, seeds = AgentFactory(agent, fork), Seeds("dev", seed, world)
    return cell.run_cell(*configured(*where), factory, seeds, curves=curves).arms["main"]


@pytest.mark.parametrize(
    ("agent", "where", "fork", "cause"),
    [
        ("InTheClass", T5, "copy", "mine.InTheClass.table"),
        slow("InTheClass", T5, "replay", "mine.InTheClass.table"),
        ("InAnotherModule", T5, "copy", "store.TABLE"),
        ("BesideALock", T5, "copy", "mine.BesideALock.shared"),
        slow("SharedNetwork", T5, "copy", "self.net"),
        slow("Shallow", T1, "copy", "self.table"),
        ("Shallow", T2, "copy", "self.table"),
    ],
)
def test_a_leak_is_named_also_after_earlier_cells(mine, agent, where, fork, cause):
    for seed in (5, 6):
        main_arm(getattr(mine, agent), where, seed, fork, curves=False)
    assert main_arm(getattr(mine, agent), where, fork=fork).isolation.leaks == [cause]


@pytest.mark.slow
def test_a_leak_that_one_cell_can_hide_is_named_in_the_five_that_a_study_watches(mine):
    found = [main_arm(mine.Visits, T2, seed).isolation.leaks for seed in range(5)]
    assert found.count(["mine.Visits.counts"]) >= 2


@pytest.mark.slow
def test_an_unseeded_agents_leak_is_named_in_the_five_cells_that_a_study_watches(mine):
    """In any one cell, its guesses may agree with the leak by luck."""
    found = (main_arm(mine.AndUnseeded, seed=seed).isolation.leaks for seed in range(5))
    assert ["mine.InTheClass.table"] in found


@pytest.mark.parametrize(
    ("agent", "fork"),
    [
        *((f"From{source}", "copy") for source in ("Python", "NumPy", "TheSystem")),
        slow("FromTorch", "copy"),
        *((name, "copy") for name in ("Bookkeeper", "SharesItsGenerator", "Spawns")),
        *((name, "copy") for name in ("CountsItsForks", "MakesItsGeneratorLate")),
        *(slow(name, "replay") for name in ("Bookkeeper", "FromTheSystem")),
    ],
)
def test_a_counter_a_log_and_a_cache_are_no_leak_whatever_the_generator(mine, agent, fork):
    for seed in range(2):
        found = main_arm(getattr(mine, agent), seed=seed, fork=fork).isolation
        assert {"mine.CALLS", "mine.LOG", "mine.MEMO"} <= set(found.changed)
        assert (found.leaks, found.error) == ([], None)


@pytest.mark.parametrize("agent", ["InTheClass", "SharesItsGenerator", "Spawns", "FromNumPy"])
def test_watching_changes_no_record_and_no_variable(mine, monkeypatch, agent):
    watched = main_arm(getattr(mine, agent))
    left = mine.CALLS, mine.LOG, mine.InTheClass.table, mine.InTheClass.log
    importlib.reload(mine)
    monkeypatch.setattr(cell, "_longest_series", lambda phases: {})
    unwatched = main_arm(getattr(mine, agent))
    assert watched.isolation.changed
    assert replace(watched, isolation=None, cpu_seconds=0) == replace(unwatched, cpu_seconds=0)
    assert left == (mine.CALLS, mine.LOG, mine.InTheClass.table, mine.InTheClass.log)


def test_tuning_cells_and_most_worlds_are_not_watched(mine):
    assert main_arm(mine.InTheClass, curves=False).isolation is None
    assert main_arm(mine.InTheClass, world=1).isolation is None


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures", "no_mlflow")
def test_a_study_withholds_the_verdict_and_names_the_cause(mine, inline):
    agents = {"leaky": "InTheClass", "honest": "FromTheSystem"}
    entered = [f"+agents.{name}._target_=mine.{cls}" for name, cls in agents.items()]
    words = ["experiment=t5_transitive", *T5[3:], "split=dev", "agents=[]", "worlds=1"]
    study = tolman.run([*words, *entered, *inline])
    check = study.audit["checks"]["fork_isolation"]
    assert check["withholds"] == ["leaky"]
    assert "leaky through mine.InTheClass.table. Keep what is learned" in check["finding"]
    verdicts = (
        study.summary.query("measure == 'score' and condition == 'main'")
        .set_index("agent")
        .verdict.to_dict()
    )
    assert verdicts["leaky"] == "withheld" != verdicts["honest"]
