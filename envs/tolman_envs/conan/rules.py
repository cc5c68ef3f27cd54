"""The dependency graph and the rules of survival, as data. Agents may read them."""

from typing import NamedTuple


class Source(NamedTuple):
    """Where a thing is got, with which tool, and the trace that it leaves."""

    found_in: str
    tool: str | None
    trace: str


class Recipe(NamedTuple):
    needs: dict[str, int]
    station: str | None


class Aim(NamedTuple):
    verb: str
    thing: str


SOURCES = {
    "wood": Source("tree", None, "stump"),
    "stone": Source("stone", "wood pickaxe", "stone chips"),
    "coal": Source("coal", "wood pickaxe", "coal chips"),
    "iron": Source("iron", "stone pickaxe", "iron chips"),
    "diamond": Source("diamond", "iron pickaxe", "diamond chips"),
    "apple": Source("apple tree", None, "picked tree"),
    "beef": Source("cow", None, "dead cow"),
    "water": Source("water", "bucket", "puddle"),
    "lava": Source("lava", "bucket", "scorch"),
}
RECIPES = {
    "table": Recipe({"wood": 2}, None),
    "furnace": Recipe({"stone": 4}, None),
    "wood pickaxe": Recipe({"wood": 1}, "table"),
    "wood sword": Recipe({"wood": 1}, "table"),
    "stone pickaxe": Recipe({"wood": 1, "stone": 1}, "table"),
    "stone sword": Recipe({"wood": 1, "stone": 1}, "table"),
    "bed": Recipe({"wood": 2, "stone": 1}, "table"),
    "iron pickaxe": Recipe({"wood": 1, "coal": 1, "iron": 1}, "furnace"),
    "iron sword": Recipe({"wood": 1, "coal": 1, "iron": 1}, "furnace"),
    "bucket": Recipe({"iron": 2}, "furnace"),
    "steak": Recipe({"beef": 1}, "furnace"),
}
STATIONS = ("table", "furnace")
CRAFTED = tuple(thing for thing in RECIPES if thing not in STATIONS)
MONSTERS = ("zombie", "skeleton")
AIMS = (
    *(Aim("get", thing) for thing in SOURCES),
    *(Aim("make", thing) for thing in CRAFTED),
    *(Aim("place", thing) for thing in (*STATIONS, "bed")),
    *(Aim("defeat", creature) for creature in ("cow", *MONSTERS)),
)

WOUND_ODDS = {None: 0.8, "wood sword": 0.6, "stone sword": 0.4, "iron sword": 0.2}
"""The probability that a monster wounds the vandal before it dies, by the vandal's weapon."""

LEFTOVER_ODDS = 0.3
"""The probability that crafting leaves a spare on a station that has none yet."""

FULL, LOW = 9, 3
"""Health and needs run from 0 to `FULL`. A need at `LOW` is satisfied before the next subgoal."""

PERIODS = {"drink": 8, "food": 11, "energy": 13}
"""The steps in which each need falls by 1."""

WASTING = 5
"""The steps in which health falls by 1 while a need is at 0."""

WOUND, REST = 2, 2
"""The health that a wound costs, and that a sleep restores."""

NEGLECTS = {"thirst": "drink", "hunger": "food", "exhaustion": "energy"}
DEATHS = (*NEGLECTS, *MONSTERS)
FOODS = ("apple", "beef")
