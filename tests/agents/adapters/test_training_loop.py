"""The adapter's mechanics, with loops that only write down what they see."""

import copy
import gc
import logging
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from greenlet import getcurrent
from gymnasium.spaces import Discrete
from gymnasium.utils.env_checker import check_env

import tolman
from cells import arms, phases, run_arm
from tolman import Agent, Context, Step, TrainingLoop
from tolman.core.imports import imported_by
from tolman_agents.base import ContractError
from tolman_experiments.phases import Arm, Practice, Probe, Replay
from tolman_experiments.phases import Test as Protocol
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds

HABIT = arms("c1_habit", "landmark_grid", 0)["main"]
(RECORDINGS,), (PRACTICE,) = phases(HABIT, Replay), phases(HABIT, Practice)
PROBE = phases(HABIT, Probe)[0]


def practice(steps):
    return replace(PRACTICE, steps=steps)


def run(train, *script, method="copy", **methods):
    """Run a loop through these phases. Returns the arm's record, and the first agent built."""
    built = []

    class Subject(TrainingLoop):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.seen, self.real = [], []
            built.append(self)

        def observe(self, step):
            self.real.append((step.observation["symbol"], step.action, step.reward))
            super().observe(step)

        def predict(self, observation, state):
            return 0, None

    subject = type("Mine", (Subject,), {"train": train, **methods})
    return run_arm(Arm(script), AgentFactory(subject, method)).arms["main"], built[0]


def walk(agent, steps, *, resets_first=False):
    """With `resets_first`, it resets before it keeps a transition, as a vectorised env does."""
    observation, _ = agent.env.reset()
    for _ in range(steps):
        action = int(agent.rng.integers(4))
        after, reward, terminated, truncated, _ = agent.env.step(action)
        transition = (observation["symbol"], action, reward)
        if not resets_first:
            agent.seen.append(transition)
        observation = agent.env.reset()[0] if terminated or truncated else after
        if resets_first:
            agent.seen.append(transition)


def practised(record):
    return [phase.used for phase in record.phases if phase.kind == "practice"]


@pytest.mark.parametrize("resets_first", [False, True])
@pytest.mark.parametrize("asked", [137, 138, 10**6])
def test_a_loop_gets_every_step_of_its_budget_and_no_more(asked, resets_first):
    def train(self, steps):
        walk(self, asked, resets_first=resets_first)

    record, agent = run(train, practice(137), PROBE)
    assert practised(record) == [137]
    assert agent.seen == agent.real
    assert len(agent.seen) == 137


@pytest.mark.parametrize("resets_first", [False, True])
def test_one_loop_spans_all_phases_and_is_told_their_total(resets_first):
    told, at_probes = [], []

    def train(self, steps):
        told.append(steps)
        walk(self, steps, resets_first=resets_first)

    def fork(self, seed):
        at_probes.append(len(self.seen))
        return TrainingLoop.fork(self, seed)

    script = [practice(1), practice(30), PROBE, RECORDINGS, practice(0), practice(70), PROBE]
    record, agent = run(train, *script, fork=fork)
    assert (told, practised(record)) == ([101], [1, 30, 0, 70])
    assert agent.seen == agent.real
    assert at_probes[:2] == [30 if resets_first else 31, 101]


def test_tuning_tells_the_same_budget_though_it_ends_at_the_last_probe():
    told = []

    class Listener(Agent):
        def begin(self, observation, context):
            told.append((context.mode, context.practice_left - context.steps_left))

        def act(self, observation):
            return 0

    class Script(Protocol):
        def arms(self, family, seeds):
            return {"main": Arm([practice(2), PROBE, practice(5)])}

    run_cell(Script(), None, AgentFactory(Listener), Seeds("dev", 0, 0), curves=False)
    assert dict(told) == {"practice": 5, "probe": -PROBE.limit}


@pytest.mark.parametrize(("asked", "warnings"), [(0, 1), (40, 1), (95, 0)])
def test_predict_takes_the_steps_that_a_loop_leaves(asked, warnings, caplog):
    with caplog.at_level(logging.WARNING):
        record, agent = run(lambda self, _: walk(self, asked), practice(50), practice(50), PROBE)
    assert practised(record) == [50, 50]
    assert agent.seen == agent.real[:asked]
    assert {action for _, action, _ in agent.real[asked:]} == {0}
    assert caplog.text.count(f"Mine.train() returned after {asked} of its 100 steps") == warnings


