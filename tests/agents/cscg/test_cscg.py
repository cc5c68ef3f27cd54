"""The clone-structured cognitive graph: its kernels, what it learns, and how it acts."""

import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from gymnasium import spaces

from tolman_agents.base import Context, Episode, Step
from tolman_agents.cscg import CSCG
from tolman_agents.cscg.growth import Growth, extended
from tolman_agents.cscg.merging import merged, separated
from tolman_agents.cscg.model import START, ClonedHMM, Sequences
from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.grid import lay_out
from tolman_envs.walks import along, explore
from tolman_envs.world import World, bare
from tolman_experiments.navigation import record


def walk_on(table, symbols, steps, rng):
    """A random walk on a graph: its sequences, and the nodes that it passed."""
    actions, nodes = rng.integers(table.shape[1], size=steps), [0]
    for action in actions:
        nodes.append(table[nodes[-1], action])
    return Sequences(symbols[nodes], np.r_[START, actions]), np.array(nodes)


def correspond(states, places):
    return len(set(states)) == len(set(places)) == len(set(zip(states, places, strict=True)))


@pytest.fixture
def tiny():
    """Two short sequences, a model of them, and the probability of every path by enumeration."""
    data = Sequences(np.array([0, 1, 1, 2, 0, 1, 0, 1]), np.array([START, 0, 1, 0, 1, START, 1, 0]))
    clones = np.array([2, 3, 1])
    model = ClonedHMM.random(data, clones, 0.01, np.random.default_rng(0))
    paths = np.array(list(product(*map(range, clones[data.symbols]))))
    entries = np.array([model.blocks.taken(path) for path in paths])
    starts = 1 / clones[data.symbols[data.actions == START]].prod()
    return model, paths, entries, starts * model.transitions.astype(float)[entries].prod(axis=1)


def test_forward_sums_over_all_paths(tiny):
    model, _, _, joint = tiny
    assert model.bits_per_step() == pytest.approx(-np.log2(joint.sum()) / 6, rel=1e-5)


@pytest.mark.parametrize("beam", [0.0, 1e-12])
def test_expected_counts_weigh_all_paths(tiny, beam):
    model, _, entries, joint = tiny
    expected = np.zeros(model.blocks.size)
    np.add.at(expected, entries, (joint / joint.sum())[:, None])
    np.testing.assert_allclose(model.after_em(1, beam).counts, expected, rtol=1e-4)


def test_em_gives_an_edge_to_each_transition_that_the_pseudocount_makes_likely(tiny):
    complete, paths, entries, _ = tiny
    model = ClonedHMM.counting(complete.blocks, paths[5], 0.3)
    joint = model.transitions.astype(float)[entries].prod(axis=1)
    expected = np.bincount(entries.ravel(), joint.repeat(6) / joint.sum())
    after = model.after_em(1, 1e-12)
    assert len(model.counts) < len(after.counts) == len(expected)
    np.testing.assert_allclose(after.counts, expected, rtol=1e-4)


def test_viterbi_finds_the_likeliest_path(tiny):
    model, paths, _, joint = tiny
    assert model.decode(beam=0.0).tolist() == paths[joint.argmax()].tolist()


def test_transitions_are_normalised_over_all_states():
    data = Sequences(np.array([0, 1, 0, 1, 0, 2]), np.array([START, 0, 0, 0, 0, 0]))
    model = ClonedHMM.along(data, np.zeros(6, dtype=int), pseudocount=1.0)
    np.testing.assert_allclose(model.transitions, [3 / 6, 2 / 6, 3 / 5])  # 0→1, 0→2, 1→0


@pytest.fixture
def one_way_graph():
    """Twelve nodes with three symbols, where no action undoes another."""
    nodes = np.arange(12)
    table = np.column_stack([(nodes + 1) % 12, (5 * nodes + 3) % 12])
    symbols = np.array([0, 0, 1, 2, 0, 1, 1, 2, 2, 0, 2, 1])
    return walk_on(table, symbols, 2000, np.random.default_rng(0))


def test_em_raises_the_likelihood_and_viterbi_prunes(one_way_graph):
    data, _ = one_way_graph
    model = ClonedHMM.random(data, np.full(3, 12), 1e-4, np.random.default_rng(0))
    bits = []
    for _ in range(60):
        model = model.after_em(1)
        bits.append(model.bits_per_step())
    assert np.diff(bits).max() < 1e-4
    assert bits[0] > 0.8
    assert bits[-1] < 0.1
    assert np.count_nonzero(model.after_viterbi().counts) < model.blocks.size / 4


