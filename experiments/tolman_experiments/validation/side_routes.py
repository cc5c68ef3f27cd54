"""Impostors that choose a detour from the look of the side routes, without places or a map."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any, Literal

from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_experiments.validation.diagnostic import Diagnostic

Statistic = Literal["forward", "length", "turns", "leg"]


class _AfterBump(Diagnostic):
    """Makes one choice, left or right of the way that it came back from a bump."""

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


class RunLengths(_AfterBump):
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
        self.text = ""

    def learn(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes if self.on_grid else ():
            self.text += "".join(map(str, episode.actions.tolist())) + " "

    def choose(self, back: list[Step], forward: int) -> int | None:
        sizes = {side: self._size(side, forward) for side in ((forward + 1) % 4, (forward - 1) % 4)}
        second, third = sorted(sizes, key=sizes.__getitem__)
        if self.cue == "openings":
            cue = sum(int(step.observation["exits"].sum()) > 2 for step in back)
        else:
            cue = _measure(self.cue, [step.action for step in back], back[-1].action)
        excess = cue - self.weight * sizes[second] - self.offset
        return second if (round(excess) % 2 == 0 if self.parity else excess < 0) else third

    def _size(self, side: int, forward: int) -> int:
        inward, least = (side + 2) % 4, self.least
        out, turned = f"{side}{{{least},}}", f"{inward}{{{least},}}"
        found = re.findall(f"{out}{forward}[{forward}{side}]*(?={turned})", self.text)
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


class LongBranch(_AfterBump):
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
        self.episodes: list[Episode] = []

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.episodes = [*self.episodes, *episodes]

    def choose(self, back: list[Step], forward: int) -> int | None:
        runs = [episode for episode in self.episodes if episode.rewards[-1]]
        if not runs:
            return None
        symbols, actions = runs[-1].observations["symbol"].tolist(), runs[-1].actions.tolist()
        steps = zip(symbols[-2::-1], actions[::-1], strict=True)
        fork = back[-1].next_observation["symbol"]
        onward = dict(takewhile(lambda step: step[0] != fork, steps))  # From the goal's door back.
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
            symbols = episode.observations["symbol"].tolist()
            for t, action in enumerate(episode.actions.tolist()):
                if symbols[t] in onward and symbols[t + 1] not in route:
                    away = list(takewhile(lambda seen: seen not in route, symbols[t + 1 : t + 60]))
                    key = symbols[t], (action - onward[symbols[t]]) % 4
                    reach = max(sizes[key], len(set(away)))
                    sizes[key] = reach if self.measure == "reach" else sizes[key] + len(away)
        return sizes
