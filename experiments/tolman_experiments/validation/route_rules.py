"""Impostors that know routes to the goal. They find their place as the surveyor does."""

from typing import Any, Literal

from gymnasium import Space

from tolman_agents.base import Context, Step
from tolman_experiments.validation.chart import Node, shortest
from tolman_experiments.validation.surveyor import Surveyor

Rule = Literal["second", "longest", "depth", "remaining", "parity", "opening"]


class RouteRule(Surveyor):
    """Enters the second route, or the longest if its rule says so, and then acts at random.

    Args:
        rule: When to take the longest route. `second`: never. `longest`: always. `depth`: if the
            block is at least `threshold` steps from the fork. `remaining`: if it is at most that
            far from the goal. `parity`: if its depth is odd. `opening`: if there is an opening
            beside it.
        threshold: The number of steps for `depth` and `remaining`.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rule: Rule,
        threshold: int = 5,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.kind, self.threshold = rule, threshold

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.depth = 0
        self.opening = self.chosen = False

    def observe(self, step: Step) -> None:
        super().observe(step)
        self.depth += 1
        if self.among_places and not step.observation["exits"][step.action]:
            self.depth, self.opening = 0, step.observation["exits"].sum() > 1

    def rule(self, observation: Any) -> int | None:
        action = None if self.chosen else super().rule(observation)
        self.chosen = True
        return action

    def route(self, nodes: list[Node]) -> list[int] | None:
        chart, here = self.chart, nodes[-1]
        lengths = {
            action: len(rest) + 1
            for action, there in chart.walked(here).items()
            if (rest := shortest(there, chart.goal, chart.walked, avoid=here)) is not None
        }
        if not (ranked := sorted(lengths, key=lengths.__getitem__)):
            return None
        longest = {
            "second": False,
            "longest": True,
            "depth": self.depth >= self.threshold,
            "remaining": lengths[ranked[0]] - self.depth <= self.threshold,
            "parity": self.depth % 2 == 1,
            "opening": self.opening,
        }[self.kind]
        return ranked[-1:] if longest else ranked[:2][-1:]


class RouteList(Surveyor):
    """Takes the shortest of the rewarded routes from here that it has not seen blocked."""

    def route(self, nodes: list[Node]) -> list[int] | None:
        percepts = dict(zip(nodes, self.trail.percepts, strict=True))
        routes = []
        for places, actions in self.runs:
            if nodes[-1] in places:
                start = len(places) - 1 - places[::-1].index(nodes[-1])
                moves = zip(places[start:], actions[start:], strict=False)
                if all(
                    place not in percepts or percepts[place].exits[move] for place, move in moves
                ):
                    routes.append(actions[start:])
        return min(routes, key=len, default=None)
