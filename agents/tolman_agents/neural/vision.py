"""The first layer of a network, with convolutions before it where there is an image."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn
from torch.nn import functional

from tolman_agents.neural.encoding import Image
from tolman_agents.neural.networks import Array

CHANNELS, STRIDE = 64, 2

MOSTLY_BLACK = 0.15
"""The share of values above 0, below which it is quicker to skip black patches."""


def first_layer(features: int, outputs: int, image: Image | None) -> nn.Linear:
    return ConvInput(features, outputs, image) if image else nn.Linear(features, outputs)


class ConvInput(nn.Linear):
    """A linear layer whose image input first passes through convolutions and global max pooling.

    The pooling makes its features invariant to translation. The convolutions take nearly all of a
    network's time, so on a CPU they skip black patches, or else read each distinct image once.
    """

    def __init__(self, features: int, outputs: int, image: Image) -> None:
        super().__init__(features - image.size + CHANNELS, outputs)
        self.image = image
        self.filters = nn.Sequential(
            nn.Conv2d(image.shape[2], 16, 4, stride=STRIDE),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 32, 3, stride=STRIDE),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, CHANNELS, 3, stride=STRIDE),
        )
        for layer in list(self.filters)[::2]:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, features: Tensor) -> Tensor:
        start, end = self.image.start, self.image.start + self.image.size
        found = self.pooled(features[..., start:end].reshape(-1, *self.image.shape))
        # On the scale of the few one-hot features for which the layer's weights are set.
        found = nn.functional.layer_norm(found, [CHANNELS]).view(*features.shape[:-1], -1) / 4
        return super().forward(torch.cat([features[..., :start], found, features[..., end:]], -1))

    def convolved(self, images: Tensor) -> Tensor:
        """The highest response of each filter, from (images, height, width, channels)."""
        found: Tensor = self.filters(images.permute(0, 3, 1, 2) / 255).amax(dim=(2, 3))
        return found

    def pooled(self, images: Tensor) -> Tensor:
        """What `convolved` gives, but for rounding."""
        if len(images) == 1 or not images.is_cpu:
            return self.convolved(images)
        pixels = images.numpy().astype(np.uint8)
        if np.count_nonzero(pixels) < MOSTLY_BLACK * pixels.size:
            return _skipping_black(pixels, list(self.filters)[::2])
        firsts: dict[bytes, int] = {}
        originals = [firsts.setdefault(image.tobytes(), i) for i, image in enumerate(pixels)]
        distinct, copies = np.unique(originals, return_inverse=True)
        return self.convolved(images[distinct]).index_select(0, torch.from_numpy(copies))


def _skipping_black(pixels: Array, layers: Sequence[Any]) -> Tensor:
    """Convolutions with ReLUs between them, and then max pooling, of the patches that show ink.

    A layer's `responses` have a row for each such patch, and a first for all the black ones.
    """

    def apply(layer: Any, patches: Tensor) -> Tensor:
        return functional.linear(patches, layer.weight.permute(0, 2, 3, 1).flatten(1), layer.bias)

    patches, rows = _patches(pixels, layers[0].kernel_size[0])
    responses = apply(layers[0], patches / 255)
    for layer in layers[1:]:
        patches, rows = _patches(rows[..., None], layer.kernel_size[0])
        inputs = responses.relu_().index_select(0, patches.flatten())
        responses = apply(layer, inputs.view(len(patches), -1))
    return functional.embedding_bag(torch.from_numpy(rows).flatten(1), responses, mode="max")


def _patches(grids: Array, side: int) -> tuple[Tensor, Array]:
    """A patch of zeros and then all others, each as a row; and the row of each position.

    `grids` has shape (images, height, width, channels).
    """
    lines, channels = grids.reshape(*grids.shape[:2], -1), grids.shape[3]
    width, step = side * channels, STRIDE * channels
    # `any` is slow along so short an axis.
    down = sliding_window_view(lines != 0, side, axis=1)[:, ::STRIDE]
    across = sliding_window_view(reduce(or_, np.moveaxis(down, -1, 0)), width, axis=2)[:, :, ::step]
    inked = reduce(or_, np.moveaxis(across, -1, 0))
    patches = sliding_window_view(lines, (side, width), axis=(1, 2))[:, ::STRIDE, ::step][inked]
    rows = np.zeros(inked.shape, np.int64)
    rows[inked] = 1 + np.arange(len(patches))
    return torch.from_numpy(np.insert(patches, 0, 0, axis=0)).flatten(1), rows
