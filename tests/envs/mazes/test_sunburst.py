import numpy as np
from scipy import stats

from tolman_envs.mazes.sunburst import sunburst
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
