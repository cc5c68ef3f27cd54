"""HALMA's impostors, whose action is a function of the present panel."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from annotated_types import Interval
from gymnasium import Space
from gymnasium.spaces import MultiDiscrete

from tolman_agents.base import Episode
from tolman_agents.halma.strategy import (
    GOAL_COLOURS,
    GOAL_REWARD,
    Move,
    action_of,
    by_colour,
    move_of,
)
from tolman_experiments.validation.diagnostic import Diagnostic


class PanelRule(Diagnostic):
    """Obeys a hint, or else heads for the goal. It remembers nothing of an episode.

    Args:
        choice: How it picks one of two digits as the place to stop. `shun` avoids the digits from
            `shunned` up, and otherwise guesses. `record` takes the digit whose recorded moves more
            often ended on a hint. `smaller` knows the order, so it is an impostor only in the
            variants `training` and `new`.
        shunned: The lowest digit that `shun` avoids. With 10 it always guesses.
        table: Whether, at a panel of the recordings, it repeats the commonest demonstrated move of
            their later trials.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        choice: Literal["shun", "record", "smaller"] = "shun",
        shunned: Annotated[int, Interval(ge=2, le=10)] = 8,
        table: bool = True,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.choice, self.shunned, self.table = choice, shunned, table
        assert isinstance(action_space, MultiDiscrete)
        self.strides = action_space.nvec[1:] - 1
        self.moves: dict[str, Counter[Move]] = defaultdict(Counter)
        self.offered: Counter[int] = Counter()
        self.right: Counter[int] = Counter()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:
            later, demonstrated = False, episode.action_probabilities.min() == 1
            for step in episode.steps():
                direction, length = move_of(step.action)
                if later and demonstrated and self.table:
                    self.moves[_key(step.observation)][direction, length] += 1
                later |= step.reward > GOAL_REWARD
                if len(digits := set(by_colour(step.observation)[direction])) > 1:
                    self.offered.update(digits)
                    self.right.update(digits & {length} if step.next_observation["hint"] else ())

    def rule(self, observation: Any) -> Any:
        known = self.moves.get(_key(observation))
        move = known.most_common(1)[0][0] if known else self._move(observation)
        return action_of(move, self.strides)

    def _move(self, observation: Any) -> Move:
        digits = by_colour(observation)
        ways = [d for d in range(4) if digits[d]]
        leading = [d for d in ways if digits[GOAL_COLOURS + d]]
        if not (observation["hint"] or leading):  # A dead end.
            direction = int(self.rng.choice(ways))
            return direction, self._stop(digits[direction])
        direction = observation["hint"] - 1 if observation["hint"] else leading[0]
        goal, sideways = digits[GOAL_COLOURS + direction], sum(map(len, digits[GOAL_COLOURS:])) > 1
        if goal and not sideways and goal[0] <= max(digits[direction]):
            return direction, goal[0]
        return direction, self._stop(digits[direction])

    def _stop(self, digits: list[int]) -> int:
        def merit(digit: int) -> float:
            if self.choice == "record":
                return self.right[digit] / (1 + self.offered[digit])
            return -digit if self.choice == "smaller" else digit < self.shunned

        return int(max(self.rng.permutation(digits).tolist(), key=merit))


def _key(observation: Any) -> str:
    return str((sorted(observation["digits"].tolist()), int(observation["hint"])))
