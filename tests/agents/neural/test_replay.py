"""The encoding and the replay buffer that the neural agents share."""

import numpy as np
import pytest
from gymnasium import spaces

from tolman_agents.base import Step
from tolman_agents.neural.encoding import Encoding
from tolman_agents.neural.replay import PRIORITY_EPSILON, ReplayBuffer


def filled(*lengths, stride=1):
    """A buffer of truncated episodes in which each observation is the number of its row."""
    buffer = ReplayBuffer(
        Encoding(spaces.Discrete(5000)), 2, stride=stride, priority_exponent=1, return_discount=0.5
    )
    for length in lengths:
        buffer.begin(buffer.size)
        for _ in range(length):
            buffer.add(Step(buffer.size - 1, 0, 0.0, buffer.size, False, False), 1.0)
    return buffer


def test_every_kind_of_part_is_encoded():
    inner = spaces.Dict(level=spaces.Discrete(2, start=5), pose=spaces.Box(-1, 1, (1, 2)))
    encoding = Encoding(spaces.Dict(a=spaces.Discrete(3), b=spaces.MultiBinary(2), c=inner))
    packed = encoding.pack({"a": 1, "b": [1, 0], "c": {"level": 6, "pose": [[0.5, -0.25]]}})
    assert packed.shape == (encoding.packed_width,) == (6,)
    assert encoding.expand(packed).tolist() == [0, 1, 0, 0, 1, 1, 0, 0.5, -0.25]


def test_a_box_alone_is_left_as_it_is():
    encoding = Encoding(spaces.Box(0, 9, (2,)))
    assert encoding.expand(encoding.pack(np.array([3, 4]))[None]).tolist() == [[3, 4]]


def test_a_list_is_read_in_no_order_and_a_row_of_symbols_one_by_one():
    listed = Encoding(spaces.MultiDiscrete([[2, 3]] * 3))
    for rows in ([[1, 0], [0, 2], [1, 0]], [[0, 2], [1, 0], [1, 0]]):
        assert listed.expand(listed.pack(np.array(rows))).tolist() == [0, 0, 1, 2, 0, 0]
    row = Encoding(spaces.MultiDiscrete([2, 3], start=[0, 1]))
    assert row.expand(row.pack(np.array([1, 1]))).tolist() == [0, 1, 1, 0, 0]


def test_an_image_is_shrunk_and_comes_last():
    space = spaces.Box(0, 255, (128, 128, 3), np.uint8)
    image = np.zeros(space.shape, np.uint8)
    image[-2:, -2:, 2] = [[255, 255], [255, 35]]
    encoding = Encoding(spaces.Dict(a=space, b=spaces.MultiBinary(1), c=spaces.Discrete(2)))
    features = encoding.expand(encoding.pack({"a": image, "b": [1], "c": 0}))
    assert encoding.image == (3, (64, 64, 3))
    assert (features[:3].tolist(), features[-1], features.sum()) == ([1, 0, 1], 200, 202)


def test_another_space_is_refused_by_name():
    with pytest.raises(TypeError, match="not Text"):
        Encoding(spaces.Dict(word=spaces.Text(5)))


def test_no_window_joins_two_episodes():
    rows = filled(2, 3).windows(np.array([0, 1, 3, 5]), 3)
    assert rows["observation"][..., 0].tolist() == [
        [0, 1, 2, 2],
        [1, 2, 2, 2],
        [3, 4, 5, 6],
        [5, 6, 6, 6],
    ]
    assert rows["acted"].sum(axis=1).tolist() == [2, 1, 3, 1]


def test_samples_start_at_strides_and_follow_the_errors():
    buffer = filled(4, 3, stride=2)
    buffer.reprioritise(np.array([0, 2, 5, 7]), np.array([0.1, 0.2, 0.3, 0.4]) - PRIORITY_EPSILON)
    counts = np.bincount(buffer.sample(1000, np.random.default_rng(0)))
    assert counts == pytest.approx([100, 0, 200, 0, 0, 300, 0, 400], abs=1)


def test_a_stride_that_grows_is_new_again():
    buffer = filled(2, stride=8)
    buffer.reprioritise(np.array([0]), np.zeros(1))
    buffer.add(Step(2, 0, 1.0, 3, True, False), 1.0)
    assert buffer.priorities[:4].tolist() == [1, 0, 0, 0]


def test_growing_loses_nothing():
    assert filled(3000).rows["observation"][:3001, 0].tolist() == list(range(3001))


def test_rewarded_samples_follow_the_positive_returns_within_their_episodes():
    buffer, rng = filled(3, 1), np.random.default_rng(0)
    assert not len(buffer.sample_rewarded(10, rng))
    buffer.add(Step(5, 0, 1.0, 6, True, False), 1.0)
    buffer.begin(7)
    buffer.add(Step(7, 0, -1.0, 8, True, False), 1.0)
    assert buffer.rows["return"][:9] == pytest.approx([0, 0, 0, 0, 0.5, 1, 0, -1, 0])
    counts = np.bincount(buffer.sample_rewarded(900, rng))
    assert counts == pytest.approx([0, 0, 0, 0, 300, 600], abs=1)


def test_a_recording_is_stored_as_its_steps_would_be_one_by_one():
    whole, stepwise = filled(2, stride=3), filled(2, stride=3)
    steps = [Step(t, t % 2, float(t % 700 == 5), t + 1, t == 2099, False) for t in range(2100)]
    whole.record(steps, np.full(len(steps), 0.5))
    stepwise.begin(0)
    for step in steps:
        stepwise.add(step, 0.5)
    size = stepwise.size
    stepwise.rows["recorded"][3 : size - 1] = True
    assert whole.size == size
    assert (whole.rows[:size] == stepwise.rows[:size]).all()
    assert (whole.priorities[:size] == stepwise.priorities[:size]).all()


def test_a_history_holds_the_latest_step_first_and_nothing_of_another_episode():
    histories = filled(2, 2).histories(np.array([0, 2, 3, 4]), 2).reshape(4, 2, -1)
    steps = [[step.nonzero()[0].tolist() for step in history] for history in histories]
    assert steps == [[[], []], [[1, 5000], [0, 5000]], [[], []], [[3, 5000], []]]
