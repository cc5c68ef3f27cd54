"""The measures of a representation, on agents whose answer is known."""

import sys
from dataclasses import replace
from functools import cache, partial
from typing import ClassVar

import numpy as np
import pytest
from gymnasium.spaces import flatten

from cells import configured
from tolman import Agent, TrainingLoop
from tolman_agents.adapters.process import Process
from tolman_agents.base import ContractError
from tolman_envs.env import Navigation
from tolman_experiments import phases
from tolman_experiments.runner import checks, decoding
from tolman_experiments.runner.activity import MOVES
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.representations import representation
from tolman_experiments.seeds import Seeds

TRUTH = {}


@pytest.fixture(autouse=True)
def _truth(monkeypatch):
    """Lets an agent cheat."""
    observation = Navigation.observation

    def telling(task):
        TRUTH.update(place=task.place, position=task.world.layout.positions[task.place])
        return observation(task)

    monkeypatch.setattr(Navigation, "observation", telling)


class Plain(Agent):
    def begin(self, observation, context):
        self.steps, self.mark = 0, self.rng.random()

    def learn(self, episodes):
        pass

    def observe(self, step):
        self.steps += 1
        self.seen = flatten(self.observation_space, step.next_observation)

    def act(self, observation):
        return self.rng.integers(4)


def giving(vector):
    return type("Giving", (Plain,), {"representation": vector})


@cache
def arm(*senses, env="aliased_grid"):
    """Two probes of T1, some practice, and the probes again."""
    words = [f"envs.aliased_grid.settings.{setting}" for setting in senses]
    test, family = configured("t1_latent", env, None, *words)
    replay, *probes, practice = test.arms(family, Seeds("dev", 0, 0))["main"].phases
    return phases.Arm([replay, *probes[-2:], replace(practice, steps=50), probes[-1]])


def run(cls, *senses, seed=0, env="aliased_grid", inspect=representation, **keywords):
    class Given(phases.Test):
        def arms(self, family, seeds):
            return {"main": arm(*senses, env=env)}

    cell = Given(), None, AgentFactory(cls), Seeds("dev", seed, 0)
    return run_cell(*cell, inspect=inspect, **keywords).arms["main"]


def measures(vector, *senses):
    found = run(giving(vector), *senses).representation
    assert not found.problem
    return found.measures


def test_true_coordinates_are_decoded_among_louder_noise_and_mapped():
    found = run(giving(lambda self: [*TRUTH["position"], *self.rng.normal(0, 9, 8)])).representation
    assert found.measures["decoding"] == 1 > found.measures["decoding_recent"] > 0.9
    assert found.maps["units"][:2] == [0, 1]
    positions = np.array(found.maps["positions"])[found.maps["places"]]
    assert found.maps["rates"][:2] == positions.T.tolist()
    assert found.maps["goal"] not in found.maps["places"]


def test_a_code_of_shortest_paths_matches_the_maze_better_than_coordinates_do():
    world = arm().phases[1].task.world
    paths = measures(lambda self: world.distances(TRUTH["place"]))["correlation"]
    assert paths > measures(lambda self: TRUTH["position"])["correlation"] > 0.6


@pytest.mark.parametrize(
    "vector",
    [
        lambda self: self.rng.normal(size=32),
        lambda self: [self.steps],
        lambda self: [self.mark + 1e-6 * self.steps],
    ],
    ids=["noise", "time", "a mark of the walk"],
)
def test_what_tells_nothing_of_place_is_near_chance(vector):
    found = measures(vector)
    assert found["decoding"] < found["chance"] + 0.03 < 0.1
    assert abs(found["correlation"]) < 0.2


@pytest.mark.parametrize("senses", [(), ("view=egocentric", "slip=0.2", "noise=0.1")])
def test_a_copy_of_the_last_observation_is_its_own_baseline(senses):
    found = measures(lambda self: self.seen, *senses)
    assert found["chance"] < found["decoding"] == found["decoding_last"] < found["decoding_recent"]
    assert (found["steps"] % MOVES > 0) == bool(senses)  # Slips take further steps.


class Fading(Plain):
    """A decaying trace of symbols, and nothing else."""

    def begin(self, observation, context):
        self.trace = np.zeros(self.observation_space["symbol"].n)

    def observe(self, step):
        self.trace *= self.decay
        self.trace[step.next_observation["symbol"]] += 1

    def representation(self):
        return self.trace


@pytest.mark.parametrize(("decay", "margin"), [(0.8, 1e-3), (0.7, 0.05)], ids=["tried", "between"])
def test_a_decaying_trace_of_landmarks_looks_like_a_map_and_so_does_its_baseline(decay, margin):
    record = run(type("Trace", (Fading,), {"decay": decay}), env="landmark_grid")
    found = record.representation.measures
    assert found["correlation"] > 0.6
    assert found["correlation_recent"] == pytest.approx(found["correlation"], abs=margin)
    assert found["decoding"] <= found["decoding_recent"]


