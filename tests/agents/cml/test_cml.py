"""The Cognitive Map Learner: its local rules, its map, and its choices."""

import numpy as np
from gymnasium import spaces

from cells import mean_measures
from tolman_agents.base import Context, Step
from tolman_agents.cml import CognitiveMapLearner, kernels
from tolman_agents.cml.model import Embedding
from tolman_envs.families import Grids
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.t1_latent import LatentLearning


def test_the_kernel_agrees_with_numpy():
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape, np.float32) for shape in ((4, 8), (4, 2, 8), (4, 2, 8))]
    steps = rng.integers((4, 2, 4), size=(100, 3))
    q, v, w = (array.copy() for array in arrays)
    for state, action, arrival in steps:
        difference = q[arrival] - q[state]
        error = difference - v[state, action]
        q[arrival] -= 0.1 * error
        v[state, action] += 0.01 * error
        w[state, action] += 0.01 * difference
    kernels.learn(*arrays, steps, np.float32(0.1), np.float32(0.01))
    for ours, expected in zip(arrays, (q, v, w), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_on_a_track_moves_predict_states_and_point_to_every_goal():
    rng = np.random.default_rng(0)
    steps = np.array([step for s in range(7) for step in ((s, 1, s + 1), (s + 1, 0, s))])
    embedding = Embedding(2, 1000, 0.3, 0.01)
    embedding.reserve(8, rng)
    embedding.learn(rng.permutation(np.tile(steps, (1000, 1))))
    state, action, arrival = steps.T
    predicted = embedding.q[state] + embedding.v[state, action]
    np.testing.assert_allclose(predicted, embedding.q[arrival], atol=1e-3)
    for here in range(1, 7):
        for goal in set(range(8)) - {here}:
            assert embedding.utilities(here, goal, normalise=True).argmax() == (goal > here)


def test_a_chosen_move_is_inhibited_until_the_episode_ends():
    agent = CognitiveMapLearner(spaces.Discrete(2), spaces.Discrete(3), 0)
    agent.observe(Step(0, 2, 1.0, 1, True, False))
    for _ in range(5):
        agent.begin(0, Context("probe", False, 4))
        first, second, third, fourth = (agent.act(0) for _ in range(4))
        assert (first, {second, third}, fourth) == (2, {0, 1}, 2)
    agent.begin(0, Context("probe", True, 4))
    assert agent.goal is None


def test_latent_learning_needs_this_world_to_have_been_explored():
    cell = run_cell(
        LatentLearning(60, 8, 0),
        Grids(symbols=None),
        AgentFactory(CognitiveMapLearner),
        Seeds("dev", 1, 0),
        ("main", "fresh"),
        curves=False,
    )
    scores = {score.condition: score.measures["score"] for score in cell.scores}
    assert scores["main"] > 0.9
    assert scores["fresh"] < 0.5


def test_it_learns_choices_that_change_nothing_in_view():
    assert mean_measures(CognitiveMapLearner, "t5_transitive", "relational", 2)["mastery"] == 1
