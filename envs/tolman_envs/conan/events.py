"""The event log, and the traces that each event leaves."""

from typing import NamedTuple

from tolman_envs.conan.rules import SOURCES
from tolman_envs.grid import Tile

_TRACES = {
    "place": "{}",
    "leave": "spare {}",
    "defeat": "dead {}",
    "drink": "puddle",
    "sleep": "hollow",
    "stop": "vandal",
    "die": "dead vandal",
}


class Event(NamedTuple):
    """One entry of the log. The vandal stands `at` a tile, and acts `on` it or a neighbour.

    The verbs are `step`, `get`, `make`, `leave`, `place`, `defeat`, `bleed`, `drink`, `eat`,
    `sleep`, and finally `stop` or `die`. `purpose` is "food" for something gathered to eat, and
    "defence" for a fight with an attacker.
    """

    verb: str
    thing: str = ""
    purpose: str = ""
    at: Tile = (0, 0)
    on: Tile = (0, 0)


def traces_of(verb: str, thing: str) -> tuple[str, ...]:
    """Return the traces that an event leaves, other than footprints."""
    if verb == "get":
        return (SOURCES[thing].trace,)
    if verb == "bleed":
        return ("blood", "arrow") if thing == "skeleton" else ("blood",)
    return (_TRACES[verb].format(thing),) if verb in _TRACES else ()
