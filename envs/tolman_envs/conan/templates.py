"""Question templates, each with its possible answers and a function that finds the right one."""

from collections.abc import Callable
from typing import NamedTuple

from tolman_envs.conan.rules import AIMS, CRAFTED, DEATHS, MONSTERS, RECIPES, SOURCES
from tolman_envs.conan.stories import Story

CATEGORIES = ("goal", "intent", "survival")
NOTHING, OWN_SAKE = "nothing", "its own sake"

_TIMES = ("never", "once", "twice", "three times or more")
_STOPS = ("neither", "only to drink", "only to sleep", "both")
_PICKAXES = ("wood pickaxe", "stone pickaxe", "iron pickaxe")
_SWORDS = ("wood sword", "stone sword", "iron sword")
_ENDS = ("it reached its aim", "it wasted away", *(f"a {m} killed it" for m in MONSTERS))


class Template(NamedTuple):
    """A kind of question. `read` returns a story's answer, or None if it does not apply."""

    category: str
    text: str
    answers: tuple[str, ...]
    read: Callable[[Story], str | None]

    def answer(self, story: Story) -> str | None:
        """Return the answer, or None. Only survival questions apply to a dead vandal."""
        return None if story.death and self.category != "survival" else self.read(story)


def _made(story: Story, station: str | None = None) -> list[str]:
    made = [deed.thing for deed in story.deeds if deed.verb == "make"]
    return [thing for thing in made if station in (None, RECIPES[thing].station)]


def _made_at(station: str) -> tuple[tuple[str, ...], Callable[[Story], str | None]]:
    def read(story: Story) -> str | None:
        placed = any(deed.thing == station for deed in story.deeds)
        return [NOTHING, *_made(story, station)][-1] if placed else None

    return (NOTHING, *(thing for thing in CRAFTED if RECIPES[thing].station == station)), read


def _last_use(material: str) -> tuple[tuple[str, ...], Callable[[Story], str | None]]:
    def read(story: Story) -> str | None:
        uses = [deed.purpose or OWN_SAKE for deed in story.deeds if deed[:2] == ("get", material)]
        return uses[-1] if uses else None

    return (OWN_SAKE, *(thing for thing in RECIPES if material in RECIPES[thing].needs)), read


def _next_made(story: Story) -> str | None:
    made = [*_made(story), NOTHING]
    return made[made.index("wood pickaxe") + 1] if "wood pickaxe" in made else None


def _weapon(story: Story) -> str | None:
    armed = [thing for thing in _made(story) if thing in _SWORDS]
    return ["bare hands", *armed][-1] if story.aim.thing in MONSTERS else None


def _aimed_at(verb: str) -> Callable[[Story], str | None]:
    return lambda story: story.aim.thing if story.aim.verb == verb else None


def _either(first: str, second: str, field: str) -> tuple[tuple[str, ...], Callable[[Story], str]]:
    answers = (NOTHING, first, second, f"{first} and {second}")
    return answers, lambda story: " and ".join(getattr(story, field)) or NOTHING


def _end(story: Story) -> str:
    return _ENDS[2 + MONSTERS.index(story.death) if story.death in MONSTERS else bool(story.death)]


TEMPLATES = {
    "aim": Template(
        "goal",
        "What was its final aim?",
        tuple(map(" ".join, AIMS)),
        lambda story: " ".join(story.aim),
    ),
    "kind of aim": Template(
        "goal",
        "What kind of aim did it have?",
        ("get", "make", "place", "defeat"),
        lambda story: story.aim.verb,
    ),
    "to get": Template("goal", "What did it set out to get?", tuple(SOURCES), _aimed_at("get")),
    "to make": Template("goal", "What did it set out to make?", CRAFTED, _aimed_at("make")),
    "best pickaxe": Template(
        "goal",
        "What was the best pickaxe that its aim called for?",
        ("none", *_PICKAXES),
        lambda story: ["none", *(thing for thing in _made(story) if thing in _PICKAXES)][-1],
    ),
    "last tree": Template("intent", "What was the last tree cut for?", *_last_use("wood")),
    "last stone": Template("intent", "What was the last stone mined for?", *_last_use("stone")),
    "last iron": Template("intent", "What was the last iron mined for?", *_last_use("iron")),
    "table": Template("intent", "What was last made at the table?", *_made_at("table")),
    "furnace": Template("intent", "What was last made at the furnace?", *_made_at("furnace")),
    "next": Template(
        "intent",
        "What did it make next after the wood pickaxe?",
        (NOTHING, "stone pickaxe", "stone sword", "bed", "steak"),
        _next_made,
    ),
    "weapon": Template(
        "intent",
        "With what did it mean to face the monster that it hunted?",
        ("bare hands", *_SWORDS),
        _weapon,
    ),
    "death": Template("survival", "What did it die of?", DEATHS, lambda story: story.death),
    "end": Template("survival", "How did its story end?", _ENDS, _end),
    "ate": Template("survival", "What did it eat?", *_either("apple", "beef", "ate")),
    "hurt": Template("survival", "What hurt it?", *_either(*MONSTERS, "hurt_by")),
    "killed": Template("survival", "Which monsters did it kill?", *_either(*MONSTERS, "killed")),
    "drinks": Template(
        "survival", "How often did it drink?", _TIMES, lambda story: _TIMES[min(story.drinks, 3)]
    ),
    "rest": Template(
        "survival",
        "Did it stop to drink or to sleep?",
        _STOPS,
        lambda story: _STOPS[bool(story.drinks) + 2 * bool(story.sleeps)],
    ),
}
