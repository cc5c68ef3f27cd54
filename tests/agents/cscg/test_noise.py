"""The CSCG under misreadings and slips."""

from itertools import product

import numpy as np
import pytest

from tolman_agents.cscg import CSCG
from tolman_agents.cscg.model import START
from tolman_agents.cscg.noise import DISCOUNT, NoisyHMM, Readings
from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.senses.settings import Senses
from tolman_envs.walks import explore
from tolman_experiments.episodes import to_recording
from tolman_experiments.sensing import Sensed

KINDS = np.array([0, 0, 1, 1, 0, 0, 1, 0])
SEEN = np.array([0, 1, 2, 2, 1, 0, 3, 0])
DATA = Readings(KINDS, np.array([START, 0, 1, 0, 1, START, 1, 0]), seen=SEEN)


@pytest.fixture
def tiny():
    """A model of two short sequences, and the posterior of every path by enumeration."""
    model = NoisyHMM.along(DATA, np.array([0, 1, 0, 0, 2, 0, 1, 1]), 0.3)
    model = model.plus(np.arange(model.blocks.size), np.zeros(model.blocks.size))  # Every edge.
    paths = np.array(list(product(*map(range, model.blocks.width))))
    entries = np.array([model.blocks.taken(path) for path in paths])
    emitted = model.chain.emissions[SEEN, paths]
    joint = model.transitions.astype(float)[entries].prod(1) * emitted.prod(1)
    return model, paths, entries, joint / joint.sum()


def test_em_weighs_all_paths_by_their_emissions(tiny):
    model, paths, entries, posterior = tiny
    counts, shown = np.zeros(model.blocks.size), np.zeros_like(model.shown)
    np.add.at(counts, entries, posterior[:, None])
    np.add.at(shown, (SEEN, paths), posterior[:, None])
    after = model.after_em(1)
    np.testing.assert_allclose(after.counts, counts**2 / (counts + DISCOUNT), rtol=1e-4)
    np.testing.assert_allclose(after.shown, shown, rtol=1e-4)


def test_viterbi_finds_the_likeliest_path(tiny):
    model, paths, _, posterior = tiny
    decoded = (paths == model.decode(beam=0.0)).all(axis=1)
    assert posterior[decoded] == pytest.approx(posterior.max())


def test_errors_at_a_few_states_are_not_put_down_to_noise():
    states = np.tile(np.arange(20), 10)
    actions = np.r_[START, np.zeros(199, dtype=int)]

    def noise(misread):
        seen = states.copy()
        seen[misread] += 1
        return Readings(np.zeros(200, dtype=int), actions, seen=seen).noise(states)

    assert noise([3, 23, 43, 4, 24]) is None
    assert noise(range(10)) == (0.05, 0)


@pytest.mark.parametrize(("noise", "slip"), [(0, 0), (0.1, 0.1)])
def test_it_recovers_an_aliased_maze_and_the_rates_that_it_was_not_told(noise, slip):
    rng = np.random.default_rng(1)
    world = Grids(4).world(rng, "dev")
    walk = explore(world, 1000, rng)
    task = Sensed(Navigation(world, None, int(walk.places[0])), Senses(noise, slip))
    first, _ = task.reset(seed=0)
    steps = task.follow(walk.actions.tolist(), [1.0] * len(walk))
    agent = CSCG(task.observation_space, task.action_space, 0)
    agent.learn([to_recording(task, first, steps, new_world=True).episode])
    graph = agent.navigator.graph
    assert (graph.size, len(graph.choice)) == (world.places, world.open.sum())
    assert agent.noise == (pytest.approx((noise, slip), abs=0.03) if noise or slip else None)
