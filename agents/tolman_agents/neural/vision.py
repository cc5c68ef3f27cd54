"""The first layer of a network, with convolutions before it where there is an image."""

import torch
from torch import Tensor, nn

from tolman_agents.neural.encoding import Image

CHANNELS = 64


def first_layer(features: int, outputs: int, image: Image | None) -> nn.Linear:
    return ConvInput(features, outputs, image) if image else nn.Linear(features, outputs)


class ConvInput(nn.Linear):
    """A linear layer whose image input first passes through convolutions and global max pooling.

    The pooling makes its features invariant to translation.
    """

    def __init__(self, features: int, outputs: int, image: Image) -> None:
        super().__init__(features - image.size + CHANNELS, outputs)
        self.image = image
        self.filters = nn.Sequential(
            nn.Conv2d(image.shape[2], 16, 4, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(16, 32, 3, stride=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, CHANNELS, 3, stride=2),
        )
        for layer in list(self.filters)[::2]:
            nn.init.kaiming_normal_(layer.get_parameter("weight"))
            nn.init.zeros_(layer.get_parameter("bias"))

    def forward(self, features: Tensor) -> Tensor:
        start, end = self.image.start, self.image.start + self.image.size
        pixels = features[..., start:end].reshape(-1, *self.image.shape).permute(0, 3, 1, 2) / 255
        found = self.filters(pixels).amax(dim=(2, 3))
        # On the scale of the few one-hot features for which the layer's weights are set.
        found = nn.functional.layer_norm(found, [CHANNELS]).view(*features.shape[:-1], -1) / 4
        return super().forward(torch.cat([features[..., :start], found, features[..., end:]], -1))
