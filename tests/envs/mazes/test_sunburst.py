from itertools import groupby

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from tolman_envs.mazes.sunburst import most_places, sunburst
from tolman_envs.world import bare


def test_the_corridors_headings_say_nothing_of_the_goals_arm():
    rng, turns = np.random.default_rng(0), []
    for _ in range(400):
        maze = sunburst(7, rng)
        world, tiles = bare(maze.layout), maze.layout.positions
        route = world.actions_along(world.route(maze.centre, maze.corridor[0]) + maze.corridor[1:])
        arm = world.actions_along(maze.arms[0])[0]
        turns.append([(h - arm) % 4 for h in (route[0], route[-1], np.bincount(route).argmax())])
        to_goal = [np.linalg.norm(tiles[places[1]] - tiles[maze.goal]) for places in maze.arms]
        assert to_goal[0] < min(to_goal[1:]), "the goal's arm must be the one that points at it"
    first, last, commonest = np.array(turns).T
    assert stats.chisquare(np.bincount(4 * first + last, minlength=16)).pvalue > 0.01
    assert np.bincount(commonest).max() / len(commonest) < 0.5
    assert (commonest == 0).mean() < 0.3


@pytest.mark.slow
def test_from_a_corner_no_count_of_headings_gives_the_arm():
    rng, hints = np.random.default_rng(0), []
    for _ in range(200):
        maze = sunburst(7, rng, from_corner=True)
        assert maze.layout.places <= most_places(7)
        assert {len(arm) for arm in maze.arms[1:]} == {len(maze.arms[0]) - 1}, "but for the goal"
        world = bare(maze.layout)
        counts = np.bincount(world.actions_along(maze.corridor), minlength=4)
        wall = world.actions_along(maze.arms[0])[0]
        to_door = set(world.actions_along(world.route(maze.centre, maze.arms[0][0])))
        (side,) = to_door - {wall}
        hints.append([counts.argmax() == wall, counts.argmin() == (wall + 2) % 4])
        hints[-1].append(counts[side] > counts[(side + 2) % 4])
    commonest, rarest, sideways = np.mean(hints, axis=0)
    assert max(commonest, rarest) < 0.72
    assert sideways == pytest.approx(0.5, abs=0.12)


@pytest.mark.slow
def test_from_a_corner_the_last_legs_and_the_length_do_not_give_the_arms_wall():
    rng, shapes, walls = np.random.default_rng(0), [], []
    for _ in range(400):
        maze = sunburst(7, rng, from_corner=True)
        world = bare(maze.layout)
        route = world.actions_along(maze.corridor)
        legs = [((action - route[-1]) % 4, len(list(leg))) for action, leg in groupby(route)]
        shapes.append([len(route), *np.ravel(legs[-3:])])
        walls.append((world.actions_along(maze.arms[0])[0] - route[-1]) % 4)
    tree = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
    assert cross_val_score(tree, shapes, walls).mean() < 0.55
