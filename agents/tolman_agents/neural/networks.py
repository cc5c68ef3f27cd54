"""What the torch agents' networks have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Array = NDArray[Any]
Tensors = dict[str, Any]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's generator for initialising weights, and restore it afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def zero_head(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero. Random values would mask the small values far from a reward."""
    head = nn.Linear(inputs, outputs)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head


def dueling(outputs: Tensor) -> Tensor:
    """The value of each action, from that of the state and then each action's advantage."""
    value, advantages = outputs.split_with_sizes([1, outputs.shape[-1] - 1], -1)
    return advantages + (value - advantages.mean(dim=-1, keepdim=True))


def as_tensor(array: Array, device: torch.device) -> Tensor:
    """With any floats in single precision. It shares the memory of a batch of features."""
    if array.dtype == np.float32 and array.ndim > 1 and array.flags.carray:
        return torch.from_numpy(array).to(device)
    dtype = np.float32 if array.dtype.kind == "f" else array.dtype
    return torch.from_numpy(array.astype(dtype, order="C")).to(device)


def as_array(output: Tensor) -> Array:
    """A network's output as an array. Raises `FloatingPointError` if it is not finite."""
    array: Array = output.numpy(force=True)
    if not np.isfinite(array).all():
        raise FloatingPointError("training diverged: lower `learning_rate`")
    return array
