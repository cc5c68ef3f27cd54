import os
import random
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest

from cells import arms, configured, phases, run_arm
from tolman import Agent
from tolman_agents.base import ContractError
from tolman_agents.q_learning import QLearning
from tolman_agents.random import RandomAgent
from tolman_experiments.phases import Arm, Practice, Probe, Replay, reward
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.rollout import as_bytes
from tolman_experiments.seeds import Seeds

SEEDS = Seeds("dev", 0, 0)


def run(agent, experiment="t2_detour", conditions=("main",), fork="copy", **changes):
    test, family = configured(experiment, "landmark_grid")
    return run_cell(replace(test, **changes), family, AgentFactory(agent, fork), SEEDS, conditions)


@dataclass
class Log:
    """Shared by an agent and its forks."""

    calls: list

    def __deepcopy__(self, memo):
        return self


class Spy(RandomAgent):
    def __init__(self, *handed, log):
        super().__init__(*handed)
        self.log, self.seen, self.mode = log, 0, None

    def begin(self, observation, context):
        self.mode = context.mode
        self.log.calls.append(("begin", context, self.seen))

    def observe(self, step):
        self.seen += 1
        self.log.calls.append((self.mode, step))

    def close(self):
        self.log.calls.append(("close",))


def spy_on(*arguments, **changes):
    log = Log([])
    record = run(partial(Spy, log=log), *arguments, **changes)
    return log.calls, record


def test_a_budget_of_137_steps_is_137_steps_and_ends_in_truncation():
    calls, record = spy_on(recovery=137)
    practice = [call[1] for call in calls if call[0] == "practice"]
    assert len(practice) == record.arms["main"].phases[-1].used == 137
    assert (practice[-1].truncated, practice[-1].terminated) == (True, False)


def test_no_probe_teaches_the_agent_or_another_probe():
    calls, record = spy_on()
    seen = {call[2] for call in calls if call[0] == "begin" and call[1].mode == "probe"}
    first_practice = next(c for c in calls if c[0] == "begin" and c[1].mode == "practice")
    assert seen == {first_practice[2]} == {record.arms["main"].phases[0].used}
    assert calls.count(("close",)) == len(record.arms["main"].probes) + 1


def test_control_arms_are_told_what_the_main_arm_is():
    def contexts(condition):
        calls, _ = spy_on("t1_latent", [condition], recovery=1)
        return [call[1] for call in calls if call[0] == "begin"]

    fresh, explorations = contexts("fresh"), []
    for told in (contexts("main"), contexts("other_world")):  # Each world has its own patches.
        walks, rest = told[: -len(fresh)], told[-len(fresh) :]
        assert rest == fresh
        assert [walk.new_world for walk in walks] == [True] + [False] * (len(walks) - 1)
        explorations.append(({walk.mode for walk in walks}, sum(w.steps_left for w in walks)))
    assert explorations[0] == explorations[1]


def test_the_step_limit_is_the_same_whatever_the_answer():
    for experiment in ("t1_latent", "t2_detour"):
        probes = phases(arms(experiment, "aliased_grid", 0)["main"], Probe)
        assert len({probe.limit for probe in probes}) == 1


def test_recorded_steps_look_like_live_ones():
    calls, _ = spy_on()
    recorded, live = (next(c[1] for c in calls if c[0] == mode) for mode in ("recorded", "probe"))

    def form(step):
        exits = step.observation["exits"]
        return type(step.observation["symbol"]), exits.dtype, type(step.action), type(step.reward)

    assert form(recorded) == form(live)


def test_a_result_does_not_depend_on_the_other_conditions_run():
    alone, together = run(QLearning), run(QLearning, conditions=("main", "classic"))
    assert alone.arms["main"].probes == together.arms["main"].probes
    assert alone.arms["main"].curve == together.arms["main"].curve


class UsesGlobalGenerators(Agent):
    def act(self, observation):
        return (random.randrange(4) + np.random.randint(4) + self.action_space.sample()) % 4  # noqa: NPY002


def test_global_generators_are_seeded_anew_for_each_probe():
    first, again = (run(UsesGlobalGenerators).arms["main"].probes for _ in range(2))
    assert first == again
    assert first[0].path != first[1].path


@pytest.mark.parametrize("action", [4, -1, "left", None, 1.5, [1]])
def test_an_illegal_action_is_named(action):
    class Wrong(Agent):
        def act(self, observation):
            return action

    with pytest.raises(ContractError, match=r"act\(\) returned .* not in Discrete\(4\)"):
        run(Wrong)


