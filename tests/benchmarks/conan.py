"""Conan's scenes and steps beside Crafter's, whose world generator uses Numba where it can."""

from random import Random

import crafter
import gymnasium
import numba  # noqa: F401  (without it, the comparison would flatter us)
import numpy as np
from worlds import seconds

from tolman_envs.conan.parser import parse
from tolman_envs.conan.scene import sample_scene


def steps_per_second(reset, step, actions):
    """Random actions, without the resets."""
    rng, episodes = np.random.default_rng(0), []
    for _ in range(15):
        reset()
        chosen = rng.integers(actions, size=100).tolist()
        episodes.append(seconds(lambda own=chosen: [step(action) for action in own], 1))
    return 100 / np.median(episodes)


def main():
    peer, rng = crafter.Env(seed=0), Random(0)
    peer.reset()  # Compiles.
    theirs = seconds(peer.reset, 9)
    ours = seconds(lambda: [sample_scene(parse(rng), "dev", rng) for _ in range(100)]) / 100
    print(
        f"A scene: {ours * 1000:.1f} ms, 1/{theirs / ours:.0f} of a reset's {theirs * 1000:.0f} ms"
    )

    theirs = steps_per_second(peer.reset, peer.step, peer.action_space.n)
    for name in ("tolman/Conan-v0", "tolman/ConanVisual-v0"):
        env = gymnasium.make(name)
        env.reset(seed=0)
        ours = steps_per_second(env.reset, env.step, 4)
        print(f"{name}: {ours:,.0f} steps/s, {ours / theirs:.0f} times Crafter's {theirs:,.0f}")


if __name__ == "__main__":
    main()
