import numpy as np
import pytest

from tolman_agents.base import Context, Step
from tolman_envs.env import Navigation
from tolman_envs.grid import lay_out
from tolman_envs.walks import along
from tolman_envs.world import World
from tolman_experiments.navigation import record
from tolman_experiments.validation.recall import Recaller

LEFT, RIGHT, DOWN = 0, 2, 3
SHORT, LONG = [0, 1, 2], [0, 3, 4, 5, 2]
RING = World(
    lay_out([[(0, 0), (0, 1), (0, 2), (1, 2), (1, 1), (1, 0), (0, 0)]])[0], np.arange(6), 6
)


def started(world, walks, run, **settings):
    task = Navigation(world, 2, 0)
    agent = Recaller(task.observation_space, task.action_space, 0, context=0, **settings)
    episodes = [record(RING, along(RING, places)) for places in walks]
    agent.learn([r.episode for r in (*episodes, record(RING, along(RING, run), 2))])
    observation, _ = task.reset()
    agent.begin(observation, Context("probe", False, 20))
    return agent, task, observation


@pytest.mark.parametrize(("backwards", "action"), [(True, RIGHT), (False, DOWN)])
def test_it_takes_the_shortest_stretch_that_it_can_read(backwards, action):
    walks = [SHORT[::-1], LONG]
    agent, _, observation = started(RING, walks, [5, 2], goal_context=0, backwards=backwards)
    assert agent.act(observation) == action


def test_it_drops_a_stretch_that_it_has_seen_blocked():
    unaware, _, observation = started(RING.blocked((1, 2)), [LONG], SHORT)
    assert unaware.act(observation) == RIGHT
    agent, task, observation = started(RING.blocked((1, 2)), [LONG], SHORT)
    for move in (RIGHT, RIGHT, LEFT):
        after, *_ = task.step(move)
        agent.observe(Step(observation, move, 0.0, after, False, False))
        observation = after
    assert agent.act(observation) == DOWN
