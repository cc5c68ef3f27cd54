"""Pictures of worlds, as text and as pixels."""

import colorsys

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tolman_envs.grid import MOVES
from tolman_envs.world import Ints, World

Pixels = NDArray[np.uint8]

WALL, BLOCK = -1, -2
FLOOR, GAP = 16, 4  # pixels
_WALL, _BLOCK, _PASSAGE = (52, 58, 64), (213, 94, 0), (245, 245, 245)
_AGENT, _GOAL = (0, 0, 0), (0, 130, 95)
_GRAPH = (640, 320)  # pixels, the same for every world of a family


def text(world: World, agent: int | None = None, goal: int | None = None) -> str:
    """Render as text: symbols, `@` for the agent, `*` the goal, `#` a wall and `X` a block."""
    width = len(str(world.symbol_count - 1))
    names = [str(symbol) for symbol in world.symbols.tolist()]
    marks = {goal: "*", agent: "@"}
    if relations := world.layout.relations:
        return "".join(
            f"{marks.get(here, ' ')} {names[here].rjust(width)}: "
            + ", ".join(f"{r} {names[p]}" for r, p in zip(relations, row, strict=True) if p != here)
            + "\n"
            for here, row in enumerate(world.next_place.tolist())
        )
    tiles = [marks.get(place, name).rjust(width) for place, name in enumerate(names)]
    tiles += [" " * width, "X" * width, "#" * width]
    return "".join("".join(tiles[tile] for tile in row) + "\n" for row in _tile_map(world).tolist())


def pixels(world: World, agent: int | None = None, goal: int | None = None) -> Pixels:
    """Render as RGB: a colour per symbol, the goal in green and the agent in black."""
    if world.layout.relations:
        return _graph(world, agent, goal)
    plan = _tile_map(world)
    floors = [colour(symbol) for symbol in world.symbols.tolist()]
    palette = np.array([*floors, _PASSAGE, _BLOCK, _WALL], dtype=np.uint8)
    sizes = [np.where(np.arange(length) % 2, FLOOR, GAP) for length in plan.shape]
    image = palette[plan].repeat(sizes[0], axis=0).repeat(sizes[1], axis=1)
    for place, mark, margin in ((goal, _GOAL, 2), (agent, _AGENT, 4)):
        if place is not None:
            top, left = world.layout.positions[place] * (FLOOR + GAP) + GAP + margin
            size = FLOOR - 2 * margin
            image[top : top + size, left : left + size] = mark
    return image


def centred(image: Pixels, side: int) -> Pixels:
    """Pad the picture of a maze with walls, to the size of one with `side` × `side` places."""
    frame = np.full((side * (FLOOR + GAP) + GAP,) * 2 + (3,), _WALL, np.uint8)
    top, left = np.subtract(frame.shape, image.shape)[:2] // 2
    frame[top : top + image.shape[0], left : left + image.shape[1]] = image
    return frame


def pair(left: int, right: int) -> Pixels:
    """Render two items side by side."""
    image = Image.new("RGB", (128, 64), _PASSAGE)
    for x, symbol in ((32, left), (96, right)):
        _item(ImageDraw.Draw(image), (x, 32), 24, symbol)
    return np.array(image)


def colour(symbol: int) -> tuple[int, ...]:
    """Return the RGB colour of a symbol."""
    hue = (0.58 + symbol * 0.561) % 1  # Starts with blue and yellow, and never repeats.
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.78, 0.7))


def _tile_map(world: World) -> Ints:
    """A tile per place and per gap: a place, WALL, BLOCK, or `world.places` for a passage."""
    centres, places = 2 * world.layout.positions + 1, np.arange(world.places)
    plan = np.full(centres.max(axis=0) + 2, WALL)
    plan[tuple(centres[world.in_use].T)] = places[world.in_use]
    for table, tile in ((world.layout.next_place, BLOCK), (world.next_place, world.places)):
        for action, move in enumerate(MOVES):
            there = table[:, action]
            joined = (there != places) & world.in_use & world.in_use[there]
            plan[tuple((centres[joined] + move).T)] = tile
    return plan


def _graph(world: World, agent: int | None, goal: int | None) -> Pixels:
    positions = world.layout.positions[:, ::-1]
    spread = (positions + 0.5) / (positions.max(axis=0) + 1) * _GRAPH
    points = [(x, y) for x, y in spread.tolist()]
    image = Image.new("RGB", _GRAPH, _PASSAGE)
    pen = ImageDraw.Draw(image)
    for here, neighbours in enumerate(world.neighbours):
        for there in neighbours:
            pen.line([points[here], points[there]], _WALL)
    for place, ring in ((goal, _GOAL), (agent, _AGENT)):
        if place is not None:
            pen.circle(points[place], 12, ring)
    for point, symbol in zip(points, world.symbols.tolist(), strict=True):
        _item(pen, point, 8, symbol)
    return np.array(image)


def _item(pen: ImageDraw.ImageDraw, point: tuple[float, float], radius: int, symbol: int) -> None:
    pen.circle(point, radius, colour(symbol))
    pen.text(point, str(symbol), _AGENT, anchor="mm", font_size=1.2 * radius)