def test_growth_recovers_a_graph_that_is_not_spatial(one_way_graph):
    data, nodes = one_way_graph
    start = extended(data, np.zeros(0, dtype=int))
    fit, _ = Growth(3, 20, 2e-3, 5).search(data, start, np.random.default_rng(0))
    assert fit.certain
    assert correspond(data.states(fit.path), nodes)


def test_duplicate_clones_are_merged_and_lookalikes_are_not(one_way_graph):
    data, nodes = one_way_graph
    by_last_action = data.path(2 * nodes + data.actions.clip(0))
    assert correspond(data.states(merged(data, by_last_action, price=4.0)), nodes)


def test_smoothing_does_not_drown_the_counts_of_a_large_world():
    places = np.tile(np.arange(2000), 7)
    data = Sequences(places % 2, np.r_[START, np.zeros(len(places) - 1, dtype=int)])
    rng = np.random.default_rng(0)
    model = Growth(3, 10, 2e-3, 5).divided(data, data.path(places), 0 * places, rng)
    assert len(model.counts) == 9 * 2000  # And not the square of its 6,000 clones.
    assert model.chain.weight[model.counts > 5].min() > 0.5


def test_only_a_walk_without_faults_is_faultless():
    table = (np.arange(12)[:, None] + [1, -1]) % 12
    data, _ = walk_on(table, np.arange(12) % 5, 500, np.random.default_rng(0))
    misread = np.where(np.arange(501) % 100 == 50, 5, data.symbols)
    assert data.faultless
    assert not Sequences(misread, data.actions).faultless


def test_two_seldom_visited_lookalikes_are_not_merged_into_a_false_shortcut():
    # Places 2 and 3 of a line look like 4 and 5. Each is passed only once.
    places = np.r_[np.tile([0, 1], 200), 2:7]
    data = Sequences(np.array([0, 1, 2, 3, 2, 3, 4])[places], np.r_[START, np.diff(places) > 0])
    assert correspond(data.states(merged(data, data.path(places), price=3.0)), places)


def test_a_clone_that_serves_two_routes_is_cut_in_two():
    data = Sequences(np.array([0, 1, 2, 3, 1, 4]), np.array([START, 0, 0, START, 1, 1]))
    path = separated(data, np.zeros(6, dtype=int))
    assert path[1] != path[4]


def agent_for(world, seed=0):
    task = Navigation(world, None)
    return CSCG(task.observation_space, task.action_space, seed)


def run(agent, world, goal, lead, *, mode="probe", limit=100):
    """Lead the agent through some places, and return those that it then goes to by itself."""
    task = Navigation(world, goal, lead[0])
    observation, _ = task.reset()
    agent.begin(observation, Context(mode, False, limit))
    script, places = world.actions_along(lead), []
    for t in range(len(script) + limit):
        action = script[t] if t < len(script) else agent.act(observation)
        after, reward, ended, _, info = task.step(action)
        agent.observe(Step(observation, action, reward, after, ended, False))
        observation = after
        places.append(info["place"])
        if ended:
            break
    return places[len(script) :]


@pytest.mark.parametrize("symbols", [2, None])
def test_a_maze_is_recovered_place_for_place(symbols):
    rng = np.random.default_rng(1)
    world = Grids(symbols=symbols).world(rng, "dev")
    walk = explore(world, 3000, rng)
    agent = agent_for(world)
    agent.learn([record(world, walk).episode])
    assert correspond(agent.navigator.graph.states, walk.places)


def test_an_open_room_is_recovered_with_the_default_settings():
    rng = np.random.default_rng(0)
    rows = [[(row, column) for column in range(7)] for row in range(7)]
    layout, _ = lay_out([*rows, *zip(*rows, strict=True)])
    world = World(layout, rng.integers(2, size=49), 2)
    walk = explore(world, 60 * world.places, rng)
    agent = agent_for(world)
    agent.learn([record(world, walk).episode])
    assert correspond(agent.navigator.graph.states, walk.places)


def test_a_maze_of_400_places_is_recovered():
    rng = np.random.default_rng(0)
    world = Grids(side=20).world(rng, "dev")
    walk = explore(world, 60 * world.places, rng)
    seen = Sequences(world.appearances[walk.places], np.r_[START, walk.actions])
    fit, _ = Growth(3, 10, 2e-3, 5).search(seen, extended(seen, np.zeros(0, dtype=int)), rng)
    assert correspond(seen.states(fit.path), walk.places)


