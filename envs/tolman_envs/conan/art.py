"""The tiles in pixels. Each is a few shapes on a square of side 16, laid over its terrain."""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from tolman_envs.conan.rules import CRAFTED, RECIPES
from tolman_envs.conan.tiles import FOOTPRINTS, LAYERS, SIGHT, Codes

Shape = tuple[str, str, tuple[float, ...]]
"""A method of `ImageDraw`, a colour and its coordinates."""

_SCALE = 6
_GRASS, _ROCK, _FLOOR, _BARK, _BLOOD = "#8cc269", "#5d6168", "#b3aca0", "#6b4423", "#c1121f"
_MATERIALS = {"wood": "#f0c27b", "stone": "#3d4148", "coal": "#0b0b0b", "iron": "#f08a3c"}
_MATERIALS |= {"diamond": "#4ff0ff"}


def _fill(colour: str) -> list[Shape]:
    return [("rectangle", colour, (0, 0, 16, 16))]


def _dots(colour: str, radius: float, *centres: tuple[float, float]) -> list[Shape]:
    return [
        ("ellipse", colour, (x - radius, y - radius, x + radius, y + radius)) for x, y in centres
    ]


def _person(skin: str, coat: str) -> list[Shape]:
    return [("rectangle", coat, (4.5, 7, 11.5, 15)), *_dots(skin, 3.2, (8, 4.2))]


def _spare(thing: str) -> list[Shape]:
    colour = _MATERIALS.get(thing.split()[0], "#ffffff")
    shapes: dict[str, list[Shape]] = {
        "pickaxe": [("rectangle", "#ffffff", (7, 4, 9, 13)), ("chord", colour, (2, 2, 14, 10))],
        "sword": [
            ("polygon", colour, (8, 0, 10.5, 10, 5.5, 10)),
            ("rectangle", "#fff", (4, 10, 12, 12)),
        ],
        "bed": [("rectangle", "#3a6fd8", (3, 5, 13, 10))],
        "bucket": [("polygon", "#ffffff", (3, 3, 13, 3, 11, 12, 5, 12))],
        "steak": [("ellipse", "#ff8f8f", (2.5, 3, 13.5, 10))],
    }
    return shapes[thing.split()[-1]]


_TREE = [*_fill(_GRASS), ("rectangle", _BARK, (7, 9, 9, 16)), *_dots("#26703a", 6, (8, 6))]
_SPOTS = (4.5, 5), (11.5, 6.5), (7, 11.5)
_SHAPES: dict[str, list[Shape]] = {
    "": [],
    **{name: _fill("#14171a") for name in ("unseen", "edge")},
    "grass": _fill(_GRASS),
    "sand": _fill("#eddca4"),
    "cave floor": _fill(_FLOOR),
    "water": _fill("#4a90d9"),
    "stone": _fill(_ROCK),
    "lava": _fill("#e8400c") + _dots("#ffc53d", 1.5, *_SPOTS),
    "tree": _TREE,
    "apple tree": _TREE + _dots("#ff3b30", 1.6, (5, 6), (10.5, 4), (10, 8.5)),
    **{
        ore: _fill(_ROCK) + _dots(_MATERIALS[ore], 2.6, *_SPOTS)
        for ore in ("coal", "iron", "diamond")
    },
    "left": [("polygon", "#4a3520", (3, 8, 11, 4, 9, 8, 11, 12))],
    "smudged": _dots("#4a3520", 1.7, (5.5, 5.5), (10.5, 5.5), (5.5, 10.5), (10.5, 10.5)),
    "stump": _dots(_BARK, 5, (8, 8)) + _dots(_MATERIALS["wood"], 3, (8, 8)),
    **{
        f"{ore} chips": [
            ("polygon", colour, (x - 3, y + 2, x, y - 3, x + 3, y + 2)) for x, y in _SPOTS
        ]
        for ore, colour in _MATERIALS.items()
    },
    "picked tree": _dots("#fff3b0", 1.9, (4, 13.5), (12, 13.5), (8, 6)),
    "puddle": [("ellipse", "#1668d4", (1.5, 4.5, 14.5, 12.5))],
    "scorch": _dots("#1a1a1a", 6, (8, 8)) + _dots("#e8400c", 2.5, (8, 8)),
    "blood": _dots(_BLOOD, 4.5, (6, 7)) + _dots(_BLOOD, 2, (13, 12), (13, 3), (3, 14)),
    "arrow": [
        ("rectangle", "#ff7a00", (0, 1.2, 12, 3.8)),
        ("polygon", "#ff7a00", (10, -1, 16, 2.5, 10, 6)),
    ],
    "hollow": [
        ("ellipse", "#6a4c93", (1, 3.5, 15, 12.5)),
        ("ellipse", "#b8a1d9", (3.5, 6, 12.5, 10)),
    ],
    "table": [
        ("rectangle", "#8a5a2b", box) for box in ((0, 2, 16, 11), (1, 11, 4, 16), (12, 11, 15, 16))
    ],
    "furnace": [
        ("rectangle", "#2f3338", (1, 0, 15, 16)),
        ("rectangle", "#ffb000", (4, 10, 12, 15)),
    ],
    "bed": [("rectangle", "#3a6fd8", (0, 4, 16, 13)), ("rectangle", "#ffffff", (0, 4, 5, 13))],
    "cow": [("rectangle", "#ffffff", (3, 5, 15, 13)), *_dots("#222", 2.6, (3, 6), (11, 9))],
    "zombie": _person("#3f9b2f", "#175e63"),
    "skeleton": _person("#ffffff", "#e6e6e6")
    + _dots("#000", 0.9, (6.7, 4), (9.3, 4), (8, 9), (8, 12)),
    "vandal": _person("#f2c9a0", "#d6249f"),
    "detective": [*_person("#f2c9a0", "#13294b"), ("rectangle", "#13294b", (3, 0.5, 13, 3))],
}
_SHAPES |= {f"spare {t}": _SHAPES[str(RECIPES[t].station)] + _spare(t) for t in CRAFTED}


