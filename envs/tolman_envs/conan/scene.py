"""A scene: a world after its vandal has lived in it, and the log of what happened."""

from dataclasses import dataclass
from random import Random

import numpy as np

from tolman_envs.conan import regions
from tolman_envs.conan.events import Event, traces_of
from tolman_envs.conan.parser import Script
from tolman_envs.conan.regions import ROW, STEPS, Region, beside
from tolman_envs.conan.rules import MONSTERS, SOURCES
from tolman_envs.conan.terrain import draw_world
from tolman_envs.conan.tiles import (
    CREATURE,
    CREATURES,
    FOOTPRINTS,
    GROUND,
    MARK,
    MARKS,
    PRINT,
    SIGHT,
    SOFT,
    TERRAIN,
    WALKABLE,
    Codes,
)
from tolman_envs.conan.vandal import live
from tolman_envs.grid import MOVES, Tile
from tolman_envs.sampling import Split, first_fit, split_of
from tolman_envs.world import digest

LONGEST = 300
"""Steps of a vandal."""

STROLL = 10
"""The fewest steps to `elsewhere`."""

_LEFT_BEHIND = {"tree": "grass", "apple tree": "tree"} | dict.fromkeys(
    ("stone", "coal", "iron", "diamond"), "cave floor"
)
_UNDERFOOT = ("puddle", "scorch", "blood", "hollow", "vandal", "dead vandal")
"""These lie where the vandal stood. Other traces lie on what it acted on."""


@dataclass(frozen=True, eq=False)
class Scene:
    """`draw_world` makes the world as it was before from a generator with the `seed`."""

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


def draw_scene(script: Script, split: Split, rng: Random) -> Scene:
    """In the first world of the split in which the vandal meets the fate that the script gives."""

    def attempt() -> Scene | None:
        while split_of(_fingerprint(seed := rng.getrandbits(63))) != split:
            pass
        tiles, start = draw_world(np.random.default_rng(seed))
        try:
            log = live(script, _World(tiles, start, rng), rng)
        except _StuckError:
            return None
        tiles.flags.writeable = False
        met = (log[-1].thing or None) == script.fate
        return Scene(seed, script, tiles, start, tuple(log)) if met else None

    return first_fit(attempt, "world for the vandal")


def _fingerprint(seed: int) -> str:
    return digest([seed.to_bytes(8)])


class _StuckError(Exception):
    pass


class _World:
    """The vandal's ground. It never acts where a trace lies, so that none is covered."""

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
        if self.log:  # It has strolled off, and never comes back within sight of its start.
            self.open &= ~self.first_view
        free = self.open & ~self.marked & ~self.first_view
        targets = free if thing in ("clearing", "elsewhere") else self._find(thing)
        goals, passed = beside(targets) & free, []
        if thing == "elsewhere":
            goals &= ~regions.around(self.first_view, 2)
        for front in regions.fronts(1 << self.here, self.open):
            passed.append(front)
            if front & goals and (thing != "elsewhere" or len(passed) > STROLL):
                end = self.rng.choice([*regions.numbers(front & goals)])
                self.target = self.rng.choice([*regions.numbers(beside(1 << end) & targets)])
                self.way = regions.way_back(passed, end)
                return len(self.way)
        raise _StuckError

    def walk(self, steps: int) -> None:
        self.steps += steps
        if self.steps > LONGEST:
            raise _StuckError
        tiles = self.tiles
        for direction in self.way[:steps]:
            at = divmod(self.here, ROW)
            if SOFT[tiles.item(*at, GROUND)]:
                smudged = tiles.item(*at, PRINT)
                tiles[*at, PRINT] = FOOTPRINTS.index("smudged") if smudged else 1 + direction
            self.here += STEPS[direction]
            self.log.append(Event("step", at=at, on=divmod(self.here, ROW)))

    def note(self, verb: str, thing: str = "", purpose: str = "") -> None:
        at, on = divmod(self.here, ROW), divmod(self.target, ROW)
        if verb in ("stop", "die") and self.tiles[*at, CREATURE]:
            raise _StuckError
        self.log.append(Event(verb, thing, purpose, at, on))
        if verb == "bleed" and purpose:  # A monster that ambushes comes out of hiding.
            self.tiles[*on, CREATURE] = CREATURES.index(thing)
        if verb == "place":
            self.stations[thing] = 1 << self.target
        if verb == "get" and (after := _LEFT_BEHIND.get(SOURCES[thing].found_in)):
            self.tiles[*on, GROUND] = TERRAIN.index(after)
        for trace in traces_of(verb, thing):
            tile = at if trace in _UNDERFOOT else on
            layer, names = (MARK, MARKS) if trace in MARKS else (CREATURE, CREATURES)
            self.tiles[*tile, layer] = names.index(trace)
            self.marked |= (bit := 1 << regions.number(tile))
            self.open |= bit * bool(WALKABLE[self.tiles[*tile, GROUND]])

    def _find(self, thing: str) -> Region:
        if thing in self.stations:
            return self.stations[thing]
        layer, names = (CREATURE, CREATURES) if thing in ("cow", *MONSTERS) else (GROUND, TERRAIN)
        found = regions.region(self.tiles[..., layer] == names.index(thing))
        return found & ~self.marked & ~self.first_view
