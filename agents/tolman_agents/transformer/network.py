"""The decoder, with a head for action values and a head for what happens next."""

import torch
from torch import Tensor, nn

from tolman_agents.neural.encoding import NetworkSpec
from tolman_agents.neural.networks import dueling, zero_head
from tolman_agents.neural.vision import first_layer

HEADS = 4


class Block(nn.Module):
    """Causal self-attention and then an MLP, each with pre-normalisation and a residual.

    Position enters as a learned bias for each head and lag, so a stretch of steps reads the same
    wherever it lies in the window. The biases start as slopes, from steep to nearly flat.
    """

    lags: Tensor

    def __init__(self, width: int, window: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        times = torch.arange(window)
        self.register_buffer("lags", times[:, None] - times, persistent=False)
        self.bias = nn.Parameter(-(0.25 ** torch.arange(HEADS))[:, None] * times)

    def forward(self, stream: Tensor) -> Tensor:
        batch, length, width = stream.shape
        projected = self.project(stream).view(batch, length, 3, HEADS, width // HEADS)
        # One copy puts all three in the order of a batch of matrices.
        queries, keys, values = projected.permute(2, 0, 3, 1, 4).flatten(1, 2).unbind()
        lags = self.lags[:length, :length]
        bias = self.bias.index_select(1, lags.flatten().abs()).view(HEADS, length, length)
        bias = bias.masked_fill(lags < 0, -torch.inf).repeat(batch, 1, 1)
        scores = torch.baddbmm(bias, queries, keys.mT, alpha=(width // HEADS) ** -0.5)
        attended = torch.bmm(scores.softmax(-1), values).view(batch, HEADS, length, -1)
        stream = stream + self.merge(attended.transpose(1, 2).flatten(2))
        output: Tensor = stream + self.mlp(stream)
        return output


class Decoder(nn.Module):
    """Maps tokens of shape (batch, length, features) to states that depend on no later token."""

    def __init__(self, spec: NetworkSpec, outcomes: int, num_layers: int, window: int) -> None:
        super().__init__()
        width, actions = spec.hidden_size, spec.actions
        embedding = first_layer(spec.features, width, spec.image)
        # Inputs are sparse, so torch's default scale would make the activations too small.
        nn.init.normal_(embedding.weight, std=0.3)
        blocks = [Block(width, window) for _ in range(num_layers)]
        self.body = nn.Sequential(embedding, *blocks, nn.LayerNorm(width))
        self.value_head = zero_head(width, 1 + actions)
        self.action_embedding = nn.Embedding(actions, width)
        self.outcome_head = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, outcomes)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        states: Tensor = self.body(tokens)
        return states

    def values(self, states: Tensor) -> Tensor:
        return dueling(self.value_head(states))

    def outcomes(self, states: Tensor, actions: Tensor) -> Tensor:
        """What should follow each action: the next observation's features, and then the reward."""
        outcomes: Tensor = self.outcome_head(states + self.action_embedding(actions))
        return outcomes