def test_a_torch_scalar_is_an_action():
    class Torchy(Agent):
        def act(self, observation):
            import torch

            return torch.rand(4).argmax()

    assert run(Torchy).arms["main"].probes == run(Torchy).arms["main"].probes


def test_an_agent_that_loads_torch_as_it_is_built_is_trained_only_once(monkeypatch):
    import torch

    steps = []

    class Late(RandomAgent):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            sys.modules["torch"] = torch

        def observe(self, step):
            steps.append(step.action)

    monkeypatch.delitem(sys.modules, "torch")
    run(Late)
    first = steps.copy()
    run(Late)
    assert first
    assert steps == 2 * first


@pytest.mark.slow
def test_an_agent_that_loads_torch_as_it_acts_is_seeded_in_a_new_process_too():
    program = f"import runpy; runpy.run_path({__file__!r})['test_a_torch_scalar_is_an_action']()"
    found = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", program], env=found).returncode == 0


@pytest.mark.parametrize(
    "action",
    ["nan", "inf", "np.float32(nan)", "np.array([nan])", "[1, nan]", "torch.tensor(nan)"],
)
def test_an_action_that_is_not_a_number_has_diverged(action):
    import torch

    class Diverged(Agent):
        def act(self, observation):
            return eval(action, {"np": np, "torch": torch, "nan": np.nan, "inf": np.inf})

    with pytest.raises(FloatingPointError):
        run(Diverged)


@pytest.mark.parametrize(
    ("tasks", "steps", "limit"), [(1, 20, 0), (1, 20, -1), (1, -1, 5), (1, 2.5, 5), (0, 20, 5)]
)
def test_a_practice_that_could_never_end_is_refused(tasks, steps, limit):
    with pytest.raises(ValueError, match="the practice 'p'"):
        Practice("p", [None] * tasks, steps, limit, reward)


@pytest.mark.parametrize(
    ("scorer", "label"),
    [("steps", "a"), ("cpu_seconds", "a"), ("score", "seed"), ("twice", "twice"), ("places", "a")],
)
def test_a_name_that_another_column_would_replace_is_refused(scorer, label):
    task = phases(arms("t2_detour", "landmark_grid", 0)["main"], Probe)[0].task
    with pytest.raises(ValueError, match="already a column"):
        run_arm(Arm([Probe(task, [], 1, {scorer: reward}, {label: 1})]), AgentFactory(RandomAgent))


def test_recordings_cannot_be_changed():
    class Scribbler(RandomAgent):
        def learn(self, episodes):
            episodes[0].rewards[0] = 1

    class Swapper(RandomAgent):
        def learn(self, episodes):
            episodes[0].observations["symbol"] = episodes[0].observations["symbol"] * 0

    with pytest.raises(ValueError, match="read-only"):
        run(Scribbler)
    with pytest.raises(ContractError, match="changed its recordings"):
        run(Swapper)


class HoldsALock(QLearning):
    def __init__(self, *handed):
        super().__init__(*handed)
        self.lock = threading.Lock()


def test_an_agent_that_cannot_be_copied_is_replayed():
    with pytest.raises(ContractError, match="fork: replay"):
        run(HoldsALock)
    replayed, copied = run(HoldsALock, "c1_habit", fork="replay"), run(QLearning, "c1_habit")
    assert replayed.arms["main"].probes == copied.arms["main"].probes


def test_a_fork_that_is_no_copy_is_refused():
    class Itself(RandomAgent):
        def fork(self, seed):
            return self

    with pytest.raises(ContractError, match="new agent"):
        run(Itself)


def test_each_seed_and_world_has_its_own_exploration():
    test, family = configured("t2_detour", "aliased_grid")
    cells = [Seeds("dev", 0, 0), Seeds("dev", 0, 1), Seeds("dev", 1, 0), Seeds("test", 0, 0)]
    walks = {
        phases(test.arms(family, seeds)["main"], Replay)[0].recordings[0].episode.actions.tobytes()
        for seeds in cells
    }
    assert len(walks) == len(cells)


@pytest.mark.parametrize("fork", ["copy", "replay"])
def test_a_generator_that_a_helper_holds_differs_between_probes(fork):
    drawn = []

    class Delegating(RandomAgent):
        def __init__(self, *handed):
            super().__init__(*handed)
            self.helper = {"rng": self.rng}

        def begin(self, observation, context):
            if context.mode == "probe":
                drawn.append(self.helper["rng"].random())

    probes = run(Delegating, fork=fork, recovery=0).arms["main"].probes
    assert len(set(drawn)) >= len(probes) > 1


def test_a_tuple_of_unlike_parts_can_be_hashed():
    assert as_bytes((1, np.array([0.0]))) != as_bytes((1, np.array([1.0])))
