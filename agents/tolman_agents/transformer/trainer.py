"""The decoder's two losses and its optimiser, fed with arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolman_agents.base import log
from tolman_agents.neural.encoding import Encoding, Floats, NetworkSpec
from tolman_agents.neural.imitation import conservative_loss
from tolman_agents.neural.networks import Array, as_array, as_tensor, seeded
from tolman_agents.neural.optimiser import AdamW
from tolman_agents.neural.replay import Rows
from tolman_agents.neural.returns import lambda_returns
from tolman_agents.transformer.network import Decoder


class Loss(NamedTuple):
    """The hyperparameters of the loss and its regulariser, as `Transformer` describes them."""

    discount: float
    td_lambda: float
    prediction_weight: float
    weight_decay: float


class Trainer:
    """Q(λ) and next-step prediction, summed into one loss.

    The values are read from normalised states, and their targets come from the same pass: there is
    no target network.
    """

    def __init__(
        self,
        spec: NetworkSpec,
        encoding: Encoding,
        num_layers: int,
        context_length: int,
        loss: Loss,
    ) -> None:
        self.encoding, self.device, self.loss = encoding, torch.device(spec.device), loss
        self.predicted = encoding.plain_width  # No pixels.
        with seeded(spec.seed):
            self.network = Decoder(spec, self.predicted + 1, num_layers, context_length + 1)
        self.network.to(self.device)
        self.optimiser = AdamW(
            self.network.parameters(), weight_decay=loss.weight_decay, beta2=0.99
        )
        self._known: dict[bytes, Floats] = {}  # Since the last update. In a loop, contexts recur.

    def values(self, tokens: Floats) -> Floats:
        """The value of each action after the last of these tokens."""
        if (key := tokens.tobytes()) not in self._known:
            with torch.inference_mode():
                states = self.network(self._tensor(tokens[None]))
                self._known[key] = as_array(self.network.values(states[0, -1]))
        return self._known[key].copy()

    def state(self, tokens: Floats) -> Floats:
        """What the heads read after the last of these tokens."""
        with torch.inference_mode():
            return as_array(self.network(self._tensor(tokens[None]))[0, -1])

    def update(self, lr: float, rows: Rows, tokens: Floats, imitated: Floats) -> Floats:
        """One gradient step on windows of rows. Returns each step's absolute TD error.

        `imitated` is each step's weight in the imitation loss.
        """
        acted, actions = rows["acted"], self._tensor(rows["action"])
        shares = acted / acted[:, :-1].sum()  # Weighting the loss is quicker than indexing it.
        shares[:, -1] = 0
        states = self.network(self._tensor(tokens))
        values = self.network.values(states)
        best = np.where(rows["open"], as_array(values), -np.inf).max(axis=-1)
        returns = lambda_returns(rows, best, self.loss.discount, self.loss.td_lambda)
        errors = values.gather(-1, actions[..., None]).squeeze(-1) - self._tensor(returns)

        following = np.roll(tokens, -1, axis=1)
        outcomes = np.concatenate([following[..., : self.predicted], following[..., -1:]], -1)
        auxiliary = prediction_loss(
            self.network.outcomes(states, actions), self._tensor(outcomes), self.encoding.alphabets
        )
        losses = errors.square().add(auxiliary, alpha=self.loss.prediction_weight)
        loss = (losses * self._tensor(shares)).sum()
        if imitated.any():
            weights = self._tensor(imitated * shares * shares.size)
            loss = loss + conservative_loss(values, actions, weights)
        self.optimiser.minimise(loss, lr)
        self._known.clear()
        log(loss=as_array(loss).item())
        return as_array(errors.abs()[self._tensor(shares > 0)])

    def _tensor(self, array: Array) -> Tensor:
        return as_tensor(array, self.device)


def prediction_loss(predicted: Tensor, actual: Tensor, alphabets: Sequence[int]) -> Tensor:
    """The cross-entropy of each one-hot part, plus the squared error of the features after them."""
    sizes = [*alphabets, actual.shape[-1] - sum(alphabets)]
    parts = torch.split(predicted, sizes, -1), torch.split(actual, sizes, -1)
    *symbols, (guess, numbers) = zip(*parts, strict=True)
    total = (guess - numbers).square().sum(-1)
    for logits, one_hot in symbols:
        total = total - (logits.log_softmax(-1) * one_hot).sum(-1)
    return total