def test_the_scale_of_a_vector_changes_no_measure():
    plain = measures(lambda self: TRUTH["position"])
    for scale in (1e200, 1e-200):
        found = measures(lambda self, scale=scale: scale * TRUTH["position"])
        assert found == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize("declared", [np.zeros(3), property(lambda self: 1 / 0)])
def test_a_property_or_an_attribute_is_reported_and_fails_no_check(declared):
    assert "a property or an attribute" in run(giving(declared)).representation.problem
    assert not checks.is_represented(AgentFactory(giving(declared)), checks.Sample.of(arm()))


@pytest.mark.parametrize(
    "vector",
    [lambda self: [0.1], lambda self: np.eye(99)[TRUTH["place"]] + 1e-5 * self.rng.random(99)],
)
def test_equal_distances_have_no_correlation(vector):
    assert measures(vector)["correlation"] is None


def test_on_a_line_position_matches_and_noise_does_not_though_the_ends_are_seldom_visited():
    rng, line = np.random.default_rng(0), np.arange(30)
    places = np.repeat(line, 60 - 4 * np.abs(line - 15) + 4)
    walks, distances = rng.integers(8, size=len(places)), np.abs(line - line[:, None]) * 1.0
    position = 0.1 * places[:, None]
    assert decoding.distance_correlation(position, places, walks, distances) == pytest.approx(1)
    noises = rng.normal(size=(20, len(places), 32))
    found = [decoding.distance_correlation(noise, places, walks, distances) for noise in noises]
    assert abs(np.mean(found)) < 0.05


@pytest.mark.parametrize(
    ("vector", "problem"),
    [
        (lambda self: 1 / 0, "raised ZeroDivisionError"),
        (lambda self: sys.exit(), "SystemExit"),
        (lambda self, observation: [1], "TypeError"),
        (lambda self: None, "returned None"),
        (lambda self: [1, np.nan], "NaN"),
        (lambda self: {"h": 1}, "a dict"),
        (lambda self: [], "empty"),
        (lambda self: np.zeros(self.steps), "13 numbers and later 14"),
    ],
)
def test_a_bad_vector_is_reported_and_costs_no_score(vector, problem):
    record = run(giving(vector))
    assert problem in record.representation.problem
    assert record.probes == run(Plain).probes
    with pytest.raises((ContractError, ZeroDivisionError, SystemExit, TypeError)):
        checks.represents(AgentFactory(giving(vector)), checks.Sample.of(arm()))


def test_a_tensor_in_a_graph_is_read():
    import torch

    weight = torch.ones(1, 2, requires_grad=True, dtype=torch.bfloat16)
    assert measures(lambda self: weight * torch.tensor(TRUTH["position"]))["decoding"] == 1


def test_reading_changes_nothing_even_if_forks_share_what_they_see():
    def leaky():
        class Leaky(giving(lambda self: self.rng.random(2))):
            shared: ClassVar = []

            def observe(self, step):
                self.shared.append(step.action)

            def fork(self, seed):
                return super().fork(int(self.rng.integers(99)))

            def act(self, observation):
                return (len(self.shared) + self.rng.integers(2)) % 4

        return Leaky

    read, unread = run(leaky()), run(leaky(), inspect=None)
    assert read.representation.measures
    assert read.probes == unread.probes
    assert (read.phases, read.curve) == (unread.phases, unread.curve)


def test_it_is_read_in_few_test_cells_and_only_of_agents_that_have_it():
    agent = giving(lambda self: [1])
    assert [seed for seed in range(10) if run(agent, seed=seed).representation] == [0, 2, 4]
    assert run(agent, curves=False).representation is None
    assert run(Plain).representation is None
    assert run(giving(None)).representation is None


def test_a_training_loop_gives_its_activity_at_the_latest_observation():
    class Mixin:
        def activity(self, observation, state):
            return np.append(*(flatten(self.observation_space, o) for o in (observation, state)))

    class Loop(Mixin, TrainingLoop):
        def train(self, steps):
            pass

        def predict(self, observation, state):
            return 0, observation

    found = run(Loop).representation.measures
    assert found["decoding"] > found["decoding_last"] + 0.3


def test_a_process_is_asked_only_if_it_says_that_it_represents():
    script = r"""while read -r line; do id=${line#*'"id": '}; id=${id%%[,\}]*}
      case $line in *'"type": "representation"'*) echo "{\"id\": $id, \"activity\": [1]}";; esac
    done"""
    sample = replace(checks.Sample.of(arm()), episodes=[])
    silent = partial(Process, command=["sh", "-c", script])
    assert not checks.is_represented(AgentFactory(silent), sample)
    willing = AgentFactory(partial(silent, represents=True))
    assert checks.is_represented(willing, sample)
    checks.represents(willing, sample)
