import math
import tracemalloc
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cells import configured
from tolman import log
from tolman.core.constructors import class_of
from tolman.planning.request import make_plan
from tolman_agents.base import ContractError
from tolman_agents.q_learning import QLearning
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.logbook import BINS, MAX_NAMES, Logbook
from tolman_experiments.seeds import Seeds


class Counting(QLearning):
    seen = 0

    def observe(self, step):
        super().observe(step)
        self.seen += 1
        log(seen=self.seen)

    def learn(self, episodes):
        super().learn(episodes)
        for update in range(5000):
            log(update=update)


def main_arm(agent, fork="copy", **options):
    test, family = configured("t2_detour", "landmark_grid", None, "profile=smoke")
    record = run_cell(test, family, AgentFactory(agent, fork), Seeds("dev", 0, 0), **options)
    return replace(record.arms["main"], cpu_seconds=0)


def logbook():
    book = Logbook()
    book.clock = SimpleNamespace(steps=0)
    return book


@pytest.mark.parametrize("fork", ["copy", "replay"])
def test_the_log_follows_the_agents_steps_and_changes_nothing(fork):
    arm, silent = main_arm(Counting, fork), main_arm(QLearning, fork)
    assert replace(arm, training={}) == silent
    assert arm.isolation.changed == []

    recorded = sum(phase.used for phase in arm.phases if phase.kind == "replay")
    steps, means, counts = np.array(arm.training["seen"]).T
    assert (steps[-1], counts.sum()) == (arm.steps, arm.steps)  # Nothing came from a probe.
    assert means.tolist() == (steps - (counts - 1) / 2).tolist()

    steps, means, counts = np.array(arm.training["update"]).T
    assert len(steps) > 5
    assert steps[-2] < recorded <= steps[-1]
    assert counts.sum() % 5000 == 0
    assert np.average(means, weights=counts) == pytest.approx(2499.5)


def test_nothing_is_kept_in_tuning_or_outside_a_study():
    assert main_arm(Counting, curves=False).training == {}
    assert log(loss="not even a number") is None


@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(1, 3000), st.booleans()), max_size=5))
def test_bins_are_few_and_keep_the_mean(phases):
    book, values = logbook(), []

    def phase(calls):
        for value in np.random.default_rng(calls).normal(size=calls):
            values.append(value)
            book.write({"loss": value})

    phase(1)
    for steps, calls, offline in phases:
        if offline:
            with book.spreading():
                book.clock.steps += steps
                phase(calls)
        else:
            book.clock.steps += steps
            phase(calls)
    steps, means, counts = np.array(book.bins()["loss"]).T
    assert len(set(steps)) == len(steps) <= BINS
    assert counts.sum() == len(values)
    assert means @ counts == pytest.approx(sum(values))


def test_brief_practice_after_long_recordings_keeps_its_detail():
    book = logbook()
    for step in range(100_001, 100_301):
        book.clock.steps = step
        book.write({"loss": 1.0})
    assert len(book.bins()["loss"]) > BINS // 2


def test_memory_is_bounded_whatever_the_names(caplog):
    book, sizes = logbook(), []
    tracemalloc.start()
    with book.spreading():
        for call in range(20_001):
            book.write({"loss": 1.0, f"episode {call}": 1.0})
            if call in (5_000, 20_000):
                sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.05 * sizes[0]
    assert len(book.bins()) == MAX_NAMES
    assert book.bins()["loss"] == [(0, 1, 20_001)]
    assert caplog.text.count("drops 'episode 31'") == len(caplog.records) == 1


def test_numbers_of_every_kind_are_taken():
    book, learned = logbook(), torch.ones(1, requires_grad=True)
    ones = [1, True, 1.0, np.float32(1), np.int8(1), np.True_, np.ones(1), learned, learned.sum()]
    for one in ones:
        book.write({"one": one, "nan": math.nan, "inf": math.inf})
    found = book.bins()
    assert (found["one"], found["inf"]) == ([(0, 1, len(ones))], [(0, math.inf, len(ones))])
    assert math.isnan(found["nan"][0][1])


@pytest.mark.parametrize(
    ("scalars", "message"),
    [
        ({"loss": "0.3"}, r"log\(loss=...\) takes one number.* not '0.3'"),
        ({"loss": None}, "not None"),
        ({"loss": [1.0]}, r"not \[1.0\]"),
        ({"loss": 1j}, "not 1j"),
        ({"loss": np.ones(3)}, r"not an array of shape \(3,\)"),
        ({"loss": torch.ones(2, 2)}, r"not an array of shape \(2, 2\)"),
        ({"two\nlines": 1}, "printable characters"),
        ({"": 1}, "names of 1 to 100"),
    ],
)
def test_anything_else_is_refused(scalars, message):
    with pytest.raises(ContractError, match=message):
        logbook().write(scalars)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {"updates_per_step": 0.01, "update_every": 64}) for name in ("dqn", "recurrent")),
        ("transformer", {"updates_per_step": 0.01, "update_every": 64}),
        ("ppo", {"epochs": 1}),
        ("tem_t", {"updates_per_step": 0.01}),
    ],
)
@pytest.mark.slow
def test_the_networks_log_a_loss_for_each_update(name, settings):
    plan = make_plan(["experiment=t2_detour", f"agents=[{name}]"])
    arm = main_arm(partial(class_of(plan.agents[name].component), **settings))
    _, means, counts = np.array(arm.training["loss"]).T
    assert counts.sum() == arm.updates
    assert np.isfinite(means).all()
