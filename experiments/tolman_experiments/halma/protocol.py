"""HALMA's protocol: train once, then probe in training mazes, in new ones and in three tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice, repeat
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Interval

from tolman_envs.halma.game import EPISODE_STEPS, STRIDE, Games, Halma
from tolman_envs.halma.generator import sample_maze
from tolman_envs.halma.maze import SIDE, Digit, Maze, Pair
from tolman_envs.halma.mnist import Pool
from tolman_envs.sampling import Split, shuffled
from tolman_experiments.halma.measures import MEASURES, efficiency, first_attempt, goals
from tolman_experiments.halma.pairs import PAIRS, PROBED, HeldOut, sample_held_out
from tolman_experiments.halma.recordings import avoids_links, record
from tolman_experiments.phases import Arm, Labels, Practice, Probe, Replay, Scorer, Test
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class Generalisation(Test):
    """Demonstrations and practice in training mazes, then probes in five variants.

    In the variants `training` and `new`, the score is the efficiency of the second and third
    trials. In `ST`, `AfT` and `AnT` (the semantic, affordance and analogy tests), each maze opens
    with a turn that only a pair of digits locates, and the score is whether the first move is
    right.

    Attributes:
        mazes: The number of training mazes. Each is recorded once without random actions.
        repeats: The number of further, noisy recordings of each maze.
        slips: The probability of a random action in the noisy recordings.
        practice: Steps of online interaction.
        probes: Evaluation episodes per variant.
    """

    version = 1

    mazes: Annotated[int, Interval(ge=len(PAIRS), le=2000)]
    repeats: Annotated[int, Ge(0)]
    slips: Annotated[float, Interval(ge=0, le=0.9)]
    practice: Annotated[int, Ge(0)]
    probes: Annotated[int, Ge(1)]

    def objection(self, family: Any) -> str | None:
        if not isinstance(family, Games):
            return "it is played in HALMA's own mazes"
        if STRIDE * family.max_opt_len < SIDE - 2:
            return f"its probes ask for moves of {SIDE - 2} cells, and so for max_opt_len 3 or more"
        return None

    def miniature(self) -> Self:
        return replace(self, mazes=len(PAIRS), repeats=0, probes=1)

    def arms(self, family: Games, seeds: Seeds) -> dict[str, Arm]:
        reserved, rng = sample_held_out(seeds.rng("pairs")), seeds.rng("recordings")
        training = _training_mazes(self.mazes, reserved, seeds.split, seeds.rng("training"))
        games = [family.game(maze, "training") for maze in training]
        recordings = [
            record(game, slips, reserved, rng)
            for slips in [0, *[self.slips] * self.repeats]
            for game in games
        ]
        practised = [game for game in games if reserved.unlinkable(game.maze)]
        practice = Practice("training", practised, self.practice, EPISODE_STEPS, efficiency, True)
        probes = self._probes(family, reserved, training, seeds)
        return {"main": Arm([Replay(recordings), practice, *probes])}

    def _probes(
        self, family: Games, reserved: HeldOut, training: Sequence[Maze], seeds: Seeds
    ) -> Iterator[Probe]:
        rng = seeds.rng("probes")
        used = {maze.layout.fingerprint for maze in training}
        panels = {_panel(maze, place) for maze in training for place in range(maze.layout.places)}

        def probe(variant: str, maze: Maze, pool: Pool, labels: Labels, **scorers: Scorer) -> Probe:
            game, measures = family.game(maze, pool), scorers | MEASURES
            return Probe(game, [], EPISODE_STEPS, measures, labels, variant=variant, new_world=True)

        def new(opening: Pair | None, accept: Callable[[Maze], bool] = lambda maze: True) -> Maze:
            def fits(maze: Maze) -> bool:
                # If the goal's offset equalled the wall's distance, it would reveal the answer.
                fair = not opening or maze.offsets[maze.start][maze.ways[maze.start]] != opening[1]
                return fair and maze.layout.fingerprint not in used and accept(maze)

            maze = sample_maze(rng, seeds.split, opening, fits)
            used.add(maze.layout.fingerprint)
            return maze

        def has_novel_first_panel(maze: Maze) -> bool:
            return reserved.absent_from(maze) and _panel(maze, maze.start) not in panels

        later = MEASURES["later_efficiency"]
        for maze in islice(cycle(training), self.probes):
            yield probe("training", maze, "training", {}, score=later, mastery=goals)
        for _ in range(self.probes):
            yield probe("new", new(None, reserved.absent_from), seeds.split, {}, score=later)
        seen = [pair for pair in shuffled(reserved.training_pairs, rng) if pair in PROBED]
        for variant, pairs, accept in (
            ("ST", seen, [has_novel_first_panel]),
            ("AfT", reserved.affordance, []),
            ("AnT", reserved.analogy, []),
        ):
            for turn, wall in islice(cycle(pairs), self.probes):
                maze, labels = new((turn, wall), *accept), {"turn": turn, "wall": wall}
                yield probe(variant, maze, seeds.split, labels, score=first_attempt)


def _training_mazes(
    count: int, reserved: HeldOut, split: Split, rng: np.random.Generator
) -> list[Maze]:
    """Sample a maze that opens with each training pair, fill up to `count`, and shuffle."""
    mazes: dict[str, Maze] = {}

    def accept(maze: Maze) -> bool:
        unused = maze.layout.fingerprint not in mazes
        return unused and reserved.absent_from(maze) and avoids_links(Halma(maze), reserved)

    for opening in islice(chain(reserved.training_pairs, repeat(None)), count):
        maze = sample_maze(rng, split, opening, accept)
        mazes[maze.layout.fingerprint] = maze
    return shuffled(list(mazes.values()), rng)


def _panel(maze: Maze, place: int) -> tuple[Digit, ...]:
    return tuple(maze.digits(place))