def test_a_reset_in_mid_episode_moves_nothing():
    def train(self, steps):
        while True:
            observation, _ = self.env.reset(seed=1, options={"start": 0})
            action = int(self.rng.integers(4))
            self.seen.append((observation["symbol"], action, self.env.step(action)[1]))

    record, restless = run(train, practice(200), PROBE)
    steady_record, steady = run(walk, practice(200), PROBE)
    assert restless.seen == steady.seen
    assert record.curve == steady_record.curve != []


@pytest.mark.parametrize("caught", [Exception, BaseException])
def test_a_loop_that_swallows_exceptions_gains_nothing(caught):
    def train(self, steps):
        while True:
            with suppress(caught):
                walk(self, 10**6)

    record, agent = run(train, practice(60), PROBE)
    gc.collect()
    assert practised(record) == [len(agent.seen)] == [60]


@pytest.mark.parametrize("fails", [False, True])
def test_no_loop_outlives_its_agent(fails):
    loops, threads = [], threading.active_count()

    def train(self, steps):
        loops.append(getcurrent())
        try:
            walk(self, 10**6)
        finally:
            loops.append("cleaned up")

    def predict(self, observation, state):
        return "illegal" if fails else 0, None

    with pytest.raises(ContractError, match="illegal") if fails else nullcontext():
        run(train, practice(20), PROBE, practice(20), predict=predict)
    assert (loops[0].dead, loops[1:]) == (True, ["cleaned up"])
    assert threading.active_count() == threads


@pytest.mark.parametrize("kind", [KeyError, FloatingPointError, KeyboardInterrupt, SystemExit])
def test_an_exception_arrives_with_its_whole_traceback(kind):
    def update():
        raise kind("in the loop")

    def train(self, steps):
        walk(self, 5)
        update()

    with pytest.raises(kind, match="in the loop") as raised:
        run(train, practice(20), PROBE)
    frames = [frame.name for frame in traceback.extract_tb(raised.tb)]
    assert frames[-2:] == ["train", "update"]
    assert "rollout" in frames


def in_a_thread(self, steps):
    with ThreadPoolExecutor() as pool:
        pool.submit(self.env.reset).result()


def past_the_end(self, steps):
    self.env.reset()
    while True:
        self.env.step(0)


@pytest.mark.parametrize(
    ("train", "error", "message"),
    [
        (lambda self, _: self.env.step(0), gymnasium.error.ResetNeeded, r"env.reset\(\) first"),
        (past_the_end, gymnasium.error.ResetNeeded, "terminated or truncated"),
        (lambda self, _: (self.env.reset(), self.env.step(9)), ContractError, "not in Discrete"),
        (lambda self, _: copy.deepcopy(self.env).reset(), ContractError, "cannot be copied"),
        (in_a_thread, ContractError, "in its thread"),
    ],
)
def test_misuse_of_the_environment_is_named(train, error, message):
    with pytest.raises(error, match=message):
        run(train, practice(200), PROBE)


def test_a_probe_cannot_step_the_environment():
    with pytest.raises(ContractError, match=r"only within train\(\)"):
        run(walk, practice(5), PROBE, practice(5), predict=lambda self, *_: self.env.step(0))


@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checker_and_shows_no_info():
    def train(self, steps):
        check_env(self.env)
        self.seen = [self.env.reset()[1], self.env.step(0)[4]]
        walk(self, steps)

    assert run(train, practice(50), PROBE)[1].seen[:2] == [{}, {}]


def test_logs_and_cpu_time_are_the_agents():
    def train(self, steps):
        self.env.reset()
        for step in range(steps):
            self.env.step(0)
            tolman.log(loss=step)
        started = time.process_time()
        while time.process_time() < started + 0.05:
            pass

    record, _ = run(train, practice(3), PROBE)
    assert record.training == {"loss": [(1, 0, 1), (2, 1, 1), (3, 2, 1)]}
    assert record.cpu_seconds >= 0.05


