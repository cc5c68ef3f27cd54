"""The successor representation: its equations, and what each variant can do."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces

from tolman_agents.base import Context, Step
from tolman_agents.sr import SuccessorRepresentation, kernels
from tolman_agents.sr.agent import VARIANTS
from tolman_envs.families import Grids
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.t1_latent import LatentLearning
from tolman_experiments.t2_detour import Detour

each_variant = pytest.mark.parametrize("variant", VARIANTS)


def measures(test, variant):
    factory = AgentFactory(partial(SuccessorRepresentation, variant=variant, discount=0.6))
    cell = run_cell(test, Grids(symbols=None), factory, Seeds("dev", 1, 0), curves=False)
    return cell.scores[0].measures


def chooser(variant):
    """Taught that action 1 wins a choice which ends the episode and changes nothing seen."""
    pair = {"left": 0, "right": 1}
    space = spaces.Dict(left=spaces.Discrete(2), right=spaces.Discrete(2))
    agent = SuccessorRepresentation(space, spaces.Discrete(2), 0, variant=variant)
    for action in (1, 0):
        agent.begin(pair, Context("recorded", False, 1))
        agent.observe(Step(pair, action, float(action), pair, True, False))
    return agent, pair


@each_variant
def test_values_on_a_track_are_the_discounted_reward(variant):
    model = VARIANTS[variant](2, 0.5, 0.9)
    for state in range(4):
        model.see(state, np.array([0]))
    for _ in range(60):
        for state in range(3):
            model.move(state, 0, state + 1, last=state == 2)
            model.reward(state + 1, float(state == 2))
    values = np.array([model.action_values(state) for state in range(3)])
    np.testing.assert_allclose(values, [[0.81, 0], [0.9, 0], [1, 0]])


def test_model_based_values_follow_habits_through_the_open_exits():
    model = VARIANTS["mb"](2, 0.5, 0.9)
    for state in range(3):
        model.see(state, np.arange(2))
    model.move(0, 0, 1, last=True)
    model.move(0, 1, 2, last=True)
    model.reward(1, 2.0)
    assert model.values()[0] == pytest.approx(0.9 * 0.375)
    model.see(0, np.array([0]))
    assert model.values()[0] == pytest.approx(0.9)


def test_the_replay_kernel_agrees_with_numpy():
    rng = np.random.default_rng(0)
    h, weights, exits = rng.random((5, 3, 5)), rng.normal(size=5), rng.random((5, 3)) < 0.6
    exits[:, 0] = True
    steps = [rng.integers(high, size=200, dtype=np.int32) for high in (5, 3, 5)]
    expected = h.copy()
    for state, action, arrival in zip(*steps, strict=True):
        then = np.where(exits[arrival], expected[arrival] @ weights, -np.inf).argmax()
        target = np.eye(5)[arrival] + 0.9 * expected[arrival, then]
        expected[state, action] += 0.3 * (target - expected[state, action])
    kernels.replay(h, np.ones((5, 3, 1), bool), weights, exits, *steps, rng.random(200), 0.3, 0.9)
    np.testing.assert_allclose(h, expected)


def test_skipping_unused_blocks_changes_no_occupancy():
    rng, states = np.random.default_rng(0), 2 * kernels.BLOCK + 5
    h, used = np.zeros((states, 2, states)), np.zeros((states, 2, 3), bool)
    expected = h.copy()
    for state, action, arrival, then in rng.integers([states, 2] * 2, size=(600, 4)).tolist():
        target = np.eye(1, states, arrival)[0] + 0.9 * expected[arrival, then]
        expected[state, action] += 0.3 * (target - expected[state, action])
        kernels.back_up(h, used, state, action, arrival, then, 0.3, 0.9)
    np.testing.assert_allclose(h, expected)
    assert not used.all()


@each_variant
def test_every_variant_shows_latent_learning(variant):
    assert measures(LatentLearning(60, 4, 0), variant)["score"] > 0.9


@pytest.mark.parametrize(("variant", "score"), [("td", 0), ("mb", 1), ("dyna", 1)])
def test_the_detour_needs_a_model_or_replay(variant, score):
    found = measures(Detour(60, 30, 1, 0), variant)
    assert (found["mastery"], found["score"]) == (1, score)


@each_variant
def test_it_learns_a_choice_that_changes_nothing_seen(variant):
    agent, pair = chooser(variant)
    assert {agent.act(pair) for _ in range(20)} == {1}


@each_variant
def test_a_new_world_starts_a_new_model(variant):
    agent, pair = chooser(variant)
    agent.begin(pair, Context("probe", True, 1))
    assert {agent.act(pair) for _ in range(20)} == {0, 1}
