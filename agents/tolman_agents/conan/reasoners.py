"""Three reasoners: from the question alone, by deduction, and by abduction."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from annotated_types import Interval
from gymnasium import Space
from numpy.typing import ArrayLike

from tolman_agents.base import Context, Episode
from tolman_agents.conan.detective import Detective, solution
from tolman_envs.conan.abduction import PARTIAL, THOROUGH, imagined
from tolman_envs.conan.questions import Question
from tolman_envs.conan.tiles import Evidence


class QuestionOnly(Detective):
    """Never looks. It learns how often each choice, and each position, is right for a question."""

    version = 1

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        super().__init__(observation_space, action_space, seed)
        self.offered: Counter[tuple[str, str | int]] = Counter()
        self.right: Counter[tuple[str, str | int]] = Counter()

    def learn(self, episodes: Sequence[Episode]) -> None:
        for (name, choices), answer in filter(None, map(solution, episodes)):
            self.offered.update((name, cue) for pair in enumerate(choices) for cue in pair)
            self.right.update([(name, answer), (name, choices[answer])])

    def explore(self, observation: Any) -> None:
        return None

    def score_choices(self, question: Question) -> ArrayLike:
        def rate(cue: str | int) -> float:
            return (self.right[question.name, cue] + 1) / (self.offered[question.name, cue] + 4)

        return [rate(position) * rate(choice) for position, choice in enumerate(question.choices)]


class Rules(Detective):
    """Picks the choice that the dependency graph explains with the fewest traces still unseen."""

    version = 1

    def score_choices(self, question: Question) -> ArrayLike:
        return [-count for count in question.unseen(self.notebook.evidence())]


class Abduction(Detective):
    """Simulates vandals, and scores each choice by how well its vandals explain the traces seen.

    Args:
        vandals: How many vandals it simulates.
        certainty: When it explores for itself, it follows the traces until one choice is more
            probable than this.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        vandals: Annotated[int, Interval(ge=1000, le=1_000_000)] = 10_000,
        certainty: Annotated[float, Interval(gt=0.25, le=1)] = 0.95,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.imagined, self.certainty = imagined(vandals), certainty
        self.last_evidence: Evidence | None = None

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.last_evidence = None

    def explore(self, observation: Any) -> int | None:
        if (seen := self.notebook.evidence()) != self.last_evidence:
            self.last_evidence = seen
            if self.imagined.odds(self.question, seen, PARTIAL).max() > self.certainty:
                return None
        return self.notebook.lead()

    def score_choices(self, question: Question) -> ArrayLike:
        chances = THOROUGH if self.notebook.lead() is None else PARTIAL
        return self.imagined.odds(question, self.notebook.evidence(), chances)
