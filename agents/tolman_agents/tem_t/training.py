"""Training to predict the next observation, on windows cut from recorded walks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from tolman_agents.base import log
from tolman_agents.neural.optimiser import AdamW, clipped
from tolman_agents.tem_t.network import Network
from tolman_agents.tem_t.position import Floats, Ints

STEPS_PER_BATCH = 768
"""Longer windows come in smaller batches, so that an update costs about the same."""

ATTENTION_LR = 0.03
"""The learning rate of the attention's two scalars, which must move further than W's weights."""


@dataclass(frozen=True, eq=False)
class Track:
    """A walk in one `world`: its observations as numbers, and the actions between them."""

    observations: Ints
    actions: Ints
    world: int = 0


def train(
    network: Network,
    tracks: Sequence[Track],
    rng: np.random.Generator,
    updates: int,
    window: int,
    lr: float,
    weight_decay: float,
) -> None:
    """Minimise −log p(observation) by AdamW, at a learning rate that falls linearly to zero.

    Each window starts at the origin with an empty memory, and so is a new world to the network.
    At a new place, an observation is as likely as it is frequent in its world. Weight decay
    removes what no window constrains, and which would keep longer loops from closing.
    """
    device = network.generators.device
    lengths = np.array([len(track.actions) for track in tracks])
    window = min(window, int(lengths.max()))
    seen = np.concatenate([track.observations for track in tracks])
    worlds = np.repeat([track.world for track in tracks], lengths + 1)
    observations = torch.tensor(seen, device=device)
    frequencies = torch.tensor(_frequencies(seen, worlds), dtype=torch.float32, device=device)
    padded = np.concatenate([np.append(track.actions, 0) for track in tracks])
    actions = torch.tensor(padded, device=device)

    moves = AdamW([network.generators], weight_decay=weight_decay, beta2=0.99)
    scalars = AdamW([network.log_sharpness, network.familiarity], beta2=0.99)
    for done in range(updates):
        times, real = (torch.tensor(a, device=device) for a in _windows(lengths, window, rng))
        weights, shown = network(actions[times[:, :-1]]), observations[times]
        recalled = (weights * (shown[:, :, None] == shown[:, None, :])).sum(dim=-1)
        loss = -((recalled + frequencies[times]) / (weights.sum(dim=-1) + 1)).log()[real].mean()
        gradients = clipped(torch.autograd.grad(loss, moves.parameters + scalars.parameters), 1.0)
        moves.step(gradients[:1], lr * (1 - done / updates))
        scalars.step(gradients[1:], ATTENTION_LR * (1 - done / updates))
        log(loss=loss)


def _frequencies(observations: Ints, worlds: Ints) -> Floats:
    """For each time, the share of its world's observations that are the same as its own."""
    pairs = worlds * (observations.max() + 1) + observations
    return np.asarray(np.bincount(pairs)[pairs] / np.bincount(worlds)[worlds])


def _windows(
    lengths: Ints, window: int, rng: np.random.Generator
) -> tuple[Ints, NDArray[np.bool_]]:
    """A batch of rows of times in the joined tracks, and which of them lie within their track."""
    chosen = rng.choice(len(lengths), max(1, STEPS_PER_BATCH // window), p=lengths / lengths.sum())
    ends = (np.cumsum(lengths + 1) - 1)[chosen]
    starts = ends - lengths[chosen] + rng.integers(np.maximum(lengths[chosen] - window, 0) + 1)
    times = starts[:, None] + np.arange(window + 1)
    return np.minimum(times, ends[:, None]), times <= ends[:, None]
