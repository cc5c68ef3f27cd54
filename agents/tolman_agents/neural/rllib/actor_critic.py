"""Networks that give a policy and a value, with or without memory."""

from abc import abstractmethod
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from torch import Tensor, nn

from tolman_agents.neural.networks import Array, Tensors, as_array, as_tensor, zero_head
from tolman_agents.neural.replay import Rows
from tolman_agents.neural.rllib.trainer import BLOCKED, Network, Trainer
from tolman_agents.neural.vision import first_layer

OPEN = "open"


class ActorCritic(Network, ValueFunctionAPI):
    """Trains on padded sequences, each with one observation more than it has steps."""

    @abstractmethod
    def read(self, features: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings of a batch of sequences, and the memories after them."""

    @abstractmethod
    def logits(self, embeddings: Tensor) -> Any:
        """The policy's logits, before closed exits are masked."""

    def unroll(self, features: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings of training sequences, and the memories before their last observation."""
        return self.read(features, memories)

    def _forward_train(self, batch: Tensors, **kwargs: Any) -> Tensors:
        embeddings, memories = self.unroll(batch[Columns.OBS], batch[Columns.STATE_IN])
        return {
            Columns.ACTION_DIST_INPUTS: self.logits(embeddings).where(batch[OPEN], BLOCKED),
            Columns.EMBEDDINGS: embeddings,
            Columns.STATE_OUT: memories,
        }


class FeedForward(ActorCritic):
    """A hidden layer for the policy, and another for the value. Memories pass through unread."""

    def setup(self) -> None:
        features, actions, hidden, image, *_ = self.model_config["spec"]
        self.encoder = first_layer(features, 2 * hidden, image)
        self.policy, self.value = zero_head(hidden, actions), zero_head(hidden, 1)
        nn.init.normal_(self.encoder.weight, std=0.1)
        nn.init.zeros_(self.encoder.bias)

    def read(self, features: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        return self.encoder(features).tanh(), memories

    def logits(self, embeddings: Tensor) -> Any:
        return self.policy(embeddings[..., : self.policy.in_features])

    def compute_values(self, batch: Tensors, embeddings: Any = None) -> Any:
        return self.value(embeddings[..., self.policy.in_features :]).squeeze(-1)


class LSTM(ActorCritic):
    """A hidden layer and an LSTM, both of which the policy and the value read.

    A memory has shape (2, hidden): the LSTM's output and its cells.
    """

    def setup(self) -> None:
        features, actions, hidden, image, *_ = self.model_config["spec"]
        self.encoder = first_layer(features, hidden, image)
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.policy, self.value = zero_head(2 * hidden, actions), zero_head(2 * hidden, 1)
        # Inputs are sparse, so torch's default scale would make the activations too small.
        nn.init.normal_(self.encoder.weight, std=0.5)
        # A forget-gate bias of 2 keeps a cue in memory until its reward arrives.
        nn.init.constant_(self.lstm.get_parameter("bias_hh_l0")[hidden : 2 * hidden], 2.0)

    def read(self, features: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.encoder(features).relu()
        if seen.shape[1] == 1:  # For one step, the LSTM's own kernel takes far longer.
            after = torch.lstm_cell(seen[:, 0], memories.unbind(1), *self.lstm.parameters())
            return torch.cat([seen, after[0][:, None]], dim=-1), torch.stack(after, dim=1)
        recalled, after = self.lstm(seen, memories.transpose(0, 1).contiguous().chunk(2))
        return torch.cat([seen, recalled], dim=-1), torch.cat(after).transpose(0, 1)

    def logits(self, embeddings: Tensor) -> Any:
        return self.policy(embeddings)

    def compute_values(self, batch: Tensors, embeddings: Any = None) -> Any:
        return self.value(embeddings).squeeze(-1)

    def unroll(self, features: Tensor, memories: Tensor) -> tuple[Tensor, Tensor]:
        embeddings, memories = self.read(features[:, :-1], memories)
        with torch.no_grad():  # The last observation is there only to bootstrap from.
            last, _ = self.read(features[:, -1:], memories)
        return torch.cat([embeddings, last], dim=1), memories


class PolicyTrainer(Trainer):
    """A trainer whose network is an `ActorCritic`."""

    def step(self, features: Array, memory: Array) -> tuple[Array, Array]:
        """The policy's logits for one observation, and the memory after it."""
        with torch.inference_mode():
            inputs = (as_tensor(part, self.device) for part in (features[None, None], memory[None]))
            embedding, after = self.network.read(*inputs)
            return as_array(self.network.logits(embedding[0, 0])), as_array(after[0])

    def embedding(self, features: Array, memory: Array) -> Array:
        """The activity that the policy and the value read, for one observation."""
        with torch.no_grad():
            inputs = (as_tensor(part, self.device) for part in (features[None, None], memory[None]))
            return as_array(self.network.read(*inputs)[0][0, 0])

    def _columns(self, rows: Rows, features: Array, memories: Array) -> dict[str, Array]:
        """The part of a batch of sequences that every actor-critic loss reads."""
        return {
            Columns.OBS: features,
            Columns.STATE_IN: memories,
            Columns.ACTIONS: rows["action"],
            OPEN: rows["open"],
        }
