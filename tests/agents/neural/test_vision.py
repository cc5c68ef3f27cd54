from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces

from tolman import Context, Episode
from tolman_agents.dqn import DQN
from tolman_agents.neural.encoding import Image
from tolman_agents.neural.networks import seeded
from tolman_agents.neural.vision import ConvInput
from tolman_agents.recurrent import Recurrent
from tolman_agents.transformer import Transformer


def spot(colour, rng):
    image = np.zeros((24, 24, 3), np.uint8)
    y, x = rng.integers(2, 17, size=2)
    image[y : y + 4, x : x + 4, colour] = 255
    return image


@pytest.mark.parametrize("ink", [0, 0.003, 0.1, 1])
@pytest.mark.parametrize("shape", [(24, 31, 3), (16, 16, 1)])
def test_skipping_black_patches_and_repeated_images_changes_no_output_and_no_gradient(ink, shape):
    with seeded(0):
        image = Image(0, shape)
        layer, back = ConvInput(image.size, 4, image), torch.randn(5, 64)
        for weight in layer.parameters():  # With biases, black patches respond too.
            torch.nn.init.normal_(weight, std=0.1)
        images = torch.randint(256, (3, *shape)) * (torch.rand(3, *shape) < ink)
    images = images[[0, 1, 0, 2, 1]].float()
    found, expected = (
        (output, torch.autograd.grad(output, list(layer.filters.parameters()), back))
        for output in (layer.pooled(images), layer.convolved(images))
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_only_images_multiply_the_updates_on_recordings():
    image, counts = spot(0, np.random.default_rng(0)), []
    for seen in (image, image[0, 0]):
        space = spaces.Box(0, 255, seen.shape, np.uint8)
        agent = DQN(space, spaces.Discrete(2), 0, updates_per_step=1, min_steps=2, vision_factor=2)
        agent.learn([Episode([seen] * 2, [0], [0.0], [1.0], True, True)])
        counts.append(agent.updates)
    assert counts == [4, 2]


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