@pytest.mark.parametrize("method", ["copy", "replay"])
def test_a_probes_state_starts_empty_and_follows_the_lead_in(method):
    histories = []

    def predict(self, observation, state):
        histories.append(history := (*(state or ()), observation["symbol"]))
        return 0, history

    probe = replace(PROBE, limit=1)
    run(walk, practice(9), probe, probe, practice(9), predict=predict, method=method)
    symbols = [probe.task.reset()[0]["symbol"]]
    symbols += [probe.task.step(action)[0]["symbol"] for action in probe.lead_in]
    assert len(symbols) > 1
    assert histories[: 2 * len(symbols)] == 2 * [
        tuple(symbols[: n + 1]) for n in range(len(symbols))
    ]


def test_a_fork_copies_what_is_small_and_cannot_write_to_what_is_large():
    _, agent = run(walk, practice(9), PROBE)
    agent.table, agent.buffer, agent.file = np.zeros(10), np.zeros(10**6), sys.stdout
    agent.schedule = lambda progress: 1 - progress
    clone = agent.fork(1)
    clone.table += 1
    clone.seen.clear()
    assert (agent.table.any(), len(agent.seen)) == (False, 9)
    assert np.shares_memory(clone.buffer, agent.buffer)
    with pytest.raises(ValueError, match="read-only"):
        clone.buffer[0] = 1
    assert clone.rng.random() == agent.fork(1).rng.random() != agent.fork(2).rng.random()

    agent.lock = threading.Lock()
    with pytest.raises(TypeError, match="a local variable of train"):
        agent.fork(1)


def test_probes_that_teach_each_other_are_still_caught():
    def predict(self, observation, state):
        self.shared.append(0)
        return int(len(self.shared) > 30), None

    record, _ = run(walk, practice(9), PROBE, PROBE, predict=predict, shared=[])
    assert [name.rpartition(".")[2] for name in record.isolation.leaks] == ["shared"]


def test_only_a_class_that_ignores_recordings_needs_practice():
    def subclass(*bases, **attributes):
        return type("Mine", bases, attributes)

    learn, loop = (lambda self, episodes: None), partial(subclass, TrainingLoop)
    assert subclass(loop()).needs_practice
    assert subclass(loop(learn=learn, needs_practice=True)).needs_practice
    assert not subclass(loop(learn=learn)).needs_practice
    assert not subclass(subclass(learn=learn), TrainingLoop).needs_practice
    assert not subclass(loop(needs_practice=False)).needs_practice


@pytest.mark.parametrize(
    "source",
    ["from tolman import TrainingLoop", "import tolman\nclass Mine(tolman.TrainingLoop): ..."],
)
def test_the_adapters_code_is_part_of_its_agents_identity(source, write, home):
    write("looping.py", source)
    sys.path.insert(0, str(home))
    assert "tolman_agents.adapters.training_loop.env" in imported_by("looping")[0]


@pytest.mark.parametrize("resets_first", [False, True])
def test_a_guided_step_ends_the_loops_episode_and_goes_to_learn(resets_first):
    seen, guided = [], []

    class Mine(TrainingLoop):
        def train(self, steps):
            here, _ = self.env.reset()
            while True:
                after, _, _, truncated, _ = self.env.step(0)
                following = self.env.reset()[0] if truncated and resets_first else after
                seen.append((here, after, truncated))
                here = self.env.reset()[0] if truncated else following

        def predict(self, observation, state):
            return 0, None

        def learn(self, episodes):
            guided.extend(episode.observations.tolist() for episode in episodes)

    agent, place = Mine(Discrete(20), Discrete(2), 0), 0
    for episode in ("ggaagga", "gg", "aag"):  # Guided, or the agent's.
        agent.begin(place, Context("practice", False, 12 - place))
        for t, kind in enumerate(episode, start=1):
            action = agent.act(place) if kind == "a" else 1
            agent.observe(Step(place, action, 0, place := place + 1, False, t == len(episode)))
    assert seen == [(2, 3, False), (3, 4, True), (6, 7, True), (9, 10, False), (10, 11, True)]
    assert guided == [[0, 1, 2], [4, 5, 6], [7, 8, 9], [11, 12]]


@pytest.mark.parametrize("alone", [0, np.array(0), np.array([0, 1])])
def test_a_policy_that_returns_no_state_is_told_to(alone):
    with pytest.raises(ContractError, match=r"Mine.predict\(\) returned .* \(action, None\)"):
        run(walk, PROBE, predict=lambda agent, observation, state: alone)
