"""Demonstrations: the strategy of HALMA's authors, with some random actions."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tolman_envs.halma.game import Halma
from tolman_envs.sampling import rejection_sample
from tolman_envs.world import Ints
from tolman_experiments.episodes import Transition, play, to_recording
from tolman_experiments.halma.pairs import HeldOut
from tolman_experiments.phases import Recording


def demonstrator_action(game: Halma) -> Ints:
    """Return the optimal action, except that in the first trial it stops at every crossing."""
    direction, length = game.maze.route(game.place)[0]
    crossing, _ = game.maze.distances(game.place, direction)
    return game.action(direction, min(length, crossing or length) if game.trial == 0 else length)


def avoids_links(game: Halma, reserved: HeldOut) -> bool:
    """Whether the noise-free demonstration links no AnT pair: see `HeldOut.linked`."""
    return _record(game, 0, reserved, np.random.default_rng(0)) is not None


def record(game: Halma, slips: float, reserved: HeldOut, rng: np.random.Generator) -> Recording:
    """Record an episode with random actions at the rate `slips`, that links no AnT pair."""
    return rejection_sample(lambda: _record(game, slips, reserved, rng), "episode without a link")


def _record(
    game: Halma, slips: float, reserved: HeldOut, rng: np.random.Generator
) -> Recording | None:
    first, _ = game.reset(seed=int(rng.integers(2**31)))
    start = game.place
    places, steps = zip(*((game.place, step) for step in _steps(game, slips, rng)), strict=True)
    if any(reserved.linked(game.maze, *move) for move in pairwise([start, *places])):
        return None
    return to_recording(game, first, steps, new_world=True)


def _steps(game: Halma, slips: float, rng: np.random.Generator) -> Iterator[Transition]:
    sizes = game.action_space.nvec
    by_chance = slips / math.prod(sizes.tolist())
    while True:
        meant = demonstrator_action(game)
        action = rng.integers(sizes) if rng.random() < slips else meant
        probability = by_chance + (1 - slips if np.array_equal(action, meant) else 0)
        yield (step := play(game, action, probability))
        if step.terminated or step.truncated:
            return
