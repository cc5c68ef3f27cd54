"""A player that knows the game, but not that numbers have an order."""

from typing import Any

from gymnasium import Space

from tolman_agents.base import Step
from tolman_agents.halma.strategy import Strategy, by_colour, move_of


class Lookup(Strategy):
    """The strategy, with a table in place of "the smaller digit is the crossing".

    For each two digits that it has seen in one colour, the table holds the shortest move that has
    led from there to a hint. Where it has no entry, it moves one cell and looks again.
    """

    version = 1

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.table: dict[frozenset[int], int] = {}

    def observe(self, step: Step) -> None:
        super().observe(step)
        direction, length = move_of(step.action)
        digits = frozenset(by_colour(step.observation)[direction])
        if length in digits and step.next_observation["hint"]:
            self.table[digits] = min(length, self.table.get(digits, length))

    def length(self, ahead: list[int], goal: list[int], sideways: bool) -> int:
        if goal and not sideways:
            return goal[0]
        return ahead[0] if len(set(ahead)) == 1 else self.table.get(frozenset(ahead), 1)
