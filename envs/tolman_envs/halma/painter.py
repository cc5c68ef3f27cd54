"""The panel in pixels: handwritten digits at random places and sizes, and the hint."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw

from tolman_envs.halma.maze import Digit
from tolman_envs.halma.mnist import Bytes, Pool, handwriting

SIZE, SLOT = 128, 32
"""Pixels. Each digit lies within a slot of its own, and the last slot is the hint's."""

SMALLEST = 20

COLOURS = {
    "red": (255, 40, 40),
    "orange": (255, 145, 0),
    "yellow": (255, 245, 40),
    "green": (30, 210, 70),
    "indigo": (105, 75, 255),
    "blue": (30, 175, 255),
    "white": (255, 255, 255),
    "purple": (215, 60, 220),
}
HINTS = ("circle", "triangle", "square", "diamond")

_ACROSS = SIZE // SLOT
_INKS = (np.arange(256)[:, None] * np.array([*COLOURS.values()])[:, None] // 255).astype(np.uint8)
_GREY = (170, 170, 170)


@dataclass(frozen=True)
class Painter:
    """Renders panels with handwriting from `pool`, read from the folder `mnist` if given."""

    pool: Pool
    mnist: str | None = None

    def paint(self, digits: Sequence[Digit], hint: int, rng: np.random.Generator) -> Bytes:
        panel = _blank(hint).copy()
        hands = handwriting(self.pool, self.mnist)
        slots = rng.permutation(_ACROSS**2 - 1).tolist()
        draws = rng.random((len(digits), 4)).tolist()
        for (colour, value), slot, (hand, scale, y, x) in zip(digits, slots, draws, strict=False):
            size = SMALLEST + int(scale * (SLOT - SMALLEST + 1))
            top = slot // _ACROSS * SLOT + int(y * (SLOT - size + 1))
            left = slot % _ACROSS * SLOT + int(x * (SLOT - size + 1))
            glyph = _glyph(self, value, int(hand * len(hands[value])), size)
            panel[top : top + size, left : left + size] = _INKS[colour].take(glyph, axis=0)
        return panel


@lru_cache(maxsize=2**16)
def _glyph(painter: Painter, value: int, index: int, size: int) -> Bytes:
    image = Image.fromarray(handwriting(painter.pool, painter.mnist)[value][index])
    return np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))


@cache
def _blank(hint: int) -> Bytes:
    image = Image.new("RGB", (SIZE, SIZE))
    pen, centre, r = ImageDraw.Draw(image), SIZE - SLOT // 2, 11
    low, high = centre - r, centre + r
    match hint and HINTS[hint - 1]:
        case "circle":
            pen.circle((centre, centre), r, _GREY)
        case "triangle":
            pen.polygon([(centre, low), (high, high), (low, high)], _GREY)
        case "square":
            pen.rectangle((low, low, high, high), _GREY)
        case "diamond":
            pen.polygon([(centre, low), (high, centre), (centre, high), (low, centre)], _GREY)
    return np.asarray(image)
