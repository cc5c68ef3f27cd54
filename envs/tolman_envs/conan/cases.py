"""A case: a scene, a question about it, and the correct answer."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from tolman_envs.conan.abduction import imagined
from tolman_envs.conan.imagination import simulate_mapless
from tolman_envs.conan.parser import parse
from tolman_envs.conan.questions import CHOICES, Question
from tolman_envs.conan.scene import Scene, sample_scene
from tolman_envs.conan.stories import story_of
from tolman_envs.conan.templates import CATEGORIES, TEMPLATES
from tolman_envs.conan.tiles import evidence_in
from tolman_envs.sampling import Split, rejection_sample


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
        """Whether the traces rule out every wrong choice."""
        return len(self.possible) == 1

    def best_guess(self) -> int:
        """Return the most probable choice given all traces, without reading the event log."""
        if self.decidable:
            return self.possible[0]
        odds = imagined().odds(self.question, evidence_in(self.scene.tiles), (1.0,))
        return max(self.possible, key=lambda choice: odds[choice])


def sample_case(generator: np.random.Generator, split: Split, category: str | None = None) -> Case:
    """Sample a case. Choices and answer come first, uniformly, so the question reveals nothing."""
    rng = Random(int(generator.integers(2**63)))
    drawn = rng.choice(CATEGORIES)  # Always sampled, so that asking for it gives the same case.
    category = category or drawn
    name = rng.choice([name for name, own in TEMPLATES.items() if own.category == category])
    question = Question(name, tuple(rng.sample(TEMPLATES[name].answers, CHOICES)))
    answer = rng.randrange(CHOICES)

    def attempt() -> Case | None:
        script = parse(rng)
        # A simulation without a map is ten times cheaper, and rejects most scripts.
        if TEMPLATES[name].answer(story_of(script.aim, simulate_mapless(script, rng))) != wanted:
            return None
        scene = sample_scene(script, split, rng)
        fits = TEMPLATES[name].answer(story_of(script.aim, scene.log)) == wanted
        return Case(scene, question, answer) if fits else None

    wanted = question.choices[answer]
    return rejection_sample(attempt, f"scene in which '{name}' is '{wanted}'", tries=100_000)
