"""A case: a question, and a scene of which it is asked."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from tolman_envs.conan.abduction import imagined
from tolman_envs.conan.imagination import imagine
from tolman_envs.conan.parser import parse
from tolman_envs.conan.questions import CHOICES, Question
from tolman_envs.conan.scene import Scene, draw_scene
from tolman_envs.conan.stories import story_of
from tolman_envs.conan.templates import CATEGORIES, TEMPLATES
from tolman_envs.conan.tiles import evidence_in
from tolman_envs.sampling import Split, first_fit


@dataclass(frozen=True, eq=False)
class Case:
    scene: Scene
    question: Question
    answer: int

    @cached_property
    def possible(self) -> list[int]:
        """The choices that all the traces together do not rule out."""
        unseen = self.question.unseen(evidence_in(self.scene.tiles))
        return [choice for choice, count in enumerate(unseen) if count == 0]

    @property
    def decidable(self) -> bool:
        return len(self.possible) == 1

    def best_guess(self) -> int:
        """From all the traces, and not from the log."""
        if self.decidable:
            return self.possible[0]
        odds = imagined().odds(self.question, evidence_in(self.scene.tiles), (1.0,))
        return max(self.possible, key=lambda choice: odds[choice])


def draw_case(generator: np.random.Generator, split: Split, category: str | None = None) -> Case:
    """The choices and the answer are drawn first, and evenly, so a question gives nothing away."""
    rng = Random(int(generator.integers(2**63)))
    drawn = rng.choice(CATEGORIES)  # Even if one is given: then naming that one changes nothing.
    category = category or drawn
    name = rng.choice([name for name, own in TEMPLATES.items() if own.category == category])
    question = Question(name, tuple(rng.sample(TEMPLATES[name].answers, CHOICES)))
    answer = rng.randrange(CHOICES)

    def attempt() -> Case | None:
        script = parse(rng)
        # Imagining it first is ten times as cheap, and turns most scripts away.
        if TEMPLATES[name].answer(story_of(script.aim, imagine(script, rng))) != wanted:
            return None
        scene = draw_scene(script, split, rng)
        fits = TEMPLATES[name].answer(story_of(script.aim, scene.log)) == wanted
        return Case(scene, question, answer) if fits else None

    wanted = question.choices[answer]
    return first_fit(attempt, f"scene in which '{name}' is '{wanted}'", tries=100_000)
