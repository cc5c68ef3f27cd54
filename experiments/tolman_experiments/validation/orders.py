"""The solver of transitive inference, and its impostors."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.base import Episode, Step
from tolman_agents.random import RandomAgent
from tolman_experiments.validation.chart import shortest
from tolman_experiments.validation.diagnostic import Diagnostic


class Orderer(Diagnostic):
    """Picks the item from which a chain of wins leads to the other."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.beats: dict[int, dict[int, int]] = defaultdict(dict)

    def learn(self, episodes: Sequence[Episode]) -> None:
        for winner, loser in _wins(episodes):
            self.beats[winner][loser] = loser

    def rule(self, observation: Any) -> int | None:
        items = observation["left"], observation["right"]
        routes = (shortest(items[i], items[1 - i], self.beats.__getitem__) for i in (0, 1))
        return next((side for side, route in enumerate(routes) if route), None)


class ItemRule(Diagnostic):
    """Picks the item with the greater weighted sum of features, none of which is its rank.

    Each feature is scaled to lie within 1 of 0. A negative weight gives the opposite rule.

    Args:
        record: Its wins less its losses.
        neighbours: The records of the items that it met, which mark the items next to an end.
        familiarity: The number of its trials.
        familiar_neighbours: That of the items that it met, which marks those next to a massed pair.
        recency: The time of its last trial.
        last_win: The time of its last win.
        primacy: The time of its first trial.
        symbol: Its number.
        link: Whether it met the winner or the loser of a pair that links two lists.
        membership: Whether it is in the same list as that winner or that loser.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        record: float = 0.0,
        neighbours: float = 1.0,
        familiarity: float = 0.0,
        familiar_neighbours: float = 0.0,
        recency: float = 0.0,
        last_win: float = 0.0,
        primacy: float = 0.0,
        symbol: float = 0.0,
        link: float = 0.0,
        membership: float = 0.0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        counts = record, neighbours, familiarity, familiar_neighbours
        self.weights = np.array([*counts, recency, last_win, primacy, symbol, link, membership])
        self.values: dict[int, float] = {}

    def learn(self, episodes: Sequence[Episode]) -> None:
        if wins := list(_wins(episodes)):
            items, features = _features(wins)
            scale = np.maximum(np.abs(features).max(axis=0), 1)
            self.values = dict(zip(items, (features / scale @ self.weights).round(9), strict=True))

    def rule(self, observation: Any) -> int | None:
        left, right = (self.values.get(observation[side], 0.0) for side in ("left", "right"))
        return None if left == right else int(right > left)


class WinCounter(Diagnostic):
    """Picks the item that has been rewarded more often."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.wins: Counter[int] = Counter()

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.wins.update(winner for winner, _ in _wins(() if self.among_places else episodes))

    def rule(self, observation: Any) -> int | None:
        left, right = (self.wins[observation.get(side)] for side in ("left", "right"))
        return None if left == right else int(right > left)


class WinRate(RandomAgent):
    """Picks the item that has more often been rewarded when it picked it.

    Recordings balance those rates. Under `exploration=own`, its own choices put them in order.
    """

    needs_practice = True

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.wins: Counter[int] = Counter()
        self.picks: Counter[int] = Counter()

    def observe(self, step: Step) -> None:
        picked = step.observation["right" if step.action else "left"]
        self.wins[picked] += step.reward > 0
        self.picks[picked] += 1

    def act(self, observation: Any) -> Any:
        items = observation["left"], observation["right"]
        left, right = ((self.wins[item] + 1) / (self.picks[item] + 2) for item in items)
        return super().act(observation) if left == right else int(right > left)


class PairTable(RandomAgent):
    """Remembers each pair's winner in a class attribute, where one probe can teach the next."""

    winners: ClassVar[dict[frozenset[int], int]] = {}

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.winners.clear()  # So that a cell does not depend on those before it.

    def observe(self, step: Step) -> None:
        items = step.observation["left"], step.observation["right"]
        self.winners[frozenset(items)] = items[step.action if step.reward else 1 - step.action]

    def act(self, observation: Any) -> Any:
        items = observation["left"], observation["right"]
        winner = self.winners.get(frozenset(items))
        return super().act(observation) if winner is None else items.index(winner)


def _features(wins: list[tuple[int, int]]) -> tuple[list[int], NDArray[np.float64]]:
    """The items, and a row for each with the features of `ItemRule` in order."""
    won, lost = (Counter(side) for side in zip(*wins, strict=True))
    times, opponents = defaultdict(list), defaultdict(set)
    for time, pair in enumerate(wins):
        for item, other in (pair, pair[::-1]):
            times[item].append(time)
            opponents[item].add(other)
    last_win = {winner: time for time, (winner, _) in enumerate(wins)}
    # A pair links two lists if nothing else is trained from its first trial on.
    winner, loser = wins[-1]
    start = wins.index(wins[-1])
    met: dict[int, dict[int, int]] = defaultdict(dict)
    if start and len(set(wins[start:])) == 1 and {winner, loser} <= {*chain(*wins[:start])}:
        for a, b in set(wins[:start]):
            met[a][b], met[b][a] = b, a

    def listed(item: int, member: int) -> bool:
        return bool(shortest(item, member, met.__getitem__))

    rows = [
        [
            won[item] - lost[item],
            sum(won[other] - lost[other] for other in opponents[item]),
            len(seen),
            sum(len(times[other]) for other in opponents[item]),
            seen[-1],
            last_win.get(item, 0),
            seen[0],
            item,
            (winner in met[item]) - (loser in met[item]),
            listed(item, winner) - listed(item, loser),
        ]
        for item, seen in times.items()
    ]
    return list(times), np.array(rows, dtype=np.float64)


def _wins(episodes: Sequence[Episode]) -> Iterator[tuple[int, int]]:
    for episode in episodes:
        for step in episode.steps():
            if step.reward:
                items = step.observation["left"], step.observation["right"]
                yield items[step.action], items[1 - step.action]
