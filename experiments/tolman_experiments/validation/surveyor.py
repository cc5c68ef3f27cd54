"""The solver of the tests of navigation."""

from collections.abc import Sequence
from typing import Any

from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_envs.grid import moved
from tolman_experiments.validation.chart import Node, Percept, PlaceMap, Trajectory, shortest
from tolman_experiments.validation.diagnostic import Diagnostic


class Surveyor(Diagnostic):
    """Builds a map by path integration, localises itself on it, and takes the shortest path.

    It assumes that unseen tiles are open. If a new world starts with a rewarded run whose actions
    fit the old map, it keeps the map and localises by actions alone.
    """

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.chart = PlaceMap(self.on_grid)
        self.transferred = False
        self.runs: list[tuple[list[Node], list[int]]] = []

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes if self.among_places else ():
            steps = list(episode.steps())
            trail = Trajectory([Percept.of(steps[0].observation)])
            for step in steps:
                trail.follow(step)
            rewarded = bool(episode.rewards[-1])
            if episode.new_world:
                self.transferred = rewarded
            nodes = None
            if rewarded:
                nodes = self._locate(trail)
            elif not episode.new_world:
                nodes = self.chart.match_overlap(trail) or self._locate(trail)
            if nodes is None:
                self.chart, self.transferred = PlaceMap(self.on_grid), False
                nodes = self.chart.integrate(trail)
            self.chart.add(trail, nodes)
            if rewarded:
                self.chart.goal = nodes[-1]
                self.runs.append((nodes, trail.actions))

    def begin(self, observation: Any, context: Context) -> None:
        self.trail = Trajectory([Percept.of(observation)] if self.among_places else [])
        self.plan: list[int] = []

    def observe(self, step: Step) -> None:
        if self.among_places:
            self.trail.follow(step)
            if not step.observation["exits"][step.action]:
                self.plan = []

    def rule(self, observation: Any) -> int | None:
        if not self.plan and self.chart.goal is not None and (nodes := self._locate(self.trail)):
            self.plan = self.route(nodes) or []
        return self.plan.pop(0) if self.plan else None

    def route(self, nodes: list[Node]) -> list[int] | None:
        """Return the actions to take from the last of `nodes`, this episode's places so far."""
        percepts = self.chart.percepts | dict(zip(nodes, self.trail.percepts, strict=True))
        if not self.on_grid or all(all(percept.exits) for percept in self.trail.percepts):
            return shortest(nodes[-1], self.chart.goal, self.chart.walked)
        reach = 1 + max(abs(row) + abs(column) for row, column in percepts)

        def optimistic_moves(tile: Node) -> dict[int, Node]:
            unseen = (abs(tile[0]) + abs(tile[1]) <= reach,) * 4
            exits = percepts[tile].exits if tile in percepts else unseen
            return {action: moved(tile, action) for action in range(4) if exits[action]}

        return shortest(nodes[-1], self.chart.goal, optimistic_moves)

    def _locate(self, trail: Trajectory) -> list[Node] | None:
        return (
            self.chart.match_moves(trail) if self.transferred else self.chart.match_percepts(trail)
        )
