"""Simulates vandals without a map: the same planner, with each distance sampled at random."""

from random import Random

from tolman_envs.conan.events import Event
from tolman_envs.conan.parser import Script
from tolman_envs.conan.vandal import simulate

DISTANCES = {
    "clearing": 0,
    "elsewhere": 10,
    "tree": 3,
    "stone": 4,
    "table": 5,
    "water": 8,
    "apple tree": 8,
    "cow": 10,
}
"""Mean steps, as measured in development worlds. Anything else is `FAR`."""

FAR = 16


class _MaplessGround:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.log: list[Event] = []

    def head_for(self, thing: str) -> int:
        mean = DISTANCES.get(thing, FAR)
        return round(mean if thing == "elsewhere" else mean * self.rng.expovariate(1))

    def walk(self, steps: int) -> None:
        """There is no position to update."""

    def note(self, verb: str, thing: str = "", purpose: str = "") -> None:
        self.log.append(Event(verb, thing, purpose))


def simulate_mapless(script: Script, rng: Random) -> list[Event]:
    """Return the event log of `script`, without steps or positions."""
    return simulate(script, _MaplessGround(rng), rng)
