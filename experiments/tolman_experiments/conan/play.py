"""Conan for a human player."""

from collections.abc import Callable, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from tolman_envs.conan import art
from tolman_envs.conan.cases import sample_case
from tolman_envs.conan.events import Event
from tolman_envs.conan.game import Inquiries, Inquiry
from tolman_envs.conan.questions import ANSWER, read
from tolman_envs.conan.rules import RECIPES, SOURCES
from tolman_envs.conan.scene import Scene
from tolman_envs.conan.templates import TEMPLATES
from tolman_envs.conan.tiles import CREATURES, MARKS, TERRAIN
from tolman_experiments.conan.protocol import is_correct, steps_used
from tolman_experiments.console import Display, History, Question, Round, as_url
from tolman_experiments.phases import Attempt, Phase, Probe, Scorer
from tolman_experiments.seeds import Seeds

_SENTENCES = {
    "get": "got {thing}",
    "make": "made: {thing}",
    "leave": "left a spare {thing}",
    "place": "placed a {thing}",
    "defeat": "killed a {thing}",
    "bleed": "was wounded by a {thing}",
    "drink": "drank",
    "eat": "ate the {thing}",
    "sleep": "slept",
    "stop": "stopped, with its aim reached",
    "die": "died: {thing}",
}


_TILE = 40
"""The side of a tile on the page, in pixels."""


class ConanDisplay(Display):
    """The detective's view and place, and the question."""

    page = Path(__file__).with_suffix(".html")
    instructions = (
        "A vandal set out from here with one aim. Follow its traces, and answer when you are "
        "ready. An answer is final, and ends the case.",
        "You are in the middle. You can walk on grass, sand and cave floor, and on nothing else. "
        "Cave floor takes no footprints.",
        "A puddle is where the vandal drank or took water, and a scorch where it took lava. Blood "
        "is where a monster wounded it, and an arrow was shot by a skeleton. It slept in a hollow. "
        "Stumps, chips and picked trees show what it gathered. It eats apples and beef.",
        "Keys: arrows to walk, and 1 to 4 to answer. A legend and recipes are under the game.",
    )
    questions = (
        Question(
            "Can you change an answer?", "No, it is final", ("Once", "Until the steps run out")
        ),
        Question("Where do footprints not show?", "On cave floor", ("On grass", "On sand")),
    )

    def view(self, history: History) -> dict[str, Any]:
        seen = history.observations[-1]
        question = read(seen["question"])
        return {
            "sight": as_url(seen["pixels"] if "pixels" in seen else art.sight(seen["view"], _TILE)),
            "question": question.template.text,
            "choices": question.choices,
            "place": seen["place"].tolist(),
            "knowledge": _legend_and_recipes(),
        }

    def settled(self, scorer: Scorer) -> Callable[[Attempt], bool]:
        return lambda attempt: bool(attempt.actions[-1] >= ANSWER)

    def warm_up(self, family: Inquiries) -> list[Phase]:
        inquiry = Inquiry(sample_case(self.seeds.rng("case"), "dev"), visual=family.visual)
        return [Probe(inquiry, [], inquiry.limit, {"score": is_correct})]


class ConanRound(Round):
    """The whole map and the vandal's story are sent only after the answer."""

    page, display = ConanDisplay.page, ConanDisplay

    def __init__(self, family: Inquiries, seeds: Seeds) -> None:
        if not isinstance(family, Inquiries):
            raise ValueError("it is played in Conan's own worlds")
        self.inquiry = Inquiry(sample_case(seeds.rng("case"), seeds.split))
        super().__init__(self.inquiry, seeds)

    def view(self) -> dict[str, Any]:
        inquiry, question = self.inquiry, self.inquiry.case.question
        return {
            "sight": as_url(inquiry.seen_as(_TILE)),
            "question": question.template.text,
            "choices": question.choices,
            "left": inquiry.limit - inquiry.steps,
            "knowledge": _legend_and_recipes(),
            "solution": self._solution() if self.over else None,
        }

    def measures(self) -> dict[str, float]:
        return {"accuracy": float(is_correct(self.attempt)), "steps_used": steps_used(self.attempt)}

    def details(self) -> dict[str, Any]:
        case = self.inquiry.case
        return {
            "scene": case.scene.fingerprint,
            "template": case.question.name,
            "choices": case.question.choices,
            "answer": case.answer,
            "decidable": case.decidable,
        }

    @staticmethod
    def as_probe(saved: Mapping[str, Any]) -> tuple[str, dict[str, float]]:
        right, steps = saved["measures"]["accuracy"], saved["measures"]["steps_used"]
        stratum = "decidable" if saved["decidable"] else "ambiguous"
        measures = {"score": right, stratum: right, "steps_used": steps}
        return TEMPLATES[saved["template"]].category, measures

    def _solution(self) -> dict[str, Any]:
        case = self.inquiry.case
        return {
            "answer": case.answer,
            "right": is_correct(self.attempt),
            "given": self.attempt.actions[-1] - ANSWER,
            "trail": [event.at for event in case.scene.log],
            "decidable": case.decidable,
            "map": as_url(art.picture(case.scene.tiles, 16)),
            "aim": " ".join(case.scene.script.aim),
            "story": narrate(case.scene),
        }


def narrate(scene: Scene) -> list[str]:
    """Return the vandal's story as a list of short sentences."""

    def line(event: Event) -> str:
        why = f", for the {event.purpose}" if event.purpose in RECIPES else ""
        return _SENTENCES[event.verb].format(thing=event.thing) + why

    runs = groupby(line(event) for event in scene.log if event.verb != "step")
    counted = ((text, len(list(run))) for text, run in runs)
    return [f"{text} ({n} times)" if n > 1 else text for text, n in counted]


@cache
def _legend_and_recipes() -> dict[str, Any]:
    """Return the page's legend of tiles and list of recipes, which no case changes."""
    under = {"picked tree": "tree", **{name: "cave floor" for name in MARKS if "chips" in name}}
    names = {"right": "footprint", "smudged": "smudged footprints"}
    shown = [*names, *MARKS[1:], *CREATURES[1:], *TERRAIN[1:-1]]
    return {
        "legend": [
            [names.get(name, name), as_url(art.tile((under.get(name, "grass"), name), 24))]
            for name in shown
        ],
        "recipes": [
            *(f"{thing} needs: {source.tool}" for thing, source in SOURCES.items() if source.tool),
            *(
                f"{thing}: {', '.join(f'{n} {part}' for part, n in needs.items())}"
                + (f", at a {station}" if station else "")
                for thing, (needs, station) in RECIPES.items()
            ),
        ],
    }
