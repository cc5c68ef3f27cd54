"""The decoder's two losses and its optimiser, fed with arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tolman_agents.neural.encoding import Encoding, Floats
from tolman_agents.neural.imitation import conservative_loss
from tolman_agents.neural.networks import as_array, as_tensor, seeded
from tolman_agents.neural.optimiser import AdamW
from tolman_agents.neural.replay import Rows
from tolman_agents.neural.returns import lambda_returns
from tolman_agents.transformer.network import Decoder


class Trainer:
    """Q(λ) and next-step prediction, summed into one loss.

    The values are read from normalised states, and their targets come from the same pass: there is
    no target network.
    """

    def __init__(
        self,
        encoding: Encoding,
        features: int,
        actions: int,
        seed: int,
        device: str,
        *,
        width: int,
        layers: int,
        window: int,
        decay: float,
        discount: float,
        trace: float,
        prediction_weight: float,
    ) -> None:
        self.encoding, self.device = encoding, torch.device(device)
        self.discount, self.trace, self.prediction_weight = discount, trace, prediction_weight
        self.predicted = encoding.image.start if encoding.image else encoding.width  # No pixels.
        with seeded(seed):
            self.network = Decoder(
                features,
                actions,
                self.predicted + 1,
                image=encoding.image,
                width=width,
                layers=layers,
                window=window,
            ).to(self.device)
        self.optimiser = AdamW(self.network.parameters(), decay=decay, beta2=0.99)

    def values(self, tokens: Floats) -> Floats:
        """The value of each action after the last of these tokens."""
        with torch.inference_mode():
            states = self.network(self._tensor(tokens[None]))
            return as_array(self.network.values(states[0, -1]))

    def update(self, rate: float, tokens: Floats, rows: Rows, imitation: float = 0) -> Floats:
        """One gradient step on windows of rows. Gives the error of value at each step taken."""
        acted, actions = rows["acted"], self._tensor(rows["action"])
        shares = acted / acted[:, :-1].sum()  # Of the loss. Weighing is quicker than selecting.
        shares[:, -1] = 0
        states = self.network(self._tensor(tokens))
        values = self.network.values(states)
        best = np.where(rows["open"], as_array(values), -np.inf).max(axis=-1)
        returns = lambda_returns(rows, best, self.discount, self.trace)
        errors = values.gather(-1, actions[..., None]).squeeze(-1) - self._tensor(returns)

        following = np.roll(tokens, -1, axis=1)
        outcomes = np.concatenate([following[..., : self.predicted], following[..., -1:]], -1)
        surprises = surprise(
            self.network.outcomes(states, actions), self._tensor(outcomes), self.encoding.alphabets
        )
        losses = errors.square().add(surprises, alpha=self.prediction_weight)
        loss = (losses * self._tensor(shares)).sum()
        if imitation:
            weights = self._tensor(imitation * rows["recorded"] * shares * shares.size)
            loss = loss + conservative_loss(values, actions, weights)
        self.optimiser.minimise(loss, rate)
        as_array(loss)
        return as_array(errors.abs()[self._tensor(shares > 0)])

    def _tensor(self, array: NDArray[Any]) -> torch.Tensor:
        return as_tensor(array, self.device)


def surprise(
    predicted: torch.Tensor, actual: torch.Tensor, alphabets: Sequence[int]
) -> torch.Tensor:
    """The cross-entropy of each one-hot part, plus the squared error of the features after them."""
    sizes = [*alphabets, actual.shape[-1] - sum(alphabets)]
    parts = torch.split(predicted, sizes, -1), torch.split(actual, sizes, -1)
    *symbols, (guess, numbers) = zip(*parts, strict=True)
    total = (guess - numbers).square().sum(-1)
    for logits, one_hot in symbols:
        total = total - (logits.log_softmax(-1) * one_hot).sum(-1)
    return total
