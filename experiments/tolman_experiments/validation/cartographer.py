"""The solver of the tests of navigation under senses."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_envs.grid import Tile, moved
from tolman_envs.senses import pixels
from tolman_envs.senses.wrappers import AHEAD, Turns
from tolman_experiments.validation.chart import shortest
from tolman_experiments.validation.charting import ORIGIN, Trail, draw_chart, join
from tolman_experiments.validation.diagnostic import Diagnostic
from tolman_experiments.validation.tracking import (
    TURNED,
    Chart,
    Errors,
    Hypothesis,
    Move,
    Sight,
    Tracker,
)

SURPRISE = 0.02
"""The probability that an exit has opened or closed, or that a step leaves the chart."""

RIVALS, UNLIKELY = 6, 0.01
"""The most hypotheses about the goal or the way, and the least relative weight of one."""


class Cartographer(Diagnostic):
    """Charts the exploration, tracks where the goal and it may be, and takes the shortest path.

    It reads any view, and estimates the rates of noise and slip from the recordings. It assumes
    that unseen tiles are open. If a new world starts with a rewarded run, it keeps the chart's
    walls and forgets its symbols.
    """

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.egocentric = isinstance(action_space, Turns)
        self.turns = range(4 if self.egocentric else 1)
        self.chart: Chart = {}
        self.endings: list[Hypothesis] = []
        self.errors, self.symbols, self.exits_hidden = Errors(), 0, False

    def learn(self, episodes: Sequence[Episode]) -> None:
        walks = [episode for episode in episodes if not episode.rewards[-1]]
        firsts = [number for number, walk in enumerate(walks) if walk.new_world]
        if walks := walks[max(firsts, default=0) :]:
            self.exits_hidden = all(_read(walk.observations)[1].all() for walk in walks)
            pieces = []
            for walk in walks:
                piece, self.errors = draw_chart(self._trail(walk), self.errors)
                pieces.append(piece)
            self.chart = join([piece for piece in pieces if piece] or [{}], self.turns)
            self.symbols = len({mark.symbol for mark in self.chart.values()})
        if self.chart and (run := episodes[-1]).rewards[-1]:
            if run.new_world:
                self.chart = {tile: m._replace(symbol=None) for tile, m in self.chart.items()}
            tracker = self._track(self._trail(run), [Hypothesis(1.0, ORIGIN, 0, self.chart)])
            self.endings = [h._replace(goal=h.tile) for h in _likeliest(tracker)]

    def begin(self, observation: Any, context: Context) -> None:
        self.heading, self.sights = AHEAD, [self._sight(*_read(observation), AHEAD)]
        self.directions: list[int] = []
        self.tracker: Tracker | None = None

    def observe(self, step: Step) -> None:
        direction = (step.action + self.heading - AHEAD) % 4
        self.heading = direction if self.egocentric else AHEAD
        sight = self._sight(*_read(step.next_observation), self.heading)
        if self.tracker:
            self.tracker.follow(Move(direction, sight, may_slip=True, may_bump=True))
        else:
            self.sights.append(sight)
            self.directions.append(direction)

    def rule(self, observation: Any) -> int | None:
        if not self.tracker:
            self.tracker = self._track(_scripted(self.sights, self.directions), self.endings)
        votes = np.zeros(4)
        for pose in _likeliest(self.tracker):
            if route := _route(pose):
                votes[(route[0] - pose.turn - self.heading + AHEAD) % 4] += pose.weight
        return int(votes.argmax()) if votes.any() else None

    def _track(self, trail: Trail, worlds: list[Hypothesis]) -> Tracker:
        """Follow a trail that may start at any pose in any of these charts."""
        poses = [
            Hypothesis(world.weight, tile, turn, world.chart, world.goal, world.signature)
            for world in worlds
            for tile, turn in product(world.chart, self.turns)
        ]
        tracker = Tracker(poses, self.symbols, self.errors, SURPRISE)
        tracker.look(trail.first)
        for move in trail.moves:
            tracker.follow(move)
        return tracker

    def _trail(self, episode: Episode) -> Trail:
        directions, headings = episode.actions, np.full(len(episode) + 1, AHEAD)
        if self.egocentric:
            headings[1:] = directions = (AHEAD + np.cumsum(directions - AHEAD)) % 4
        columns = (*_read(episode.observations), headings)
        return _scripted([*map(self._sight, *(c.tolist() for c in columns))], directions.tolist())

    def _sight(self, symbol: Any, exits: Any, heading: int) -> Sight:
        mask = int(exits[0] + 2 * exits[1] + 4 * exits[2] + 8 * exits[3])
        return Sight(int(symbol), None if self.exits_hidden else TURNED[mask][heading - AHEAD])


def _read(seen: Any) -> tuple[Any, Any]:
    return (seen["symbol"], seen["exits"]) if isinstance(seen, dict) else pixels.read(seen)


def _scripted(sights: list[Sight], directions: list[int]) -> Trail:
    """A script repeats a move that fails, and walks into no wall that is not in sight."""
    steps = zip(sights, directions, sights[1:], [*directions[1:], None], strict=False)
    moves = [
        Move(way, after, way == following, not (before.exits or 15) >> way & 1)
        for before, way, after, following in steps
    ]
    return Trail(sights[0], moves)


def _likeliest(tracker: Tracker) -> list[Hypothesis]:
    return [h for h in tracker.hypotheses[:RIVALS] if h.weight > UNLIKELY]


def _route(pose: Hypothesis) -> list[int] | None:
    chart = pose.chart
    reach = 1 + max(abs(row) + abs(column) for row, column in chart)

    def optimistic_moves(tile: Tile) -> dict[int, Tile]:
        unseen = 15 if abs(tile[0]) + abs(tile[1]) <= reach else 0
        exits = chart[tile].exits if tile in chart else unseen
        return {way: moved(tile, way) for way in range(4) if exits >> way & 1}

    return shortest(pose.tile, pose.goal, optimistic_moves)
