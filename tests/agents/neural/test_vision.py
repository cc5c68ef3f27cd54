from functools import partial

import numpy as np
import pytest
from gymnasium import spaces

from tolman import Context, Episode
from tolman_agents.dqn import DQN
from tolman_agents.recurrent import Recurrent
from tolman_agents.transformer import Transformer


def spot(colour, rng):
    image = np.zeros((24, 24, 3), np.uint8)
    y, x = rng.integers(2, 17, size=2)
    image[y : y + 4, x : x + 4, colour] = 255
    return image


@pytest.mark.parametrize("kind", [partial(DQN, batch_size=16), Recurrent, Transformer])
def test_a_network_imitates_recorded_moves_from_pixels_wherever_the_mark_is(kind):
    rng = np.random.default_rng(0)
    spaces_ = spaces.Box(0, 255, (24, 24, 3), np.uint8), spaces.MultiDiscrete([3, 4])
    agent = kind(*spaces_, 0, imitation_coef=1, updates_per_step=0.12, learning_rate=0.005)
    agent.learn(
        [
            Episode([spot(colour, rng)] * 2, [[colour, 3 - colour]], [0.0], [1.0], True, True)
            for colour in [0, 1, 2] * 20
        ]
    )
    right = 0
    for colour in [0, 1, 2] * 10:
        agent.begin(seen := spot(colour, rng), Context("probe", True, 1))
        right += agent.act(seen).tolist() == [colour, 3 - colour]
    assert right >= 27
