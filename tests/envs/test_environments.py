import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from tolman_envs.env import Navigation
from tolman_envs.grid import lay_out
from tolman_envs.world import World

IDS = sorted(name for name in gymnasium.registry if name.startswith("tolman/"))
STAYING = [name for name in IDS if "Halma" not in name and "Conan" not in name]
"""The environments that keep their world from one episode to the next."""


def world_after(env, seed):
    env.reset(seed=seed)
    return env.unwrapped.fingerprint


def play(env, steps):
    seen = []
    env.action_space.seed(0)
    for _ in range(steps):
        seen.append(env.step(env.action_space.sample()))
        if any(seen[-1][2:4]):
            env.reset()
    return seen


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_passes_check_env(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize("name", IDS)
def test_a_pickled_environment_goes_on_alike(name):
    env = gymnasium.make(name)
    env.reset(seed=1)
    play(env, 5)
    twin = pickle.loads(pickle.dumps(env))
    assert data_equivalence(play(env, 40), play(twin, 40))


@pytest.mark.parametrize("name", IDS)
def test_renders_follow_the_seed(name):
    for mode, kind in (("ansi", str), ("rgb_array", np.ndarray)):
        env = gymnasium.make(name, render_mode=mode)
        frames = []
        for seed in (1, 2, 1):
            env.reset(seed=seed)
            frames.append(env.render())
        assert isinstance(frames[0], kind)
        assert np.array_equal(frames[0], frames[2])
        assert not np.array_equal(frames[0], frames[1])


def test_imports_load_nothing_heavy():
    program = (
        "import sys, gymnasium, tolman, tolman_envs\n"
        f"for name in {IDS}: gymnasium.make(name).reset(seed=0)\n"
        "print(sorted({'ray', 'torch', 'mlflow', 'hydra', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_moves_walls_and_the_goal():
    layout, _ = lay_out([[(0, 0), (0, 1), (1, 1)]])
    env = Navigation(World(layout, np.array([0, 1, 0]), 2), goal=2, start=0, render_mode="ansi")
    first, _ = env.reset()
    assert first["exits"].tolist() == [0, 0, 1, 0]
    assert env.render() == "#####\n#@ 1#\n### #\n###*#\n#####\n"
    assert env.step(0)[1:] == (0, False, False, {"place": 0})
    assert env.step(2)[0]["symbol"] == 1
    assert env.step(3)[1:] == (1, True, False, {"place": 2})


def test_an_observation_gives_no_way_into_the_world():
    env = gymnasium.make("tolman/AliasedGrid-v0").unwrapped
    observation, _ = env.reset(seed=0)
    assert observation["exits"].base is None


@pytest.mark.parametrize("world_seed", [0, 3])
@pytest.mark.parametrize("name", STAYING)
def test_a_world_seed_pins_the_world_of_that_seed(name, world_seed):
    free, pinned = gymnasium.make(name), gymnasium.make(name, world_seed=world_seed)
    assert {world_after(pinned, seed) for seed in (None, 0, 1)} == {world_after(free, world_seed)}


@pytest.mark.parametrize("name", STAYING)
def test_a_reset_without_a_seed_stays_in_the_world(name):
    env = gymnasium.make(name)
    assert world_after(env, None) == world_after(env, None)
    assert world_after(env, 1) == world_after(env, None) != world_after(env, 2)


@pytest.mark.parametrize("name", IDS)
def test_unseeded_copies_get_worlds_of_their_own(name):
    """There are only about 1,260 development series, so two of the eight may coincide."""
    envs = gymnasium.make_vec(name, 8)
    envs.reset()
    assert len({env.unwrapped.fingerprint for env in envs.envs}) > 4


@pytest.mark.parametrize("name", IDS)
def test_frames_keep_one_size_across_resets(name):
    """`RecordVideo` needs this."""
    env, shapes = gymnasium.make(name, render_mode="rgb_array"), set()
    for seed in range(8):
        env.reset(seed=seed)
        shapes.add(env.render().shape)
        play(env, 3)
        shapes.add(env.render().shape)
    assert len(shapes) == 1
