"""Impostors that head off in a direction remembered from the rewarded route."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any, Literal

from gymnasium import Space

from tolman_agents.base import Context, Episode
from tolman_envs.mazes.sunburst import RADIUS
from tolman_experiments.validation.diagnostic import Diagnostic

Direction = Literal[
    "first", "second", "middle", "last_but_one", "last", "longest", "commonest", "rarest"
]


class Heading(Diagnostic):
    """Keeps to one direction of the rewarded route, and sidesteps walls.

    The route is the longest suffix that all rewarded runs share.

    Args:
        heading: Whether to take the route's first, last or most common direction.
        opposite: Whether to go the opposite way instead.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        heading: Literal["first", "last", "commonest"],
        opposite: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.kind, self.opposite = heading, opposite
        self.heading: int | None = None

    def learn(self, episodes: Sequence[Episode]) -> None:
        if self.on_grid and (route := _shared_ending(episodes)):
            heading = _direction(self.kind, route)
            self.heading = (heading + 2) % 4 if self.opposite else heading

    def rule(self, observation: Any) -> int | None:
        if self.heading is None:
            return None
        if observation["exits"][self.heading]:
            return self.heading
        sideways = [a for a in range(4) if observation["exits"][a] and (a - self.heading) % 2]
        return int(self.rng.choice(sideways)) if sideways else None


class TwoHeadings(Diagnostic):
    """Chooses a wall by one direction of the rewarded route, and one of its two doors by another.

    Args:
        wall: Which direction gives the wall: that of the route's `first`, `second`, `last_but_one`,
            `last` or `longest` leg, of its `middle` step, or its `commonest` or `rarest`.
        wall_turn: Quarter turns to the right that are added to it.
        side: Which direction gives the door, likewise. If that is not along the wall, it guesses.
        side_turn: Quarter turns to the right that are added to that.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        wall: Direction = "rarest",
        wall_turn: int = 2,
        side: Direction = "commonest",
        side_turn: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.rules = (wall, wall_turn), (side, side_turn)
        self.route: list[int] = []

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.route = _shared_ending(episodes) if self.on_grid else []

    def begin(self, observation: Any, context: Context) -> None:
        self.plan: list[int] = []
        if self.route:
            wall, side = ((_direction(kind, self.route) + turn) % 4 for kind, turn in self.rules)
            if (side - wall) % 2 == 0:
                side = (wall + int(self.rng.choice([1, 3]))) % 4
            self.plan = [side, *[wall] * (RADIUS + 1)]

    def rule(self, observation: Any) -> int | None:
        return self.plan.pop(0) if self.plan else None


def _shared_ending(episodes: Sequence[Episode]) -> list[int]:
    """Return the longest sequence of actions with which every rewarded run ends."""
    runs = [episode.actions[::-1].tolist() for episode in episodes if episode.rewards[-1]]
    alike = takewhile(lambda moves: len(set(moves)) == 1, zip(*runs, strict=False))
    return [moves[0] for moves in alike][::-1]


def _direction(kind: Direction, route: list[int]) -> int:
    legs = [list(leg) for _, leg in groupby(route)]
    return {
        "first": route[0],
        "second": legs[:2][-1][0],
        "middle": route[len(route) // 2],
        "last_but_one": legs[-2:][0][0],
        "last": route[-1],
        "longest": max(legs, key=len)[0],
        "commonest": Counter(route).most_common(1)[0][0],
        "rarest": min(range(4), key=route.count),
    }[kind]
