"""Surface statistics of what an agent has seen, as features of each action that it could take.

None sums moves into a position, or finds the present place in a recording. But the counts of
opposite moves in a rewarded run differ by its displacement, so they can be left out. On a grid most
are unchanged by rotating the world.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolman_agents.base import Episode, Step

Floats = NDArray[np.float64]

ORDERS = (0, 1, 2, 3)
"""The numbers of earlier actions in an n-gram."""

KEYS = 2
"""The number of an observation's whole numbers whose record of rewards is kept."""


class Recorded:
    """Statistics of the recordings. A `run` is the last episode that was rewarded.

    Without `counts`, nothing says how often the rewarded episodes took each action.
    """

    def __init__(self, actions: int, episodes: Sequence[Episode], *, counts: bool = True) -> None:
        self.actions = actions
        paid = [episode for episode in episodes if episode.rewards.sum() > 0]
        unpaid = [episode for episode in episodes if episode.rewards.sum() <= 0]
        self.grams = [_grams(group, actions) for group in (paid if counts else [], unpaid)]
        self.tried, self.rewarded = _reward_records(episodes if counts else unpaid)
        run = paid[-1].actions.tolist() if paid else []
        walk = max(unpaid, key=len).actions.tolist() if unpaid else []
        legs, self.longest = _legs(run), _longest(walk, actions)
        longest = _longest(run, actions)
        directions = [action for action, _ in legs]
        headings = [run[:1], *(directions[-n:][:1] for n in (1, 2, 3)), _commonest(run)]
        self.fixed = np.column_stack(
            [
                *(_bearing(heading, actions) for heading in headings),
                *(_shares(moves, actions) for moves in (run if counts else [], run[-6:], walk)),
                *(np.log1p(lengths) for lengths in (longest, self.longest)),
                np.arange(actions) / actions,
                _for_all([len(run), len(legs), *_lengths(legs, 3), len(paid)], actions),
            ]
        )


class Live:
    """Statistics of the present episode, with its lead-in."""

    def __init__(self, recorded: Recorded, steps_left: int) -> None:
        self.recorded, self.steps_left = recorded, steps_left
        self.moves: list[int] = []
        self.exits: list[int] = []
        self.bump: int | None = None
        self.lead_in: tuple[int, Floats] | None = None

    def observe(self, step: Step) -> None:
        exits = _exits(step.observation, self.recorded.actions)
        if not exits[step.action]:
            self.bump = len(self.moves)
        self.moves.append(step.action)
        self.exits.append(int(exits.sum()))

    def features(self, observation: Any) -> Floats:
        """Return a row for each action. The first call marks the end of the lead-in."""
        recorded, moves, count = self.recorded, self.moves, self.recorded.actions
        self.lead_in = self.lead_in or (len(moves), self._of_lead_in())
        own, exits = moves[self.lead_in[0] :], _exits(observation, count)
        seen = list(_whole_numbers(observation))[:KEYS]
        records = np.zeros((count, 2 * KEYS))
        for column, (key, value) in enumerate(seen):
            for action in range(count):
                tried = recorded.tried[key, value, action]
                rate = recorded.rewarded[key, value, action] / max(tried, 1)
                records[action, 2 * column : 2 * column + 2] = rate, np.log1p(tried)
        unseen = np.zeros(count)
        return np.column_stack(
            [
                self.lead_in[1],
                _bearing(moves[-1:], count),
                _bearing(moves[-2:][:1], count),
                _shares(own, count),
                *(
                    g.get(tuple(moves[-n:]) if n else (), unseen)
                    for g in recorded.grams
                    for n in ORDERS
                ),
                records,
                _for_all([len(own), int(exits.sum()), *_lengths(_legs(moves[-9:]), 1)], count),
            ]
        )

    def _of_lead_in(self) -> Floats:
        moves, count, longest = self.moves, self.recorded.actions, self.recorded.longest
        start = len(moves) if self.bump is None else self.bump + 1
        bumped, since = ([] if self.bump is None else [moves[self.bump]]), moves[start:]
        junctions = [sum(exits > 2 for exits in part) for part in (self.exits, self.exits[start:])]
        sizes = [len(moves), len(_legs(moves)), len(since), len(_legs(since)), self.steps_left]
        return np.column_stack(
            [
                self.recorded.fixed,
                *(_bearing(heading, count) for heading in (moves[:1], _commonest(moves), bumped)),
                _shares(moves, count),
                _shares(since, count),
                (longest - len(since)) / 4,
                _for_all([*sizes, *junctions, *_lengths(_legs(moves), 3)], count),
            ]
        )


def _exits(observation: Any, actions: int) -> NDArray[Any]:
    shown = isinstance(observation, dict) and "exits" in observation
    return np.asarray(observation["exits"]) if shown else np.ones(actions)


def _whole_numbers(observation: Any) -> Iterator[tuple[str, int]]:
    parts = observation if isinstance(observation, dict) else {"": observation}
    return ((k, int(v)) for k, v in sorted(parts.items()) if isinstance(v, int | np.integer))


def _reward_records(episodes: Sequence[Episode]) -> tuple[Counter[Any], Counter[Any]]:
    """How often each action was taken, and rewarded, beside each whole number observed."""
    tried: Counter[Any] = Counter()
    rewarded: Counter[Any] = Counter()
    for episode in episodes:
        seen = episode.observations
        for key, values in (seen if isinstance(seen, dict) else {"": seen}).items():
            if np.ndim(values) == 1:
                pairs = zip(values.tolist(), episode.actions.tolist(), strict=False)
                steps = [(key, value, action) for value, action in pairs]
                tried.update(steps)
                rewarded.update(steps[t] for t in np.flatnonzero(episode.rewards > 0))
    return tried, rewarded


def _grams(episodes: Sequence[Episode], actions: int) -> dict[tuple[int, ...], Floats]:
    """The probability of each action after each short sequence of actions."""
    counts: Counter[tuple[int, ...]] = Counter()
    for episode in episodes:
        moves = episode.actions.tolist()
        for order in ORDERS:
            counts.update(zip(*(moves[t:] for t in range(order + 1)), strict=False))
    after: dict[tuple[int, ...], Floats] = defaultdict(lambda: np.zeros(actions))
    for (*context, action), count in counts.items():
        after[tuple(context)][action] = count
    return {context: row / row.sum() for context, row in after.items()}


def _legs(moves: Sequence[int]) -> list[tuple[int, int]]:
    """Each run of one action, with its length."""
    return [(action, len(list(run))) for action, run in groupby(moves)]


def _lengths(legs: list[tuple[int, int]], count: int) -> list[int]:
    return ([0] * count + [length for _, length in legs])[-count:]


def _longest(moves: Sequence[int], actions: int) -> Floats:
    longest = dict(sorted(_legs(moves)))
    return np.array([longest.get(action, 0) for action in range(actions)], float)


def _commonest(moves: Sequence[int]) -> list[int]:
    return [action for action, _ in Counter(moves).most_common(1)]


def _shares(moves: Sequence[int], actions: int) -> Floats:
    shares: Floats = np.bincount(np.array(moves, int), minlength=actions) / max(len(moves), 1)
    return shares


def _bearing(heading: Sequence[int], actions: int) -> Floats:
    """For each action, its turn from the heading (if there is one), as one of four flags."""
    flags = np.zeros((actions, 4))
    for action in range(actions) if heading else ():
        flags[action, min((action - heading[0]) % actions, 3)] = 1
    return flags


def _for_all(counts: Sequence[int], actions: int) -> Floats:
    rows: Floats = np.log1p(np.array([counts] * actions, float))
    return rows
