"""The built-in senses, as `gymnasium.make` gives them."""

from collections import Counter
from itertools import product

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tolman_envs.registered import GridEnv
from tolman_envs.senses import pixels
from tolman_envs.senses.wrappers import AHEAD, BACK


def roam(steps, **senses):
    """The env, and its observations and infos under one sequence of random actions."""
    env = gymnasium.make("tolman/LandmarkGrid-v0", world_seed=0, max_episode_steps=-1, **senses)
    env.reset(seed=1)
    return env, [env.step(a)[::4] for a in np.random.default_rng(0).integers(4, size=steps)]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("view", ["allocentric", "egocentric", "pixels"])
def test_it_keeps_to_gymnasium_s_contract(view):
    env = gymnasium.make("tolman/AliasedGrid-v0", noise=0.3, slip=0.3, view=view)
    check_env(env, skip_render_check=True)
    assert gymnasium.make(env.spec).spec == env.spec
    for _ in range(20):
        with pytest.raises(ValueError, match="not in Discrete"):
            env.step(4)


def test_misreads_are_fresh_uniform_and_nested_across_levels():
    wrong = {}
    for noise in (0.1, 0.3):
        env, steps = roam(6000, noise=noise)
        truth = env.unwrapped.world.symbols[[info["place"] for _, info in steps]]
        read = np.array([seen["symbol"] for seen, _ in steps])
        wrong[noise] = read != truth
        assert wrong[noise].mean() == pytest.approx(noise, abs=0.02)
    assert wrong[0.3][wrong[0.1]].all()
    assert wrong[0.3][1:][wrong[0.3][:-1]].mean() == pytest.approx(0.3, abs=0.04)
    counts = Counter(read[wrong[0.3]].tolist())
    assert len(counts) == 49
    assert max(counts.values()) < 2 * wrong[0.3].sum() / 49


def test_a_slip_stays_put():
    _, steps = roam(4000, slip=0.2)
    slips = [t for t, (_, info) in enumerate(steps) if t and info.get("slipped")]
    assert len(slips) / 4000 == pytest.approx(0.2, abs=0.02)
    assert all(steps[t][1]["place"] == steps[t - 1][1]["place"] for t in slips)


def test_the_egocentric_view_has_no_compass():
    env, moves = gymnasium.make("tolman/LandmarkGrid-v0", world_seed=0, view="egocentric"), []
    positions = env.unwrapped.world.layout.positions
    for seed in range(400):
        seen, before = env.reset(seed=seed)
        after, *_, info = env.step(AHEAD)
        assert (info["place"] != before["place"]) == seen["exits"][AHEAD]
        if seen["exits"][AHEAD]:
            assert after["exits"][BACK]
            assert env.step(BACK)[-1] == before
            moves.append(tuple(positions[info["place"]] - positions[before["place"]]))
    assert [n / len(moves) for n in Counter(moves).values()] == pytest.approx([0.25] * 4, abs=0.08)


def test_a_picture_shows_the_symbol_and_the_exits():
    shown = list(product([*range(50), 250_000], product((0, 1), repeat=4)))
    symbols, exits = pixels.read(np.array([pixels.draw(s, bytes(e)) for s, e in shown]))
    assert list(zip(symbols.tolist(), map(tuple, exits.tolist()), strict=True)) == shown


@pytest.mark.parametrize("bad", [{"noise": 1.1}, {"slip": 1}, {"slip": -0.1}, {"view": "sonar"}])
def test_a_bad_setting_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        gymnasium.make("tolman/AliasedGrid-v0", **bad)


def test_the_bare_class_does_not_ignore_a_sense():
    with pytest.raises(TypeError, match="noise"):
        GridEnv(noise=0.1)
