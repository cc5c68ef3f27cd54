"""An impostor that finds T2's junction by counting directions, and joins no recordings."""

from collections import Counter
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from tolman_agents.base import Episode, Step
from tolman_envs.grid import Tile, moved
from tolman_experiments.validation.side_routes import AfterBump, openings, shows_dead_end


class MissingEnd(AfterBump):
    """Takes for the junction the branch whose direction is missing among the three dead ends.

    The long walk shows in which direction each branch goes on, and the exits in a dead end's
    recording show the same direction again. It reads no symbol, so it also works among aliased
    places. Of branches that go on alike, it takes one on the side to which fewer dead ends run.
    """

    def choose(self, back: list[Step], forward: int) -> int | None:
        branches = self._branches(forward)
        ends = [_inwards(e) for e in self.episodes[1:] if not e.rewards[-1] and shows_dead_end(e)]
        if len(branches) != 4:
            return None
        missing = Counter(branches.values()) - Counter(end[0] for end in ends)
        turns = Counter((action - forward) % 4 for end in ends for action in end)
        crossroads, side = max(branches, key=lambda b: (missing[branches[b]], -turns[b[1]]))
        return (forward + side + 2 * (openings(back) > crossroads)) % 4

    def _branches(self, forward: int) -> dict[tuple[int, int], int]:
        """Return the exit at which the long walk turns back, by crossroads and side."""
        walk, run = self.episodes[0], self.episodes[-1]
        exits = dict(zip(_tiles(walk), walk.observations["exits"], strict=True))
        taken = set(zip(_tiles(walk), walk.actions.tolist(), strict=False))
        times = np.flatnonzero(run.observations["exits"].all(axis=1))[-3:]  # The fork's first.
        crossings = [tile for tile in exits if exits[tile].all()]
        if len(times) < 3 or len(crossings) != 3:
            return {}
        fork = min(crossings, key=lambda tile: np.dot(tile, moved((0, 0), forward)))
        route = list(accumulate(run.actions[times[0] :].tolist(), moved, initial=fork))
        branches = {}
        for crossroads, t in enumerate(times[1:]):
            for side in 1, 3:
                tile, way = route[t - times[0]], int(run.actions[t] + side) % 4
                while (tile, way) in taken:
                    tile = moved(tile, way)
                    way = _other(exits[tile], (way + 2) % 4)
                branches[crossroads, side] = way
        return branches


def _tiles(episode: Episode) -> list[Tile]:
    return list(accumulate(episode.actions.tolist(), moved, initial=(0, 0)))


def _other(exits: NDArray[np.int8], way: int) -> int:
    """Return an exit other than `way`, if there is one."""
    return next((int(other) for other in np.flatnonzero(exits) if other != way), way)


def _inwards(end: Episode) -> list[int]:
    """Return the directions that lead into a dead end, from the one exit that was not taken."""
    tiles = _tiles(end)
    exits = dict(zip(tiles, end.observations["exits"], strict=True))
    tile = min(exits, key=lambda tile: exits[tile].sum())
    ways = [int(exits[tile].argmax())]
    while (tile := moved(tile, ways[-1])) in exits and len(ways) < len(exits):
        ways.append(_other(exits[tile], (ways[-1] + 2) % 4))
    return [(way + 2) % 4 for way in reversed(ways)]
