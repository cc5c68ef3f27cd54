"""The transformer reasoner's network: a token for the question, each choice and each trace seen."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tolman_agents.base import log
from tolman_agents.immutable import Immutable
from tolman_agents.neural.networks import as_array, as_tensor, seeded
from tolman_agents.neural.optimiser import AdamW
from tolman_envs.conan.questions import CHOICES, QUESTION_WORDS, WORDS
from tolman_envs.conan.tiles import TRACES

Ints = NDArray[np.int64]

MAX_COUNT = 7
"""The count of each trace is clipped to this."""


class AnswerNetwork(Immutable, nn.Module):
    """Immutable, so that forks can share it: `trained` returns a new network."""

    def __init__(self, width: int, num_layers: int, seed: int) -> None:
        super().__init__()
        with seeded(seed):
            self.words = nn.Embedding(len(WORDS), width, padding_idx=0)
            # A trace's token is the sum of one vector for each that was seen, or one for none.
            self.traces = nn.Parameter(torch.randn(len(TRACES), MAX_COUNT + 1, width) / 2)
            layer = nn.TransformerEncoderLayer(
                width, 4, 2 * width, 0, batch_first=True, norm_first=True
            )
            self.body = nn.TransformerEncoder(layer, num_layers, enable_nested_tensor=False)
            self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, tokens: Tensor, counts: Tensor) -> Tensor:
        words = self.words(tokens)
        question = words[:, :QUESTION_WORDS].sum(1, keepdim=True) / 3
        choices = words[:, QUESTION_WORDS:].unflatten(1, (CHOICES, -1)).sum(2)
        # Only the traces that were seen get a token, so the sequence is short.
        seen, kinds = counts.clamp(max=MAX_COUNT).topk(max(1, int(counts.count_nonzero(1).max())))
        traces = self.traces.cumsum(1)[kinds, seen]
        absent = nn.functional.pad(seen == 0, (1 + CHOICES, 0))
        states = self.body(torch.cat([choices, question, traces], 1), src_key_padding_mask=absent)
        logits: Tensor = self.head(states[:, :CHOICES])[..., 0]
        return logits

    def logits(self, tokens: Ints, counts: Ints) -> NDArray[np.float32]:
        with torch.no_grad():
            return as_array(self(*self._tensors(tokens, counts)))

    def trained(
        self, batches: Sequence[tuple[Ints, Ints, Ints]], lr: float, weight_decay: float
    ) -> Self:
        """A copy trained by cross-entropy, with a learning rate that warms up and then decays."""
        clone = copy.copy(self)
        vars(clone).update(copy.deepcopy(vars(self)))
        optimiser = AdamW(clone.parameters(), weight_decay=weight_decay)
        for done, batch in enumerate(batches):
            tokens, counts, answers = self._tensors(*batch)
            loss = nn.functional.cross_entropy(clone(tokens, counts), answers)
            optimiser.minimise(loss, lr * min((1 + done) / 50, 1 - done / len(batches)))
            log(loss=loss)
        return clone

    def _tensors(self, *arrays: Ints) -> list[Tensor]:
        return [as_tensor(array, self.traces.device) for array in arrays]
