"""Impostors that choose a detour from what single recordings show, without a map."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, Literal

from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_experiments.validation.diagnostic import Diagnostic

Statistic = Literal["forward", "length", "turns", "leg"]


class AfterBump(Diagnostic):
    """Makes one choice, left or right of the way that it came back from a bump."""

    episodes: tuple[Episode, ...] = ()

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.episodes = (*self.episodes, *filter(len, episodes))

    def begin(self, observation: Any, context: Context) -> None:
        self.back: list[Step] | None = None

    def observe(self, step: Step) -> None:
        if self.on_grid and not step.observation["exits"][step.action]:
            self.back = []
        elif self.back is not None:
            self.back.append(step)

    def rule(self, observation: Any) -> int | None:
        back, self.back = self.back, None
        return self.choose(back, (back[-1].action + 2) % 4) if back else None

    def choose(self, back: list[Step], forward: int) -> int | None:
        """Return an action, given the steps since the bump and the action that leads to it."""
        raise NotImplementedError

    def rewarded_beyond(self, symbol: int) -> dict[int, int]:
        """Return the last rewarded run's action at each symbol, from its end back to `symbol`."""
        for run in reversed(self.episodes):
            if run.rewards[-1]:
                seen, actions = run.observations["symbol"].tolist(), run.actions.tolist()
                steps = zip(seen[-2::-1], actions[::-1], strict=True)
                return dict(takewhile(lambda step: step[0] != symbol, steps))
        return {}


def openings(steps: Sequence[Step]) -> int:
    """Return how many of the steps began at a place with more than two exits."""
    return sum(int(step.observation["exits"].sum()) > 2 for step in steps)


def shows_dead_end(episode: Episode) -> bool:
    """Return whether it visited a place with only one exit."""
    return bool(episode.observations["exits"].sum(axis=1).min() == 1)


class RunLengths(AfterBump):
    """Reads the side routes off the recorded actions, and compares them with the way back.

    It reads no symbol. A side route is the commonest stretch of actions that goes out to one side,
    on, and back in. The one with the lesser statistic is taken to be route 2, and is entered if
    the way back from the block measures less than `weight` × that statistic + `offset`.

    Args:
        statistic: What is measured of a side route: its `forward` steps, `length`, `turns`, or
            longest straight `leg`.
        cue: What is measured of the way back: one of those, or the `openings` that it passed.
        weight: With 0, `offset` is a fixed threshold.
        offset: In the units of `cue`.
        least: The fewest steps out and back in that make a side route.
        parity: Whether to ask instead if the two differ by an even number.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        statistic: Statistic = "forward",
        cue: Statistic | Literal["openings"] = "length",
        weight: float = 1.0,
        offset: float = 0.0,
        least: int = 2,
        parity: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.statistic, self.cue, self.least = statistic, cue, least
        self.weight, self.offset, self.parity = weight, offset, parity

    def choose(self, back: list[Step], forward: int) -> int | None:
        text = " ".join("".join(map(str, episode.actions.tolist())) for episode in self.episodes)
        sides = (forward + 1) % 4, (forward - 1) % 4
        sizes = {side: self._size(text, side, forward) for side in sides}
        second, third = sorted(sizes, key=sizes.__getitem__)
        if self.cue == "openings":
            cue = openings(back)
        else:
            cue = _measure(self.cue, [step.action for step in back], back[-1].action)
        excess = cue - self.weight * sizes[second] - self.offset
        return second if (round(excess) % 2 == 0 if self.parity else excess < 0) else third

    def _size(self, text: str, side: int, forward: int) -> int:
        inward, least = (side + 2) % 4, self.least
        out, turned = f"{side}{{{least},}}", f"{inward}{{{least},}}"
        found = re.findall(f"{out}{forward}[{forward}{side}]*(?={turned})", text)
        sizes = Counter(_measure(self.statistic, [*map(int, run)], forward) for run in found)
        return sizes.most_common(1)[0][0] if sizes else 0


def _measure(statistic: Statistic, actions: list[int], forward: int) -> int:
    legs = [len(list(leg)) for _, leg in groupby(actions)]
    return {
        "forward": actions.count(forward),
        "length": len(actions),
        "turns": len(legs) - 1,
        "leg": max(legs),
    }[statistic]


class LongBranch(AfterBump):
    """Takes a branch of the rewarded route for the junction, by how far the walks went along it.

    On a flat maze, a route that leaves the fork on one side rejoins on that side. So it enters on
    that branch's side, unless it passed the branch on its way back from the block. It tells places
    by their symbols, so it is meant for landmarks.

    Args:
        measure: A branch's `reach`, the most symbols in one excursion along it, or the `visits`
            that its excursions make in all.
        rank: Which branch to take, counted from the greatest. The last before the goal is left out.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        measure: Literal["reach", "visits"] = "reach",
        rank: int = 0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.measure, self.rank = measure, rank

    def choose(self, back: list[Step], forward: int) -> int | None:
        fork = back[-1].next_observation["symbol"]
        onward = self.rewarded_beyond(fork)
        sizes = self._branches(dict([*onward.items()][1:]), {fork, *onward})
        if len(sizes) <= self.rank:
            return None
        symbol, turn = sorted(sizes, key=sizes.__getitem__, reverse=True)[self.rank]
        passed = any(step.observation["symbol"] == symbol for step in back)
        return (forward + turn + 2 * passed) % 4

    def _branches(self, onward: dict[int, int], route: set[int]) -> Counter[tuple[int, int]]:
        """Measure each branch, named by where it leaves and by its turn from the way onward."""
        sizes: Counter[tuple[int, int]] = Counter()
        for episode in self.episodes:
            for key, away in _excursions(episode, onward, route):
                reach = max(sizes[key], len(set(away)))
                sizes[key] = reach if self.measure == "reach" else sizes[key] + len(away)
        return sizes


