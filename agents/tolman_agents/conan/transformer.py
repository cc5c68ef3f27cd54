"""A reasoner that is told no rules: a small transformer, trained on the solved cases."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, MultipleOf
from gymnasium import Space
from numpy.typing import ArrayLike, NDArray

from tolman_agents.base import Episode
from tolman_agents.conan.detective import Detective, solution
from tolman_agents.settings import Count, NonNegative, Positive, aliases
from tolman_envs.conan.notebook import Notebook
from tolman_envs.conan.questions import TOKENS, Question
from tolman_envs.conan.tiles import TRACES

BATCH = 32


@aliases(rate="learning_rate", decay="weight_decay", width="hidden_size", layers="num_layers")
class Reasoner(Detective):
    """Classifies from the question's words, each choice's words, and the count of each trace seen.

    Args:
        learning_rate: AdamW's peak learning rate, with a warm-up and then linear decay.
        weight_decay: AdamW's weight decay.
        epochs: Passes over the solved cases, in expectation.
        hidden_size: The model's width, a multiple of its four attention heads.
        num_layers: The number of transformer blocks.
        device: The torch device.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        learning_rate: Positive = 3e-3,
        weight_decay: NonNegative = 0.3,
        epochs: Count = 40,
        hidden_size: Annotated[int, Ge(4), MultipleOf(4)] = 48,
        num_layers: Count = 2,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.conan.network import AnswerNetwork  # Takes seconds to load.

        super().__init__(observation_space, action_space, seed)
        self.learning_rate, self.weight_decay, self.epochs = learning_rate, weight_decay, epochs
        self.network: AnswerNetwork = AnswerNetwork(hidden_size, num_layers, seed).to(device)
        self.updates = 0

    def learn(self, episodes: Sequence[Episode]) -> None:
        solved = [(episode, found) for episode in episodes if (found := solution(episode))]
        if not solved:
            return
        rows = np.array([_row(question, _notebook(episode)) for episode, (question, _) in solved])
        answers = np.array([answer for _, (_, answer) in solved])
        updates = self.epochs * math.ceil(len(rows) / BATCH)
        samples = self.rng.integers(len(rows), size=(updates, BATCH))
        batches = [(rows[i, :TOKENS], rows[i, TOKENS:], answers[i]) for i in samples]
        self.network = self.network.trained(batches, self.learning_rate, self.weight_decay)
        self.updates += updates

    def score_choices(self, question: Question) -> ArrayLike:
        row = _row(question, self.notebook)[None]
        return self.network.logits(row[:, :TOKENS], row[:, TOKENS:]).ravel()


def _row(question: Question, notebook: Notebook) -> NDArray[np.int64]:
    seen = notebook.evidence()
    return np.array([*question.tokens().tolist(), *(seen[trace] for trace in TRACES)])


def _notebook(episode: Episode) -> Notebook:
    notebook, seen = Notebook(), episode.observations
    for view, place in zip(seen["view"], seen["place"], strict=True):
        notebook.see({"view": view, "place": place})
    return notebook
