"""Recorded play: its authors' strategy, with slips."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tolman_envs.halma.game import Halma
from tolman_envs.sampling import first_fit
from tolman_envs.world import Ints
from tolman_experiments.episodes import Played, play, recorded
from tolman_experiments.halma.pairs import Reserved
from tolman_experiments.phases import Recording


def careful_action(game: Halma) -> Ints:
    """The best move, but in the first trial no further than the next crossing."""
    direction, length = game.maze.route(game.place)[0]
    crossing, _ = game.maze.distances(game.place, direction)
    return game.action(direction, min(length, crossing or length) if game.trial == 0 else length)


def teaches_no_link(game: Halma, reserved: Reserved) -> bool:
    """Whether play without a slip keeps the digits of each AnT pair apart."""
    return _record(game, 0, reserved, np.random.default_rng(0)) is not None


def record(game: Halma, slips: float, reserved: Reserved, rng: np.random.Generator) -> Recording:
    """A share `slips` of the actions are random. An episode that links an AnT pair is redrawn."""
    return first_fit(lambda: _record(game, slips, reserved, rng), "episode without a link")


def _record(
    game: Halma, slips: float, reserved: Reserved, rng: np.random.Generator
) -> Recording | None:
    first, _ = game.reset(seed=int(rng.integers(2**31)))
    start = game.place
    places, steps = zip(*((game.place, step) for step in _steps(game, slips, rng)), strict=True)
    if any(reserved.linked(game.maze, *move) for move in pairwise([start, *places])):
        return None
    return recorded(game, first, steps, new_world=True)


def _steps(game: Halma, slips: float, rng: np.random.Generator) -> Iterator[Played]:
    sizes = game.action_space.nvec
    by_chance = slips / math.prod(sizes.tolist())
    while True:
        meant = careful_action(game)
        action = rng.integers(sizes) if rng.random() < slips else meant
        yield (step := play(game, action, by_chance + (1 - slips) * np.array_equal(action, meant)))
        if step.terminated or step.truncated:
            return
