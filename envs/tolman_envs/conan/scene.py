"""A scene: the world after the vandal has acted in it, and the log of what happened."""

from dataclasses import dataclass
from random import Random

import numpy as np

from tolman_envs.conan import regions
from tolman_envs.conan.events import Event, traces_of
from tolman_envs.conan.parser import Script
from tolman_envs.conan.regions import ROW, STEPS, Region, beside
from tolman_envs.conan.rules import SOURCES
from tolman_envs.conan.terrain import sample_terrain
from tolman_envs.conan.tiles import CODES, CREATURE, GROUND, PRINT, SIGHT, SOFT, WALKABLE, Codes
from tolman_envs.conan.vandal import simulate
from tolman_envs.grid import MOVES, Tile
from tolman_envs.sampling import Split, rejection_sample, split_of
from tolman_envs.world import digest

MAX_STEPS = 300
"""The most steps that a vandal may take."""

FIRST_WALK = 10
"""The minimum length of a walk to `elsewhere`, with which every vandal begins."""

_LEFT_BEHIND = {"tree": "grass", "apple tree": "tree"} | dict.fromkeys(
    ("stone", "coal", "iron", "diamond"), "cave floor"
)
_UNDERFOOT = ("puddle", "scorch", "blood", "hollow", "vandal", "dead vandal")
"""These lie where the vandal stood. Other traces lie on what it acted on."""


@dataclass(frozen=True, eq=False)
class Scene:
    """The final tiles and the event log. `seed` gives the initial tiles, by `sample_terrain`."""

    seed: int
    script: Script
    tiles: Codes
    start: Tile
    log: tuple[Event, ...]

    @property
    def fingerprint(self) -> str:
        return _fingerprint(self.seed)

    @property
    def trail(self) -> list[int]:
        """The direction of each of the vandal's steps."""
        steps = [event for event in self.log if event.verb == "step"]
        return [MOVES.index((e.on[0] - e.at[0], e.on[1] - e.at[1])) for e in steps]


def sample_scene(script: Script, split: Split, rng: Random) -> Scene:
    """Sample worlds of `split` until the script runs to its intended fate in one."""

    def attempt() -> Scene | None:
        while split_of(_fingerprint(seed := rng.getrandbits(63))) != split:
            pass
        tiles, start = sample_terrain(np.random.default_rng(seed))
        try:
            log = simulate(script, _World(tiles, start, rng), rng)
        except _StuckError:
            return None
        tiles.flags.writeable = False
        met = (log[-1].thing or None) == script.fate
        return Scene(seed, script, tiles, start, tuple(log)) if met else None

    return rejection_sample(attempt, "world for the vandal")


def _fingerprint(seed: int) -> str:
    return digest([seed.to_bytes(8)])


class _StuckError(Exception):
    """The script cannot be completed in this world."""


class _World:
    """The tile world of a vandal. It never acts where a trace lies, so that none is covered."""

    def __init__(self, tiles: Codes, start: Tile, rng: Random) -> None:
        self.tiles, self.rng = tiles, rng
        self.log: list[Event] = []
        self.here = self.target = regions.number(start)
        self.way: list[int] = []
        self.steps = 0
        self.open = regions.region(WALKABLE.take(tiles[..., GROUND]) & (tiles[..., CREATURE] == 0))
        self.first_view = regions.around(1 << self.here, SIGHT)
        self.marked: Region = 0
        self.stations: dict[str, Region] = {}

    def head_for(self, thing: str) -> int:
        if self.log:  # After its first walk, it stays out of sight of the start.
            self.open &= ~self.first_view
        free = self.open & ~self.marked & ~self.first_view
        targets = free if thing in ("clearing", "elsewhere") else self._find(thing)
        goals, passed = beside(targets) & free, []
        if thing == "elsewhere":
            goals &= ~regions.around(self.first_view, 2)
        for front in regions.fronts(1 << self.here, self.open):
            passed.append(front)
            if front & goals and (thing != "elsewhere" or len(passed) > FIRST_WALK):
                end = self.rng.choice([*regions.numbers(front & goals)])
                self.target = self.rng.choice([*regions.numbers(beside(1 << end) & targets)])
                self.way = regions.way_back(passed, end)
                return len(self.way)
        raise _StuckError

    def walk(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise _StuckError
        tiles = self.tiles
        for direction in self.way[:steps]:
            at = divmod(self.here, ROW)
            if SOFT[tiles.item(*at, GROUND)]:
                smudged = tiles.item(*at, PRINT)
                tiles[*at, PRINT] = CODES["smudged"][1] if smudged else 1 + direction
            self.here += STEPS[direction]
            self.log.append(Event("step", at=at, on=divmod(self.here, ROW)))

    def note(self, verb: str, thing: str = "", purpose: str = "") -> None:
        at, on = divmod(self.here, ROW), divmod(self.target, ROW)
        if verb in ("stop", "die") and self.tiles[*at, CREATURE]:
            raise _StuckError
        self.log.append(Event(verb, thing, purpose, at, on))
        if verb == "bleed" and purpose:  # A monster that ambushes comes out of hiding.
            self._put(thing, on)
        if verb == "place":
            self.stations[thing] = 1 << self.target
        if verb == "get" and (after := _LEFT_BEHIND.get(SOURCES[thing].found_in)):
            self._put(after, on)
        for trace in traces_of(verb, thing):
            tile = at if trace in _UNDERFOOT else on
            self._put(trace, tile)
            self.marked |= (bit := 1 << regions.number(tile))
            self.open |= bit if WALKABLE[self.tiles[*tile, GROUND]] else 0

    def _put(self, name: str, tile: Tile) -> None:
        layer, code = CODES[name]
        self.tiles[*tile, layer] = code

    def _find(self, thing: str) -> Region:
        if thing in self.stations:
            return self.stations[thing]
        layer, code = CODES[thing]
        return regions.region(self.tiles[..., layer] == code) & ~self.marked & ~self.first_view
