"""Train once, in the training mazes alone. Then probe in those, in new ones and in three tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, islice, repeat
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, Interval

from tolman_envs.halma.game import EPISODE_STEPS, STRIDE, Games, Halma
from tolman_envs.halma.generator import draw_maze
from tolman_envs.halma.maze import SIDE, Digit, Maze, Pair
from tolman_envs.halma.mnist import Pool
from tolman_envs.sampling import Split, shuffled
from tolman_experiments.halma.measures import MEASURES, efficiency, first_attempt, goals
from tolman_experiments.halma.pairs import PAIRS, PROBED, Reserved, reserve
from tolman_experiments.halma.recordings import record, teaches_no_link
from tolman_experiments.phases import Arm, Labels, Practice, Probe, Replay, Scorer, Test
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class Generalisation(Test):
    """Each of the training `mazes` is recorded once without slips, and `repeats` times with them.

    Then come `practice` steps, and `probes` episodes in each variant. In `training` and `new`, the
    score is the efficiency of later trials, when a maze is known. In `ST`, `AfT` and `AnT`, each
    maze opens with a turn that only its pair of digits gives, and the score is the first attempt.
    """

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
        reserved, rng = reserve(seeds.rng("pairs")), seeds.rng("recordings")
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
        self, family: Games, reserved: Reserved, training: Sequence[Maze], seeds: Seeds
    ) -> Iterator[Probe]:
        rng = seeds.rng("probes")
        met = {maze.layout.fingerprint for maze in training}
        panels = {_panel(maze, place) for maze in training for place in range(maze.layout.places)}

        def probe(variant: str, maze: Maze, pool: Pool, labels: Labels, **scorers: Scorer) -> Probe:
            game, measures = family.game(maze, pool), scorers | MEASURES
            return Probe(game, [], EPISODE_STEPS, measures, labels, variant=variant, new_world=True)

        def new(opening: Pair | None, suits: Callable[[Maze], bool] = lambda maze: True) -> Maze:
            def fits(maze: Maze) -> bool:
                # A goal as far as the wall would tell, by its digit, which of the pair is the wall.
                fair = not opening or maze.offsets[maze.start][maze.ways[maze.start]] != opening[1]
                return fair and maze.layout.fingerprint not in met and suits(maze)

            maze = draw_maze(rng, seeds.split, opening, fits)
            met.add(maze.layout.fingerprint)
            return maze

        def strange_at_first_sight(maze: Maze) -> bool:
            return reserved.hidden_in(maze) and _panel(maze, maze.start) not in panels

        later = MEASURES["later_efficiency"]
        for maze in islice(cycle(training), self.probes):
            yield probe("training", maze, "training", {}, score=later, mastery=goals)
        for _ in range(self.probes):
            yield probe("new", new(None, reserved.hidden_in), seeds.split, {}, score=later)
        seen = [pair for pair in shuffled(reserved.taught, rng) if pair in PROBED]
        for variant, pairs, suits in (
            ("ST", seen, [strange_at_first_sight]),
            ("AfT", reserved.affordance, []),
            ("AnT", reserved.analogy, []),
        ):
            for turn, wall in islice(cycle(pairs), self.probes):
                maze, labels = new((turn, wall), *suits), {"turn": turn, "wall": wall}
                yield probe(variant, maze, seeds.split, labels, score=first_attempt)


def _training_mazes(
    count: int, reserved: Reserved, split: Split, rng: np.random.Generator
) -> list[Maze]:
    """One that opens with each taught pair, and the rest as they come, in random order."""
    mazes: dict[str, Maze] = {}

    def suits(maze: Maze) -> bool:
        return (
            maze.layout.fingerprint not in mazes
            and reserved.hidden_in(maze)
            and teaches_no_link(Halma(maze), reserved)
        )

    for opening in islice(chain(reserved.taught, repeat(None)), count):
        maze = draw_maze(rng, split, opening, suits)
        mazes[maze.layout.fingerprint] = maze
    return shuffled(list(mazes.values()), rng)


def _panel(maze: Maze, place: int) -> tuple[Digit, ...]:
    return tuple(maze.digits(place))
