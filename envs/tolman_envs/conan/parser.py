"""The probabilistic parser: from an aim to a path of subgoals through the dependency graph."""

from functools import cache
from itertools import permutations
from random import Random
from typing import NamedTuple

from tolman_envs.conan import rules
from tolman_envs.conan.rules import AIMS, MONSTERS, RECIPES, SOURCES, WOUND_ODDS, Aim

P_DEATH, P_AMBUSH = 0.25, 0.3


class Subgoal(NamedTuple):
    """`purpose` is the product that an ingredient is for. It is empty for all else."""

    verb: str
    thing: str
    purpose: str = ""


Path = tuple[Subgoal, ...]


class Script(NamedTuple):
    """A vandal's plan, and the random events that it will meet.

    Attributes:
        aim: Its final goal.
        path: The subgoals that lead there.
        fate: The cause of its death, or None if it survives.
        ambushes: For each attacking monster, the index of the subgoal before which it attacks.
        needs: The initial level of each need.
    """

    aim: Aim
    path: Path
    fate: str | None
    ambushes: dict[str, int]
    needs: dict[str, int]


def parse(rng: Random, aim: Aim | None = None) -> Script:
    """Sample a script for `aim`, or for a random aim."""
    aim = aim or rng.choice(AIMS)
    path = rng.choice(paths(aim, rng.choice(weapons(aim))))
    fate = rng.choice(rules.DEATHS) if rng.random() < P_DEATH else None
    attackers = [monster for monster in MONSTERS if monster == fate or rng.random() < P_AMBUSH]
    ambushes = {monster: rng.randrange(len(path)) for monster in attackers}
    needs = {need: rng.randint(rules.LOW, rules.FULL) for need in rules.PERIODS}
    return Script(aim, path, fate, ambushes, needs)


def weapons(aim: Aim) -> tuple[str | None, ...]:
    return tuple(WOUND_ODDS) if aim.verb == "defeat" and aim.thing in MONSTERS else (None,)


@cache
def paths(aim: Aim, weapon: str | None) -> tuple[Path, ...]:
    """Return all subgoal sequences for an aim. They differ in the order of gathering."""
    orders = permutations(("wood", "stone", "coal", "iron"))
    return tuple(dict.fromkeys(_path(aim, weapon, (*order, "beef")) for order in orders))


def every_path() -> list[tuple[Aim, Path]]:
    return [(aim, path) for aim in AIMS for weapon in weapons(aim) for path in paths(aim, weapon)]


def _path(aim: Aim, weapon: str | None, order: tuple[str, ...]) -> Path:
    """A product's tools come first, then its station, and then its ingredients."""
    path: list[Subgoal] = []

    def have(thing: str | None) -> None:
        """Append the subgoals that produce `thing`, unless the path already has it."""
        if thing is None or any(done.thing == thing for done in path):
            return
        needs, station = RECIPES[thing]
        for ingredient in needs:
            have(SOURCES[ingredient].tool)
        have(station)
        for ingredient in order:
            path.extend([Subgoal("get", ingredient, thing)] * needs.get(ingredient, 0))
        path.append(Subgoal("place" if thing in rules.STATIONS else "make", thing))

    have(weapon)
    if aim.verb != "defeat":
        have(SOURCES[aim.thing].tool if aim.verb == "get" else aim.thing)
    return tuple(path if path[-1:] == [Subgoal(*aim)] else [*path, Subgoal(*aim)])
