"""The fixed exploration policies, and the demonstrations that are made with them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolman_envs.conan.cases import Case, sample_case
from tolman_envs.conan.game import LIMIT, Inquiry
from tolman_envs.conan.notebook import Notebook
from tolman_envs.conan.questions import ANSWER
from tolman_envs.conan.tiles import GROUND, SIGHT, WALKABLE, has_trace
from tolman_envs.grid import MOVES, moved
from tolman_experiments.episodes import Transition, play, to_recording
from tolman_experiments.phases import Recording
from tolman_experiments.seeds import Seeds

RANDOM_STEPS = 200
"""The length of the random explorer's walk. Few vandals walk further."""


def follower(case: Case) -> list[int]:
    """Return the moves of a policy that follows the traces, using only its observations."""
    inquiry = Inquiry(case)
    return [step.action for step in _follow(inquiry, inquiry.reset()[0])]


def random_walk(case: Case, rng: np.random.Generator) -> list[int]:
    """Return the moves of a uniform random walk over the open directions."""
    walkable = np.pad(WALKABLE[case.scene.tiles[..., GROUND]], (0, 1)).tolist()  # Also at −1.
    (row, column), moves = case.scene.start, []
    for draw in rng.random(RANDOM_STEPS).tolist():
        exits = [way for way, (y, x) in enumerate(MOVES) if walkable[row + y][column + x]]
        moves.append(exits[int(draw * len(exits))])
        row, column = moved((row, column), moves[-1])
    return moves


def traces_found(case: Case, moves: Sequence[int]) -> NDArray[np.int64]:
    """Return how many traces each of these open moves brings into view, as the rewards would."""
    places = np.vstack([case.scene.start, np.array(MOVES)[list(moves)]]).cumsum(axis=0)
    rows, columns = has_trace(case.scene.tiles).nonzero()
    near = (abs(rows - places[:, :1]) <= SIGHT) & (abs(columns - places[:, 1:]) <= SIGHT)
    return np.bincount(near.argmax(axis=0)[near.any(axis=0)], minlength=len(places))[1:]


@lru_cache(maxsize=6)
def demonstrations(count: int, visual: bool, seeds: Seeds) -> list[tuple[Case, Recording]]:
    """Return `count` cases with their solutions. Cached, since every agent gets the same."""
    rng = seeds.rng("solved cases")
    cases = (sample_case(rng, seeds.split) for _ in range(count))
    return [(case, _demonstration(case, visual=visual)) for case in cases]


def _demonstration(case: Case, *, visual: bool) -> Recording:
    """Record the trace follower's walk, followed by the correct answer."""
    inquiry = Inquiry(case, visual=visual)
    first, _ = inquiry.reset()
    walk = (play(inquiry, move) for move in follower(case)) if visual else _follow(inquiry, first)
    return to_recording(
        inquiry, first, [*walk, play(inquiry, ANSWER + case.answer)], new_world=True
    )


def _follow(inquiry: Inquiry, first: Any) -> Iterator[Transition]:
    notebook = Notebook()
    notebook.see(first)
    while inquiry.steps < LIMIT - 1 and (move := notebook.lead()) is not None:
        yield (step := play(inquiry, move))
        notebook.see(step.observation)
