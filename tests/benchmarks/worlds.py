"""The speed of stepping, recording and generating. Run it with `make benchmark`."""

import time
import tracemalloc

import gymnasium
import numpy as np
from minigrid.wrappers import RGBImgPartialObsWrapper

import tolman_envs  # noqa: F401
from tolman_envs.families import Grids
from tolman_envs.walks import explore
from tolman_experiments.navigation import record


def seconds(work, repeats=5):
    """The median CPU time of several runs."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return float(np.median(times))


def steps_per_second(env, steps):
    """Through `gymnasium.make`, with its wrappers, random actions and resets."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def play():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / seconds(play)


def generation(side):
    """Seconds and peak bytes for a world with its recorded exploration, over the same ten seeds."""

    def generate():
        for seed in range(10):
            rng = np.random.default_rng(seed)
            world = Grids(side).world(rng, "dev")
            record(world, explore(world, 60 * world.places, rng))

    tracemalloc.start()
    generate()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds(generate, 3) / 10, peak


def main():
    peer = steps_per_second(gymnasium.make("MiniGrid-FourRooms-v0"), 5_000)
    print(f"MiniGrid-FourRooms-v0: {peer:,.0f} steps/s")
    for name in ("AliasedGrid", "LandmarkGrid", "GrowingMaze", "Relational", "Series"):
        ours = steps_per_second(gymnasium.make(f"tolman/{name}-v0"), 50_000)
        print(f"{name}: {ours:,.0f} steps/s, {ours / peer:.0f} times FourRooms")

    noisy = {"id": "tolman/AliasedGrid-v0", "noise": 0.1, "slip": 0.1}
    in_pixels = RGBImgPartialObsWrapper(gymnasium.make("MiniGrid-FourRooms-v0"))
    peers = {"allocentric": peer, "egocentric": peer, "pixels": steps_per_second(in_pixels, 1_000)}
    for view, theirs in peers.items():
        ours = steps_per_second(gymnasium.make(**noisy, view=view), 50_000)
        print(f"noise and slip, {view}: {ours:,.0f} steps/s, {ours / theirs:.0f} times its peer")

    rng = np.random.default_rng(0)
    for side in (7, 41):
        world = Grids(side).world(rng, "dev")
        steps = 60 * world.places
        rate = steps / seconds(lambda w=world, n=steps: record(w, explore(w, n, rng)), 21)
        print(f"recorded exploration at side {side}: {rate:,.0f} steps/s")

    (small_time, small_peak), (large_time, large_peak) = generation(13), generation(41)
    print(
        f"{41**2 / 13**2:.1f} times the places: {large_time / small_time:.1f} times the time "
        f"({large_time * 1000:.0f} ms), {large_peak / small_peak:.1f} times the memory"
    )


if __name__ == "__main__":
    main()