@pytest.fixture
def ring():
    """Sixteen places round a square, and an agent that has been shown the goal at place 6."""
    side = range(4)
    tiles = [(0, i) for i in side] + [(i, 4) for i in side]
    tiles += [(4 - row, 4 - column) for row, column in tiles]
    layout, place = lay_out([[*tiles, tiles[0]]])
    world = World(layout, np.zeros(16, dtype=np.int64), 2)
    places = [place[tile] for tile in tiles]
    agent = agent_for(world)
    walk = explore(world, 1500, np.random.default_rng(0))
    shown = along(world, places[:7])
    agent.learn([record(world, walk).episode, record(world, shown, places[6]).episode])
    return agent, world, places


def test_a_goal_shown_from_one_side_is_reached_from_the_other(ring):
    agent, world, places = ring
    assert run(agent, world, places[6], places[12:9:-1]) == places[9:5:-1]


def test_it_replans_round_a_block_that_looks_like_nothing_it_has_seen(ring):
    agent, world, places = ring
    blocked = world.blocked((places[2], places[3]))
    back_and_round = [places[2], places[1], places[0], *places[:5:-1]]
    assert run(agent, blocked, places[6], places[:2]) == back_and_round


def test_a_block_met_in_practice_is_remembered_until_it_is_seen_open(ring):
    agent, world, places = ring
    blocked = world.blocked((places[2], places[3]))
    run(agent, blocked, places[6], places[:1], mode="practice")
    assert run(agent, blocked, places[6], places[:1], mode="practice") == places[:5:-1]
    run(agent, world, places[6], places[:3], mode="practice")
    assert run(agent, world, places[6], places[:1]) == places[1:7]


def test_it_follows_a_goal_that_moves(ring):
    agent, world, places = ring
    assert run(agent, world, places[12], places[:1], mode="practice")[-1] == places[12]
    assert run(agent, world, places[12], places[:1]) == places[:11:-1]


def test_a_fork_shares_the_graph_and_leaves_its_parent_untouched(ring):
    agent, world, places = ring
    before = pickle.dumps(agent)
    forks = [agent.fork(7), agent.fork(7)]
    assert forks[0].navigator.graph is agent.navigator.graph
    changed = world.blocked((places[2], places[3]))
    routes = [run(forked, changed, places[12], places[:1], mode="practice") for forked in forks]
    assert routes[0] == routes[1]
    assert pickle.dumps(agent) == before


@pytest.mark.parametrize("prepared", [False, True])
def test_practice_alone_teaches_it_a_world_that_it_has_never_seen(ring, prepared):
    agent, world, _ = ring
    agent = agent if prepared else agent_for(world)
    other = Grids(side=4, symbols=None).furnish(
        bare(Grids(side=4).layout(np.random.default_rng(0))), np.random.default_rng(0)
    )
    for _ in range(25):
        run(agent, other, 15, [0], mode="practice", limit=200)
    assert len(run(agent, other, 15, [0])) == other.distances(15)[0]


def test_a_new_world_is_met_without_the_old_graph(ring):
    agent, world, _ = ring
    agent.begin(Navigation(world, None, 0).reset()[0], Context("practice", True, 10))
    assert agent.navigator is None


def test_it_learns_choices_between_pairs_and_answers_for_new_ones():
    items = spaces.Discrete(4)
    agent = CSCG(spaces.Dict(left=items, right=items), spaces.Discrete(2), 0)
    pairs = [(0, 1), (1, 0), (1, 2), (2, 1)]

    def trial(left, right, action):
        seen = {"left": [left, left], "right": [right, right]}
        return Episode(seen, [action], [float(action == (right < left))], [0.5], True, False)

    def choice(left, right):
        agent.begin({"left": left, "right": right}, Context("probe", False, 1))
        return agent.act({"left": left, "right": right})

    agent.learn([trial(*pair, action) for pair in pairs * 3 for action in (0, 1)])
    assert [choice(*pair) for pair in pairs] == [0, 1, 0, 1]
    assert choice(3, 3) in (0, 1)


def test_importing_the_agent_loads_neither_numba_nor_scipy():
    code = (
        "import sys, tolman_agents.cscg; sys.exit('numba' in sys.modules or 'scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
