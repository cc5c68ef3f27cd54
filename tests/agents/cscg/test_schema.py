"""The clone-structured cognitive graph where exits are hidden, and its reuse of old graphs."""

import pickle
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from tolman_agents.base import Context, Step
from tolman_agents.cscg import CSCG
from tolman_agents.cscg.experience import Experience, Symbol
from tolman_agents.cscg.graph import BUMP, LOST, Graph
from tolman_agents.cscg.merging import merged
from tolman_agents.cscg.model import START, Sequences
from tolman_agents.cscg.schema import posterior
from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.senses.symbols import assign_symbols
from tolman_envs.walks import along, explore, lead_in
from tolman_experiments.navigation import record, run_to


def test_the_posterior_weighs_all_paths():
    vocabulary = {Symbol((0.0,), None): 0}
    moves = np.array([START, 0, 0, 1, 1, 0, 1])
    experience = Experience(vocabulary, np.zeros(7, dtype=int), moves, np.zeros(7))
    schema = Graph(experience, np.array([0, 1, 2, 1, 0, 1, 2]), 2, 1.0)
    table = np.full((2, 3, 3), LOST / 3)
    table[0, [0, 1], [1, 2]] += 1
    table[1, [2, 1, 1], [1, 0, 2]] += [1, 0.5, 0.5]
    walls = np.array([np.diag([0, 0, BUMP]), np.diag([BUMP, 0, 0])])
    emissions = np.array([[0.2, 0.5, 0.9], [0.8, 0.5, 0.1]])
    views, actions = np.array([0, 1, 1, 0, 1, 0]), np.array([START, 0, 0, 1, START, 1])

    expected = np.zeros((6, 3))
    for path in product(range(3), repeat=6):
        weight = emissions[views, path].prod()
        for t in np.flatnonzero(actions != START):
            step = actions[t], path[t - 1], path[t]
            weight *= table[step] + walls[step] * (views[t] == views[t - 1])
        expected[range(6), path] += weight
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(posterior(schema, emissions, views, actions), expected, rtol=1e-4)


@pytest.mark.parametrize(("exits_hidden", "states"), [(False, 3), (True, 5)])
def test_lookalikes_whose_ways_out_differ_stay_apart_if_exits_are_hidden(exits_hidden, states):
    # Places 1 and 2 look alike, as do the dead ends 3 and 4. Only their ways back to 0 differ.
    places = np.r_[0, np.tile([1, 3, 1, 0, 2, 4, 2, 0], 30)]
    actions = np.r_[START, np.tile([0, 1, 2, 3, 4, 1, 2, 5], 30)]
    data = Sequences(np.array([0, 1, 1, 2, 2])[places], actions, exits_hidden)
    assert data.states(merged(data, data.path(places), price=3.0)).max() + 1 == states


def dressed(world, rng):
    return assign_symbols(replace(world, exits_hidden=True), 16, rng)


def walked(world, rng):
    return record(world, explore(world, 1500, rng), new_world=True).episode


def agent_for(world, **settings):
    task = Navigation(world, None)
    return CSCG(task.observation_space, task.action_space, 0, **settings)


@pytest.fixture(scope="module")
def mazes():
    """Two layouts of 25 places, and an agent that has walked through each in turn."""
    rng = np.random.default_rng(0)
    worlds = [dressed(Grids(5).world(rng, "dev"), rng) for _ in range(2)]
    agent = agent_for(worlds[0])
    agent.learn([walked(world, rng) for world in worlds])
    return agent, worlds


def steps_to(goal, agent, world, lead, mode="probe"):
    """Lead the agent through some places, and count the steps that it then needs."""
    task = Navigation(world, goal, lead[0])
    observation, _ = task.reset()
    agent.begin(observation, Context(mode, False, 100))
    script = world.actions_along(lead)
    for t in range(len(script) + 100):
        action = script[t] if t < len(script) else agent.act(observation)
        after, reward, ended, _, _ = task.step(action)
        agent.observe(Step(observation, action, reward, after, ended, False))
        if ended:
            break
        observation = after
    return t + 1 - len(script)


@pytest.mark.parametrize("which", [0, 1])
def test_one_run_among_new_symbols_opens_every_route_of_an_old_layout(mazes, which):
    parent, worlds = mazes
    before, rng = pickle.dumps(parent), np.random.default_rng(1)
    agent, world = parent.fork(0), dressed(worlds[which], rng)
    goal = int(world.distances(12).argmax())
    run = run_to(goal, 12, world, rng, 20)
    agent.learn([record(world, run, goal, new_world=True).episode])

    graph = agent.navigator.graph
    assert (graph.size, graph.seen.sum()) == (25, len(set(run.places)))
    fewest = world.distances(goal)
    for start in np.flatnonzero(world.distances(12, avoid={goal}) >= 0).tolist():
        lead = lead_in(world, [start], rng, avoid={goal})
        assert steps_to(goal, agent.fork(0), world, lead) == fewest[start]
    assert pickle.dumps(parent) == before


def test_a_layout_that_no_schema_fits_is_learned_anew(mazes):
    agent, rng = mazes[0].fork(0), np.random.default_rng(2)
    world = dressed(Grids(5).world(rng, "dev"), rng)
    agent.learn([walked(world, rng)])
    assert not agent.navigator.graph.borrowed
    assert len(agent.schemas) == 2


def test_a_schema_is_given_up_once_the_world_contradicts_it(mazes):
    agent, rng = mazes[0].fork(0), np.random.default_rng(2)
    world = dressed(Grids(5).world(rng, "dev"), rng)
    agent.learn([record(world, along(world, world.route(0, 12)[:2]), new_world=True).episode])
    assert agent.navigator.graph.borrowed
    agent.learn([record(world, explore(world, 1500, rng)).episode])
    assert not agent.navigator.graph.borrowed


def test_no_graph_is_kept_without_schemas(mazes):
    world, rng = mazes[1][0], np.random.default_rng(3)
    agent = agent_for(world, schemas=0)
    agent.learn(
        [
            walked(world, rng),
            record(world, along(world, [0, *world.neighbours[0][:1]]), new_world=True).episode,
        ]
    )
    assert agent.navigator.graph.size == 2
