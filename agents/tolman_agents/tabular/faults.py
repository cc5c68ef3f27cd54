"""Notices from recordings that symbols are misread or that moves fail. No rate is given."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from math import sqrt
from statistics import fmean
from typing import Any

from tolman_agents.base import Episode, Step
from tolman_agents.tabular.observations import as_key, symbol_of

ENOUGH = 20
"""The fewest cases from which anything is concluded."""

NEARLY_ALWAYS = 0.9
"""Among 16 aliased symbols, the commonest next symbol comes about two times in three."""

PATIENCE = 2
"""Where no wall shows, a move that fails this often in a row has met one."""


def misreading(episodes: Iterable[Episode]) -> float:
    """The share of misread symbols, from how often a step and its undoing disagree.

    It is 0 unless every action has another that undoes it about as often as the rest do.
    """
    outcomes: dict[tuple[int, int], list[bool]] = defaultdict(list)
    for episode in episodes:
        for there, back in pairwise(episode.steps()):
            returned = as_key(there.observation) == as_key(back.next_observation)
            outcomes[there.action, back.action].append(returned)
    undone = {action: 0.0 for action, _ in outcomes}
    for (action, other), cases in outcomes.items():
        if action != other and len(cases) >= ENOUGH:
            undone[action] = max(undone[action], fmean(cases))
    rates = list(undone.values())
    if not rates or min(rates) <= max(max(rates) / 1.5, 1 / 4):
        return 0.0
    return 1 - sqrt(fmean(rates))  # Both readings must be right.


class Slips:
    """Tells a failed move by its unchanged symbol, if the recordings show that to be the sign.

    They do if symbols are landmarks, since a symbol and an action nearly always predict which other
    comes next, and yet some steps change nothing.
    """

    def __init__(self, episodes: Sequence[Episode] = ()) -> None:
        steps = [step for episode in episodes for step in episode.steps()]
        self.walls_shown = any(_closed(step.observation) for step in steps)
        self.failures = 0
        following: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
        moves = [step for step in steps if not _unchanged(step)]
        for step in moves:
            move = symbol_of(step.observation), step.action
            following[move][symbol_of(step.next_observation)] += 1
        common = [after for after in following.values() if after.total() >= ENOUGH / 2]
        predicted = sum(max(after.values()) for after in common)
        self.noticed = (
            len(moves) < len(steps)
            and len(common) >= ENOUGH
            and predicted > NEARLY_ALWAYS * sum(after.total() for after in common)
        )

    def failed(self, step: Step, *, chosen: bool) -> bool:
        """Whether a step, whose action is an index, slipped. A `chosen` one may meet a wall."""
        if not (self.noticed and _unchanged(step)):
            self.failures = 0
            return False
        if self.walls_shown:
            return step.action not in _closed(step.observation)
        self.failures = (self.failures + chosen) % PATIENCE
        return not chosen or self.failures > 0


class Landmarks:
    """Tells a known place with new exits from a misreading, if the recordings have misreadings.

    Both show a landmark with unusual exits, but only the first comes next to its usual neighbour.
    """

    def __init__(self, episodes: Sequence[Episode] = ()) -> None:
        steps = [step for e in episodes for step in e.steps()] if misreading(episodes) else []
        arrivals = [step.next_observation for step in steps]
        counts = Counter(map(as_key, arrivals))
        ranked = sorted(arrivals, key=lambda seen: counts[as_key(seen)])
        self.usual = {symbol_of(seen): seen for seen in ranked}
        self.noticed = sum(counts[as_key(seen)] for seen in self.usual.values()) > len(steps) / 2
        self.passages = Counter(
            frozenset(map(symbol_of, (step.observation, step.next_observation))) for step in steps
        )
        self.last: Any = None
        self.taken_for: Any = None

    def recognised(self, observation: Any) -> Any:
        """The usual observation of the place, if this is one that is expected. Otherwise itself."""
        if not self.noticed:
            return observation
        if as_key(observation) != as_key(self.last):
            symbol = symbol_of(observation)
            expected = self.passages[frozenset((symbol_of(self.last), symbol))] >= ENOUGH / 4
            self.last, self.taken_for = observation, self.usual[symbol] if expected else observation
        return self.taken_for


def _unchanged(step: Step) -> bool:
    alike = symbol_of(step.observation) == symbol_of(step.next_observation)
    return alike and not (step.reward or step.terminated)


def _closed(observation: object) -> list[int]:
    exits = observation.get("exits", ()) if isinstance(observation, dict) else ()
    return [action for action, is_open in enumerate(exits) if not is_open]
