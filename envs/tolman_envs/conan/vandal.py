"""The planner: it executes a script, and keeps the vandal alive unless its fate is to die."""

from contextlib import suppress
from random import Random
from typing import Protocol

from tolman_envs.conan import rules
from tolman_envs.conan.events import Event
from tolman_envs.conan.parser import Script, Subgoal


class Ground(Protocol):
    """The world in which a vandal acts: a tile map, or a simulation without one."""

    log: list[Event]

    def head_for(self, thing: str) -> int:
        """Plan a path to the nearest `thing`, a `clearing` or `elsewhere`. Return its length."""

    def walk(self, steps: int) -> None:
        """Take the first `steps` steps of the planned path."""

    def note(self, verb: str, thing: str = "", purpose: str = "") -> None:
        """Log an event on the target of the last path, and leave its traces."""


class _DeadError(Exception):
    """Ends the simulation when the vandal dies."""


def simulate(script: Script, ground: Ground, rng: Random) -> list[Event]:
    """Execute a script and return the log. The vandal first walks out of sight of its start.

    That way the detective's first observation reveals nothing about the answer.
    """
    vandal = _Vandal(script, ground, rng)
    with suppress(_DeadError):
        vandal.go("elsewhere")
        for number, subgoal in enumerate(script.path):
            vandal.satisfy_needs()
            for monster in (m for m, before in script.ambushes.items() if before == number):
                vandal.go("clearing")
                vandal.fight(monster, "defence")
            vandal.do(subgoal)
        while script.fate:
            vandal.go("elsewhere")
            vandal.satisfy_needs()
        ground.note("stop")
    return ground.log


class _Vandal:
    def __init__(self, script: Script, ground: Ground, rng: Random) -> None:
        self.fate, self.ground, self.rng = script.fate, ground, rng
        self.health = rules.FULL
        self.weapon: str | None = None
        self.with_spare: set[str] = set()
        # The steps until each need is at 0; below that, how long it has been.
        self.left = {need: level * rules.PERIODS[need] for need, level in script.needs.items()}

    def go(self, thing: str) -> None:
        steps = self.ground.head_for(thing)
        cause, need = min(rules.NEGLECTS.items(), key=lambda pair: self.left[pair[1]])
        wasted = max(0, -self.left[need])
        lasts = self.left[need] + (wasted // rules.WASTING + self.health) * rules.WASTING
        self.ground.walk(min(steps, lasts))
        if steps >= lasts:
            self._die(cause)
        self.left = {need: left - steps for need, left in self.left.items()}
        self.health -= max(0, -self.left[need]) // rules.WASTING - wasted // rules.WASTING

    def satisfy_needs(self) -> None:
        for cause, need in rules.NEGLECTS.items():
            if cause == self.fate or self.left[need] > rules.LOW * rules.PERIODS[need]:
                continue
            if need == "drink":
                self.go("water")
                self.ground.note("drink")
            elif need == "food":
                self.do(Subgoal("get", food := self.rng.choice(rules.FOODS), "food"))
                self.ground.note("eat", food)
            else:
                self.go("clearing")
                self.ground.note("sleep")
                self.health = min(rules.FULL, self.health + rules.REST)
            self.left[need] = rules.FULL * rules.PERIODS[need]

    def do(self, subgoal: Subgoal) -> None:
        verb, thing, _ = subgoal
        station = rules.RECIPES[thing].station if verb == "make" else None
        found_in = rules.SOURCES[thing].found_in if verb == "get" else None
        self.go(station or found_in or (thing if verb == "defeat" else "clearing"))
        if verb == "defeat" and thing in rules.MONSTERS:
            self.fight(thing, "")
            return
        self.ground.note(*subgoal)
        if thing in rules.WOUND_ODDS:
            self.weapon = thing
        if station and station not in self.with_spare and self.rng.random() < rules.LEFTOVER_ODDS:
            self.with_spare.add(station)
            self.ground.note("leave", thing)

    def fight(self, monster: str, purpose: str) -> None:
        doomed = monster == self.fate
        if doomed or self.rng.random() < rules.WOUND_ODDS[self.weapon]:
            self.ground.note("bleed", monster, purpose)
            self.health -= rules.WOUND
        if doomed or self.health <= 0:
            self._die(monster)
        self.ground.note("defeat", monster, purpose)

    def _die(self, cause: str) -> None:
        self.ground.note("die", cause)
        raise _DeadError
