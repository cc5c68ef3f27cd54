"""Vector-HaSH: its scaffold and memory, finding a path among aliased places, and its planner."""

from functools import cache, partial

import numpy as np
import pytest

from cells import mean_measures
from tolman.config import files
from tolman.config.compose import compose
from tolman_agents.vector_hash import VectorHaSH
from tolman_agents.vector_hash.memory import Memory
from tolman_agents.vector_hash.path import BLOCKED, OPEN, UNKNOWN, Path, View
from tolman_agents.vector_hash.place_map import PlaceMap
from tolman_agents.vector_hash.planner import Planner
from tolman_agents.vector_hash.scaffold import Scaffold
from tolman_envs.families import Grids
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.t2_detour import Detour
from tolman_experiments.t3_shortcut import Shortcut

LEFT, UP, RIGHT, DOWN = range(4)
STATES = np.indices((60, 60)).reshape(2, -1).T
CORRIDOR = (OPEN, BLOCKED, OPEN, BLOCKED)


@cache
def scaffold():
    return Scaffold((3, 4, 5), 400, 0.6, 0.5, np.random.default_rng(0))


def rightwards(symbols):
    path = Path()
    path.see(View(symbols[0], CORRIDOR))
    for symbol in symbols[1:]:
        path.move(RIGHT, View(symbol, CORRIDOR), False)
    return path


def test_return_weights_are_hebbian_over_every_state():
    activity = scaffold().hippocampus(STATES)
    for period, weights in zip(scaffold().periods, scaffold().back, strict=True):
        grid = np.eye(period**2)[STATES % period @ (period, 1)]
        np.testing.assert_allclose(weights, grid.T @ activity / len(STATES), atol=1e-5)


def test_noisy_activity_settles_into_its_state():
    activity = scaffold().hippocampus(STATES)
    noise = np.random.default_rng(0).normal(0, 0.2, activity.shape)
    assert (scaffold().settle(activity + noise) == STATES).all(axis=1).mean() > 0.99


def test_periods_must_be_coprime():
    with pytest.raises(ValueError, match="coprime"):
        Scaffold((2, 4), 10, 0.6, 0.5, np.random.default_rng(0))


@pytest.mark.parametrize(("count", "low", "high"), [(300, 1, 1), (800, 0.8, 0.9)])
def test_recall_is_exact_up_to_the_number_of_cells_and_then_fades(count, low, high):
    rng = np.random.default_rng(0)
    states, senses = rng.permutation(STATES)[:count], rng.choice([-1.0, 1.0], (count, 900))
    memory = Memory(scaffold(), states, senses)
    assert low <= (np.sign(memory.recall(states)) == senses).mean() <= high
    assert (memory.cue(senses) == states).all(axis=1).mean() > 0.99


def test_a_path_is_found_among_aliased_places_across_the_edge_of_the_torus():
    symbols = [0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 1, 0]
    place_map = PlaceMap(scaffold(), {}).including(rightwards(symbols), (7, 54))
    assert [view.symbol for view in place_map.recalled.values()] == symbols
    assert place_map.locate(rightwards(symbols[4:9]), 0.05)[0] == (7, 58)
    assert place_map.locate(rightwards([2, 2, 2]), 0.05)[1] == 0


def test_hidden_exits_are_learned_from_moves_and_bumps():
    path, blank = Path(), View(0, (UNKNOWN,) * 4)
    path.see(blank)
    path.move(UP, blank, False)
    path.bump(LEFT)
    assert path.views == {
        (0, 0): (0, (UNKNOWN, OPEN, UNKNOWN, UNKNOWN)),
        (-1, 0): (0, (BLOCKED, UNKNOWN, UNKNOWN, OPEN)),
    }


@pytest.mark.parametrize(("goal", "action"), [((9, 2), LEFT), ((1, 8), RIGHT), ((5, 58), LEFT)])
def test_the_planner_leaves_known_ground_towards_the_goal(goal, action):
    assert Planner({(5, 5): View(0, CORRIDOR)}, 60, 2).to_goal((5, 5), [goal]) == {(5, 5): action}


@pytest.mark.parametrize("test", [Shortcut(60, 40, 4, 0), Detour(60, 30, 2, 0)])
def test_it_takes_the_shortcut_and_the_detour_among_aliased_places(test):
    cell = run_cell(test, Grids(), AgentFactory(VectorHaSH), Seeds("dev", 0, 0))
    assert set(cell.scores[0].measures.values()) == {1}


def test_with_too_few_cells_to_recall_the_maze_it_is_lost():
    factory = AgentFactory(partial(VectorHaSH, neurons=5, periods=(7, 9)))
    cell = run_cell(Shortcut(60, 40, 1, 0), Grids(), factory, Seeds("dev", 0, 0))
    assert cell.scores[0].measures["mastery"] < 0.5


def test_every_candidate_in_scaling_has_a_cell_for_each_place_of_the_largest_maze():
    config = compose(["experiment=scaling", "profile=full"], files.BUILT_IN)
    agent, sides = (
        config["agents"]["vector_hash"],
        config["envs"]["growing_maze"]["variants"]["side"],
    )
    assert (
        min(agent["settings"]["neurons"], *agent["search"]["neurons"]["choice"]) > max(sides) ** 2
    )


def test_without_a_grid_it_recalls_trained_pairs_as_far_as_its_cells_allow():
    many, few = (
        mean_measures(VectorHaSH, "t5_transitive", "relational", 1, neurons=n) for n in (400, 4)
    )
    assert many["mastery"] == 1
    assert few["mastery"] < 0.9
