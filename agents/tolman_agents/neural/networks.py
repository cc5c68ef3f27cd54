"""What the torch agents' networks have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For drawing initial weights. Afterwards torch's generator is as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def blank_head(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero. Random values would drown the small ones far from a reward."""
    head = nn.Linear(inputs, outputs)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head


def duel(outputs: Tensor) -> Tensor:
    """The value of each action, from that of the state and then each action's advantage."""
    value, advantages = outputs.split_with_sizes([1, outputs.shape[-1] - 1], -1)
    return advantages + (value - advantages.mean(dim=-1, keepdim=True))


def as_tensor(array: NDArray[Any], device: torch.device) -> Tensor:
    """A copy, with any floats in single precision."""
    dtype = np.float32 if array.dtype.kind == "f" else array.dtype
    return torch.from_numpy(array.astype(dtype, order="C")).to(device)


def as_array(output: Tensor) -> NDArray[Any]:
    """An output of a network, which must be finite."""
    array: NDArray[Any] = output.numpy(force=True)
    if not np.isfinite(array).all():
        raise FloatingPointError("training diverged: lower `rate`")
    return array