@cache
def sprite(name: str, size: int) -> Image.Image:
    """Return the RGBA image of one name. Dead creatures are rotated and crossed out."""
    image = Image.new("RGBA", (16 * _SCALE,) * 2)
    turns = FOOTPRINTS.index(name) - 1 if name in FOOTPRINTS[1:5] else int(name.startswith("dead "))
    pen: Any = ImageDraw.Draw(image)
    shapes = _SHAPES["left" if name in FOOTPRINTS[1:5] else name.removeprefix("dead ")]
    for method, colour, points in shapes:
        arc = (180, 360) if method == "chord" else ()
        getattr(pen, method)([point * _SCALE for point in points], *arc, fill=colour)
    if name.startswith("dead "):
        for line in ((3, 3, 13, 13), (3, 13, 13, 3)):
            pen.line([point * _SCALE for point in line], "#000000", round(1.5 * _SCALE))
    return image.rotate(-90 * turns).resize((size, size), Image.Resampling.BOX)


@cache
def tile(names: tuple[str, ...], size: int) -> Codes:
    image = Image.new("RGBA", (size, size))
    for name in names:
        image.alpha_composite(sprite(name, size))
    return np.asarray(image.convert("RGB"))


def named(codes: list[int]) -> tuple[str, ...]:
    """Return the names to draw for a tile, from the ground up. A mark covers a footprint."""
    ground, footprint, mark, creature = (names[c] for names, c in zip(LAYERS, codes, strict=True))
    return ground, mark or footprint, creature


def picture(tiles: Codes, size: int) -> Codes:
    """Render codes of shape (height, width, layers) as RGB, with `size` pixels per tile."""
    kinds, which = np.unique(np.ascontiguousarray(tiles).view(np.uint32), return_inverse=True)
    codes = kinds.view(np.uint8).reshape(-1, len(LAYERS)).tolist()
    drawn = np.stack([tile(named(own), size) for own in codes])[which.reshape(tiles.shape[:2])]
    return np.asarray(drawn.swapaxes(1, 2).reshape(tiles.shape[0] * size, -1, 3))


def sight(view: Codes, size: int) -> Codes:
    """Render a view with `size` pixels per tile, and the detective in the middle."""
    pixels, middle = picture(view, size), slice(SIGHT * size, (SIGHT + 1) * size)
    pixels[middle, middle] = tile((*named(view[SIGHT, SIGHT].tolist()), "detective"), size)
    return pixels
