"""Stories: summaries of what happened, read from the event log or inferred from traces."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from tolman_envs.conan.events import Event, traces_of
from tolman_envs.conan.parser import Path, Subgoal, every_path
from tolman_envs.conan.rules import FOODS, MONSTERS, SOURCES, Aim
from tolman_envs.conan.tiles import Evidence

FIGHTS = ("blood", "arrow", "dead zombie", "dead skeleton", "vandal", "dead vandal")
NEEDS = ("puddle", "hollow", "picked tree", "dead cow")
"""The traces that fighting and satisfying needs can leave, whatever the aim."""


class Story(NamedTuple):
    """What questions ask about. `deeds` are the completed subgoals; `death` is a cause or None."""

    aim: Aim
    deeds: Path
    death: str | None
    drinks: int
    sleeps: int
    ate: tuple[str, ...]
    hurt_by: tuple[str, ...]
    killed: tuple[str, ...]


def story_of(aim: Aim, log: Iterable[Event]) -> Story:
    events = [event for event in log if event.verb != "step"]
    did = Counter((event.verb, event.thing) for event in events)
    return Story(
        aim,
        deeds=tuple(
            Subgoal(*event[:3])
            for event in events
            if event.verb in ("get", "make", "place", "defeat")
            if event.purpose not in ("food", "defence")
        ),
        death=events[-1].thing or None,
        drinks=did["drink", ""],
        sleeps=did["sleep", ""],
        ate=tuple(food for food in FOODS if did["eat", food]),
        hurt_by=tuple(monster for monster in MONSTERS if did["bleed", monster]),
        killed=tuple(monster for monster in MONSTERS if did["defeat", monster]),
    )


def evidence_of(events: Iterable[Event | Subgoal]) -> Evidence:
    return Counter(trace for event in events for trace in traces_of(event.verb, event.thing))


def explanations(seen: Evidence) -> Iterator[tuple[Story, int]]:
    """Yield each story consistent with `seen`, and how many of its traces are still unseen.

    Eating, drinking, sleeping and fights are inferred from the traces that the subgoals leave
    unexplained.
    """
    informative = [(trace, n) for trace, n in seen.items() if n and trace not in FIGHTS + NEEDS]
    for aim, deeds, whole, traces, spares in _histories():
        if not all(traces[trace] >= count or trace in spares for trace, count in informative):
            continue
        rest, unseen = seen - traces, (traces - seen).total()
        wounds = {"zombie": seen["blood"] - seen["arrow"], "skeleton": seen["arrow"]}
        ate = tuple(food for food in FOODS if rest[SOURCES[food].trace])
        hurt_by = tuple(monster for monster in MONSTERS if wounds[monster] > 0)
        killed = tuple(monster for monster in MONSTERS if seen[f"dead {monster}"])
        # A fight that was won leaves a body, and at most one wound.
        bodiless = [m for m in MONSTERS if wounds[m] > seen[f"dead {m}"]]
        relief = {"thirst": rest["puddle"], "hunger": ate, "exhaustion": rest["hollow"]}
        deaths = [*(cause for cause in relief if not relief[cause]), *hurt_by]
        survived = [None] if whole and not seen["dead vandal"] else []
        for death in survived if seen["vandal"] else [*survived, *deaths]:
            story = Story(aim, deeds, death, rest["puddle"], rest["hollow"], ate, hurt_by, killed)
            missing = not (seen["vandal"] or seen["dead vandal"])
            yield story, unseen + missing + len(set(bodiless) - {death})


@cache
def _histories() -> list[tuple[Aim, Path, bool, Evidence, set[str]]]:
    """List each aim's complete paths, and their prefixes for vandals that die on the way."""
    wholes = [(aim, path, True) for aim, path in every_path()]
    begun = [(aim, path[:end], False) for aim, path, _ in wholes for end in range(len(path))]
    # No question asks for a dead vandal's aim, so keep one prefix for each multiset of subgoals.
    parts = [*wholes, *{frozenset(Counter(part[1]).items()): part for part in begun}.values()]
    return [(aim, deeds, whole, evidence_of(deeds), _spares(deeds)) for aim, deeds, whole in parts]


def _spares(deeds: Path) -> set[str]:
    return {f"spare {deed.thing}" for deed in deeds if deed.verb == "make"}
