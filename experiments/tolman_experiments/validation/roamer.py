"""A family of impostors that search for the goal by wall following and novelty."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval
from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_agents.settings import Fraction, NonNegative
from tolman_envs.grid import moved
from tolman_experiments.validation.familiarity import Stalling, stretches_of


class Roamer(Stalling):
    """Takes the move that is least visited and nearest its wall, with no idea where the goal is.

    It counts visits within one episode, as the `mapless` reference does. Where exits are hidden,
    an action of its own that leaves the symbol unchanged counts as a wall.

    Args:
        wall: The weight of keeping a wall on the right; if negative, on the left.
        straight: The weight of repeating the last action.
        novelty: The weight of the visits to where a move leads.
        lead_in: What a visit during the lead-in counts for, where one of its own counts 1.
        stall: It stalls unless this share of the lead-in's stretches were recorded. With 0, never.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        wall: Annotated[float, Interval(ge=-10, le=10)] = 0.0,
        straight: Annotated[float, Interval(ge=-10, le=10)] = 0.0,
        novelty: NonNegative = 1.0,
        lead_in: NonNegative = 1.0,
        stall: Fraction = 0.0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.wall, self.straight, self.novelty = wall, straight, novelty
        self.lead_in, self.stall = lead_in, stall
        self.has_tiles = self.on_grid

    def learn(self, episodes: Sequence[Episode]) -> None:
        if self.stall:
            self.familiar |= stretches_of(episodes)

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.here: Any = (0, 0) if self.has_tiles else observation["symbol"]
        self.visits: dict[Any, float] = defaultdict(float, {self.here: 1})
        self.led_to: dict[tuple[Any, int], Any] = {}
        self.heading, self.exits_hidden = 0, True

    def observe(self, step: Step) -> None:
        super().observe(step)
        exits, symbol = step.observation["exits"].tolist(), step.next_observation["symbol"]
        in_control = self.stalls is not None
        self.exits_hidden &= all(exits)
        unchanged = self.exits_hidden and in_control and step.observation["symbol"] == symbol
        there = self.here
        if exits[step.action] and not unchanged:
            there = moved(self.here, step.action) if self.has_tiles else symbol
            self.visits[there] += 1 if in_control else self.lead_in
            self.heading = step.action
        self.led_to[self.here, step.action], self.here = there, there

    def rule(self, observation: Any) -> int | None:
        exits = observation["exits"].tolist()
        ties = self.rng.random(len(exits)).tolist()
        choices = (action for action, is_open in enumerate(exits) if is_open)
        return max(choices, key=lambda action: (self._appeal(action), ties[action]), default=None)

    def _appeal(self, action: int) -> float:
        beyond = moved(self.here, action) if self.has_tiles else None
        if (there := self.led_to.get((self.here, action), beyond)) == self.here:
            return -np.inf
        appeal = self.straight * (action == self.heading) - self.novelty * self.visits[there]
        if self.has_tiles:
            turn = (action - self.heading) * (1 if self.wall > 0 else -1) % 4
            appeal -= abs(self.wall) * (1, 0, 3, 2)[turn]  # To the wall, ahead, away, back.
        return appeal