def _excursions(
    episode: Episode, onward: dict[int, int], route: set[int]
) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """Each time that a walk leaves the route: its branch, and the symbols until it is back."""
    symbols = episode.observations["symbol"].tolist()
    for t, action in enumerate(episode.actions.tolist()):
        if symbols[t] in onward and symbols[t + 1] not in route:
            away = takewhile(lambda seen: seen not in route, symbols[t + 1 : t + 60])
            yield (symbols[t], (action - onward[symbols[t]]) % 4), list(away)


class OddBranch(LongBranch):
    """Takes a branch for the junction by the short recordings in which its symbols also occur.

    It follows no recording anywhere, and chooses the entrance as `LongBranch` does.

    Args:
        cue: What is summed over those recordings: 1 for each (`number`), whether one `begins` in
            the branch or shows a `dead_end`, its `steps`, or its place in the `order`.
        sign: 1 takes the branch with the greatest sum, and -1 that with the least.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        cue: Literal["number", "begins", "dead_end", "steps", "order"] = "dead_end",
        sign: int = -1,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.cue, self.sign = cue, sign

    def _branches(self, onward: dict[int, int], route: set[int]) -> Counter[tuple[int, int]]:
        walk, *short = self.episodes
        branches: dict[tuple[int, int], set[int]] = {}
        for key, away in _excursions(walk, onward, route):
            branches.setdefault(key, set()).update(away)
        sums = Counter(dict.fromkeys(branches, 0))
        for order, episode in enumerate(short):
            seen = episode.observations["symbol"].tolist()
            for key, branch in branches.items():
                if not branch.isdisjoint(seen):
                    cues = {
                        "number": 1,
                        "begins": seen[0] in branch,
                        "dead_end": shows_dead_end(episode),
                        "steps": len(episode),
                        "order": order,
                    }
                    sums[key] += self.sign * int(cues[self.cue])
        return sums


class FirstSteps(AfterBump):
    """Takes route 2 to lie on the side to which some short recordings set out, or on the other.

    It reads no symbol, and guesses that this route ends at the first crossroads.

    Args:
        which: The recordings that show a `dead_end`, the `first` or `last` of the longest ones, or
            `all`.
        steps: How many of each one's first actions are counted.
        sign: 1 for the side to which more of them go, and -1 for the other.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        which: Literal["dead_end", "first", "last", "all"] = "dead_end",
        steps: int = 2,
        sign: int = -1,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.which, self.steps, self.sign = which, steps, sign

    def choose(self, back: list[Step], forward: int) -> int | None:
        short = [episode for episode in self.episodes[1:] if not episode.rewards[-1]]
        most = max(map(len, short), default=0)
        longest = [episode for episode in short if len(episode) == most]
        ends = list(filter(shows_dead_end, short))
        read = {"dead_end": ends, "first": longest[:1], "last": longest[-1:], "all": short}
        actions = (action for e in read[self.which] for action in e.actions[: self.steps])
        turns = Counter((action - forward) % 4 for action in actions)
        side = 1 if self.sign * (turns[1] - turns[3]) > 0 else 3
        return (forward + side + 2 * (openings(back) > 0)) % 4


class Bypass(AfterBump):
    """Recalls the shortest recorded stretch from here past the block, and takes its first action.

    It drops stretches through the block. It tells places by their symbols, so it is meant for
    landmarks.

    Args:
        target: Where a stretch must end: at the goal's `door`, or `anywhere` on the rewarded run
            beyond the block. The steps that the run has left from there are added.
        backwards: Whether it also reads the recordings backwards.
        distinct: Whether a stretch's length is its distinct symbols, instead of its steps.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        target: Literal["door", "anywhere"] = "anywhere",
        backwards: bool = True,
        distinct: bool = False,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.target, self.backwards, self.distinct = target, backwards, distinct

    def choose(self, back: list[Step], forward: int) -> int | None:
        stopped, fork = back[0].observation["symbol"], back[-1].next_observation["symbol"]
        beyond = list(self.rewarded_beyond(stopped))
        if not beyond:
            return None
        left = {seen: n for n, seen in enumerate(beyond[:1] if self.target == "door" else beyond)}
        block, found = {stopped, beyond[-1]}, []
        for symbols, actions in self._readings():
            start = None
            for t, symbol in enumerate(symbols):
                if symbol == fork:
                    start = t
                elif start is not None and {symbols[t - 1], symbol} == block:
                    start = None
                elif start is not None and symbol in left:
                    length = len(set(symbols[start:t])) if self.distinct else t - start
                    found.append((length + left[symbol], actions[start]))
        return min(found)[1] if found else (forward + int(self.rng.choice([1, 3]))) % 4

    def _readings(self) -> Iterator[tuple[list[int], list[int]]]:
        for episode in self.episodes:
            symbols = episode.observations["symbol"].tolist()
            yield symbols, episode.actions.tolist()
            if self.backwards:
                yield symbols[::-1], ((episode.actions[::-1] + 2) % 4).tolist()
