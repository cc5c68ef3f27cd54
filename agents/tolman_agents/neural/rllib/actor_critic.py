"""Networks that give a policy and a value, with or without memory."""

from abc import abstractmethod
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import nn

from tolman_agents.neural.networks import as_array, as_tensor, blank_head
from tolman_agents.neural.rllib.trainer import BLOCKED, Array, Tensors, Trainer
from tolman_agents.neural.vision import first_layer

OPEN = "open"


class ActorCritic(TorchRLModule, ValueFunctionAPI):
    """Trains on padded sequences, each with one observation more than it has steps."""

    model_config: dict[str, Any]

    @abstractmethod
    def read(
        self, features: torch.Tensor, memories: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Embeddings of a batch of sequences, and the memories after them."""

    @abstractmethod
    def logits(self, embeddings: torch.Tensor) -> Any:
        """The policy, before any exit is shut."""


class FeedForward(ActorCritic):
    """A hidden layer for the policy, and another for the value. Memories pass through unread."""

    def setup(self) -> None:
        features, actions, hidden = self.model_config["sizes"]
        self.encoder = first_layer(features, 2 * hidden, self.model_config["image"])
        self.policy, self.value = blank_head(hidden, actions), blank_head(hidden, 1)
        nn.init.normal_(self.encoder.weight, std=0.1)
        nn.init.zeros_(self.encoder.bias)

    def read(
        self, features: torch.Tensor, memories: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return self.encoder(features).tanh(), memories

    def logits(self, embeddings: torch.Tensor) -> Any:
        return self.policy(embeddings[..., : self.policy.in_features])

    def compute_values(self, batch: Tensors, embeddings: Any = None) -> Any:
        return self.value(embeddings[..., self.policy.in_features :]).squeeze(-1)

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        embeddings, _ = self.read(batch[Columns.OBS], batch[Columns.STATE_IN])
        return {
            Columns.ACTION_DIST_INPUTS: self.logits(embeddings).where(batch[OPEN], BLOCKED),
            Columns.EMBEDDINGS: embeddings,
        }


class LSTM(ActorCritic):
    """A hidden layer and an LSTM, both of which the policy and the value read.

    A memory has shape (2, hidden): the LSTM's output and its cells.
    """

    def setup(self) -> None:
        features, actions, hidden = self.model_config["sizes"]
        self.encoder = first_layer(features, hidden, self.model_config["image"])
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.policy, self.value = blank_head(2 * hidden, actions), blank_head(2 * hidden, 1)
        # Few features are on at once, so torch's scale, which assumes all, would leave them faint.
        nn.init.normal_(self.encoder.weight, std=0.5)
        # Forget gates start open, so that a cue lasts until it can be credited.
        nn.init.constant_(self.lstm.get_parameter("bias_hh_l0")[hidden : 2 * hidden], 2.0)

    def read(
        self, features: torch.Tensor, memories: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        seen = self.encoder(features).relu()
        if seen.shape[1] == 1:  # For one step, the LSTM's own kernel takes far longer.
            after = torch.lstm_cell(seen[:, 0], memories.unbind(1), *self.lstm.parameters())
            return torch.cat([seen, after[0][:, None]], dim=-1), torch.stack(after, dim=1)
        recalled, after = self.lstm(seen, memories.transpose(0, 1).contiguous().chunk(2))
        return torch.cat([seen, recalled], dim=-1), torch.cat(after).transpose(0, 1)

    def logits(self, embeddings: torch.Tensor) -> Any:
        return self.policy(embeddings)

    def compute_values(self, batch: Tensors, embeddings: Any = None) -> Any:
        return self.value(embeddings).squeeze(-1)

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        features = batch[Columns.OBS]
        embeddings, memories = self.read(features[:, :-1], batch[Columns.STATE_IN])
        with torch.no_grad():  # The last observation is there only to bootstrap from.
            last, _ = self.read(features[:, -1:], memories)
        embeddings = torch.cat([embeddings, last], dim=1)
        return {
            Columns.ACTION_DIST_INPUTS: self.logits(embeddings).where(batch[OPEN], BLOCKED),
            Columns.EMBEDDINGS: embeddings,
            Columns.STATE_OUT: memories,
        }


class PolicyTrainer(Trainer):
    """A trainer whose network is an `ActorCritic`."""

    def step(self, features: Array, memory: Array) -> tuple[Array, Array]:
        """The policy's logits for one observation, and the memory after it."""
        with torch.no_grad():
            inputs = (as_tensor(part, self.device) for part in (features[None, None], memory[None]))
            embedding, after = self.network.read(*inputs)
            return as_array(self.network.logits(embedding[0, 0])), as_array(after[0])
