"""One layer of self-attention over a memory's transitions, applied again and again."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from tolman_agents.episodic.memory import Demonstration, Slots
from tolman_agents.neural.networks import Array, as_array, seeded
from tolman_agents.neural.optimiser import AdamW

HEADS = 4
"""Two transitions can meet in four ways, by their starts and ends. A head begins with each."""
GAIN = 20.0
"""Of the weights on equality, so that a few updates can single out one slot in a hundred."""
MASKED = -1e3


class Network(nn.Module):
    """A slot attends to others by their content, and by which of their observations are equal.

    Equality is all that it is shown of an observation, so what it learns holds for any symbols.
    Which equalities matter, and what to pass along them, it must learn.
    """

    def __init__(self, actions: int, width: int) -> None:
        super().__init__()
        self.actions, self.width = actions, width
        self.embed, self.project = nn.Linear(2, width), nn.Linear(width, 3 * width)
        self.mix = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.value = nn.Linear(width, 1)
        self.relations = nn.Parameter(torch.eye(HEADS) / 2)

    def values(self, slots: Sequence[Tensor], iterations: int, tracked: int = 0) -> Tensor:
        """A number for each slot. Gradients pass through the last `tracked` iterations."""
        starts, actions, ends, outcomes = slots
        equal = [a[:, :, None] == b[:, None] for a in (starts, ends) for b in (starts, ends)]
        bias = (torch.stack(equal, -1).float() @ (GAIN * self.relations)).permute(0, 3, 1, 2)
        bias = bias.masked_fill(actions[:, None, None] < 0, MASKED).contiguous()
        inputs = self.embed(outcomes)
        state = torch.zeros_like(inputs)
        for left in range(iterations, 0, -1):
            with torch.set_grad_enabled(left <= tracked):
                split = self.project(state).unflatten(-1, (3, HEADS, -1))
                query, key, value = split.permute(2, 0, 3, 1, 4)
                mask = bias if left <= tracked else bias.detach()  # Which takes a faster kernel.
                read = functional.scaled_dot_product_attention(query, key, value, mask, scale=2)
                read = read.transpose(1, 2).flatten(2)
                mixed = read + self.mix(torch.cat([read, inputs], -1))
                state = functional.layer_norm(mixed, [self.width])
        values: Tensor = 3 * self.value(state)[..., 0]
        return values

    def logits(self, slots: Sequence[Tensor], values: Tensor, seen: Tensor) -> Tensor:
        """By memory, observation and action: the pooled values of the slots that took it there."""
        starts, actions, *_ = slots
        here = seen[:, :, None, None] == starts[:, None, None]
        took = actions[:, None, None] == torch.arange(self.actions, device=seen.device)[:, None]
        pooled = values[:, None, None].where(here & took, MASKED).logsumexp(-1)
        return pooled.where((here & took).any(-1), MASKED)


class Trainer:
    """The network with its optimiser, behind NumPy arrays."""

    def __init__(self, actions: int, width: int, seed: int, device: str) -> None:
        with seeded(seed):
            self.network, self.device = Network(actions, width).to(device), device
        self.optimiser = AdamW(self.network.parameters(), max_norm=1.0)

    @torch.no_grad()
    def logits(self, slots: Slots, codes: int, iterations: int) -> Array:
        """A row for each observation whose code is under `codes`."""
        batch, seen = self._batch([slots]), torch.arange(codes, device=self.device)[None]
        return as_array(self.network.logits(batch, self.network.values(batch, iterations), seen)[0])

    def update(
        self, batch: Sequence[Demonstration], iterations: int, tracked: int, learning_rate: float
    ) -> float:
        """Take one step on the cross-entropy of the solver's actions, and return that."""
        memories, seen, actions = zip(*batch, strict=True)
        slots, taken = self._batch(memories), self._padded(actions).long()
        values = self.network.values(slots, iterations, tracked)
        logits = self.network.logits(slots, values, self._padded(seen))
        # An action that was never stored cannot be recalled, and so teaches nothing.
        known = (taken >= 0) & (logits.gather(-1, taken.clamp(min=0)[..., None])[..., 0] > MASKED)
        total = functional.cross_entropy(logits[known], taken[known], reduction="sum")
        self.optimiser.minimise(loss := total / known.sum().clamp(min=1), learning_rate)
        return float(as_array(loss))

    def _batch(self, memories: Sequence[Slots]) -> list[Tensor]:
        return [self._padded(column) for column in zip(*memories, strict=True)]

    def _padded(self, arrays: Sequence[Array]) -> Tensor:
        tensors = [torch.tensor(array) for array in arrays]
        return pad_sequence(tensors, batch_first=True, padding_value=-1).to(self.device)
