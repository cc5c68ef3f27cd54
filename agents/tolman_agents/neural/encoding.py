"""Observations as the input of a network, whatever their space."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from numpy.typing import ArrayLike, NDArray

from tolman_agents.base import Step

Floats = NDArray[np.float32]
Path = tuple[str, ...]
Part = Discrete[Any] | MultiDiscrete | MultiBinary | Box

MAX_IMAGE_SIZE = 64
"""Pixels. A larger image is shrunk by a whole factor, for the sake of memory and of a CPU."""


class Image(NamedTuple):
    """Where an image lies among the features, and its (height, width, channels)."""

    start: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class NetworkSpec(NamedTuple):
    """What a network is built from: its sizes, its input's image if any, a seed and a device."""

    features: int
    actions: int
    hidden_size: int
    image: Image | None
    seed: int
    device: str


class Encoding:
    """One-hot for each `Discrete` part of a space, and as it is for `MultiBinary` and `Box`.

    The rows of a `MultiDiscrete` with two axes are items in no order, so each kind is counted. A
    `Box` of bytes with three axes is an `image`, which networks read through convolutions.

    It works in two stages. `pack` gives `packed_width` numbers to store, with one for a symbol
    however large its alphabet; `expand` turns stored rows into `width` features. The one-hot parts
    come first, with the widths in `alphabets`, and the image last, after `plain_width` others.
    """

    def __init__(self, space: Space[Any]) -> None:
        parts = list(_parts(space))
        self._symbols = [(path, part) for path, part in parts if _is_symbolic(part)]
        self._arrays = sorted(
            ((path, part) for path, part in parts if not _is_symbolic(part)),
            key=lambda found: _is_image(found[1]),
        )
        sizes = [part.n if isinstance(part, Discrete) else part.nvec for _, part in self._symbols]
        self.alphabets: list[int] = [n for size in sizes for n in np.ravel(size).tolist()]
        starts = [start for _, part in self._symbols for start in np.ravel(part.start).tolist()]
        self._offsets = np.cumsum([0, *self.alphabets])[:-1] - starts
        self._one_hot_width = sum(self.alphabets)
        arrays = [_as_numbers(part, _zero_value(part)) for _, part in self._arrays]
        numbers = sum(array.size for array in arrays)
        self.packed_width = len(self.alphabets) + numbers
        self.width = self._one_hot_width + numbers
        has_image = bool(arrays) and _is_image(self._arrays[-1][1])
        self.image = Image(self.width - arrays[-1].size, arrays[-1].shape) if has_image else None
        self.plain_width = self.image.start if self.image else self.width
        self.dtype = np.uint8 if has_image and len(parts) == 1 else np.float32

    def pack(self, observation: Any) -> Floats:
        """The position of each one-hot feature that is on, and then the other features."""
        symbols = [_at(observation, path) for path, _ in self._symbols]
        numbers = [_as_numbers(part, _at(observation, path)) for path, part in self._arrays]
        packed: Floats = np.concatenate([*symbols, *numbers], axis=None, dtype=np.float32)
        packed[: len(self.alphabets)] += self._offsets
        return packed

    def expand(self, packed: Floats, room: int = 0) -> Floats:
        """From shape (..., packed_width) to (..., width + room), with zeros in the room."""
        count, width = len(self.alphabets), self.width + room
        features = np.zeros((*packed.shape[:-1], width), dtype=np.float32)
        starts = np.arange(0, features.size, width).reshape(*packed.shape[:-1], 1)
        features.put(starts + packed[..., :count].astype(np.intp), 1)
        features[..., self._one_hot_width : self.width] = packed[..., count:]
        return features


class StepEncoding:
    """An observation beside the action and the reward that led to it, for a network with memory."""

    def __init__(self, encoding: Encoding, actions: int) -> None:
        self.encoding, self.actions = encoding, actions
        self.width = encoding.width + actions + 1

    def expand(self, packed: Floats, actions: ArrayLike, rewards: ArrayLike) -> Floats:
        """From shape (..., packed_width) to (..., width). An action of −1 stands for none."""
        features = self.encoding.expand(packed, room=self.actions + 1)
        features[..., self.encoding.width : -1] = np.equal.outer(actions, np.arange(self.actions))
        features[..., -1] = rewards
        return features

    def after(self, previous: Step | None, observation: Any) -> Floats:
        """The features of an observation that followed `previous`, or that starts an episode."""
        action, reward = (previous.action, previous.reward) if previous else (-1, 0)
        return self.expand(self.encoding.pack(observation), action, reward)


def _parts(space: Space[Any], path: Path = ()) -> Iterator[tuple[Path, Part]]:
    if isinstance(space, Dict):
        for name, part in space.items():
            yield from _parts(part, (*path, name))
    elif isinstance(space, Discrete | MultiDiscrete | MultiBinary | Box):
        yield path, space
    else:
        raise TypeError(
            "this agent reads Discrete, MultiDiscrete, MultiBinary and Box spaces and Dicts of "
            f"them, not {space}"
        )


def _is_symbolic(part: Part) -> TypeGuard[Discrete[Any] | MultiDiscrete]:
    return isinstance(part, Discrete) or (isinstance(part, MultiDiscrete) and part.nvec.ndim != 2)


def _is_image(part: Part) -> bool:
    return isinstance(part, Box) and len(part.shape) == 3 and part.dtype == np.uint8


def _zero_value(part: Part) -> Any:
    return part.start if isinstance(part, MultiDiscrete) else np.zeros(part.shape or (), np.uint8)


def _as_numbers(part: Part, value: Any) -> NDArray[Any]:
    if isinstance(part, MultiDiscrete):
        kinds = part.nvec.max(axis=0)
        items = np.ravel_multi_index(tuple((value - part.start).T), kinds)
        return np.bincount(items, minlength=kinds.prod())
    return _shrunk(value) if _is_image(part) else np.asarray(value)


def _shrunk(image: NDArray[np.uint8]) -> NDArray[Any]:
    by = math.ceil(max(image.shape[:2]) / MAX_IMAGE_SIZE)
    height, width = (length // by * by for length in image.shape[:2])
    total = np.zeros((height // by, width // by, image.shape[2]), np.uint32)
    for y, x in product(range(by), repeat=2):
        total += image[y:height:by, x:width:by]
    return np.asarray(total // by**2)


def _at(observation: Any, path: Path) -> Any:
    for name in path:
        observation = observation[name]
    return observation
