"""Impostors that head off in a direction remembered from the rewarded route."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Literal

from gymnasium import Space

from tolman_agents.base import Episode
from tolman_experiments.validation.diagnostic import Diagnostic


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
        runs = [episode.actions[::-1].tolist() for episode in episodes if episode.rewards[-1]]
        alike = takewhile(lambda moves: len(set(moves)) == 1, zip(*runs, strict=False))
        if self.on_grid and (route := [moves[0] for moves in alike][::-1]):
            commonest = Counter(route).most_common(1)[0][0]
            heading = {"first": route[0], "last": route[-1], "commonest": commonest}[self.kind]
            self.heading = (heading + 2) % 4 if self.opposite else heading

    def rule(self, observation: Any) -> int | None:
        if self.heading is None:
            return None
        if observation["exits"][self.heading]:
            return self.heading
        sideways = [a for a in range(4) if observation["exits"][a] and (a - self.heading) % 2]
        return int(self.rng.choice(sideways)) if sideways else None
