"""What the reasoners share: a notebook, and the trace follower for when they explore alone."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tolman_agents.base import Agent, Context, Episode, Step
from tolman_envs.conan.notebook import Notebook
from tolman_envs.conan.questions import ANSWER, CHOICES, Question, read


class Detective(Agent):
    """The base of Conan's reasoners: it explores, notes what it sees, and then answers."""

    @abstractmethod
    def score_choices(self, question: Question) -> ArrayLike:
        """A score for each choice, from the notebook. The agent answers with the highest."""

    def explore(self, observation: Any) -> int | None:
        """The next move, or None to answer."""
        return self.notebook.lead()

    def learn(self, episodes: Sequence[Episode]) -> None:
        """A reasoner that is given the rules has no use for solved cases."""

    def begin(self, observation: Any, context: Context) -> None:
        self.notebook, self.question = Notebook(), read(observation["question"])
        self.notebook.see(observation)

    def observe(self, step: Step) -> None:
        self.notebook.see(step.next_observation)

    def act(self, observation: Any) -> int:
        if observation["exits"][:ANSWER].any() and (move := self.explore(observation)) is not None:
            return move
        scores = np.asarray(self.score_choices(self.question))
        order = self.rng.permutation(CHOICES)  # To break ties at random.
        return ANSWER + int(order[scores[order].argmax()])


def solution(episode: Episode) -> tuple[Question, int] | None:
    """The question and its answer, if the episode ends in the right one."""
    if not (episode.terminated and episode.rewards[-1] == 1):
        return None
    return read(episode.observations["question"][0]), int(episode.actions[-1]) - ANSWER
