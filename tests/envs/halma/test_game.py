import gzip
import struct
from collections import Counter

import gymnasium
import numpy as np
import pytest

from tolman_envs.grid import lay_out
from tolman_envs.halma.game import Games, Halma
from tolman_envs.halma.generator import sample_maze
from tolman_envs.halma.maze import Maze
from tolman_envs.halma.mnist import handwriting
from tolman_envs.halma.painter import COLOURS, SLOT, Painter

LEFT, UP, RIGHT, DOWN = range(4)
EXAMPLE = """
    ##G###
    ##.###
    .....S
"""
CROSS = """
    ###.###
    S......
    ###.###
    ###...#
    ####G##
    ####.##
"""
WAY = [(RIGHT, 3, 0, 0), (DOWN, 1, 1, 0), (RIGHT, 1, 0, 0), (DOWN, 1, 0, 0)]


def drawn(text, **settings):
    rows = enumerate(text.split())
    tiles = {(y, x): mark for y, row in rows for x, mark in enumerate(row) if mark != "#"}
    joined = [
        [(y, x), near] for y, x in tiles for near in ((y + 1, x), (y, x + 1)) if near in tiles
    ]
    layout, place = lay_out(joined)
    marked = {mark: place[tile] for tile, mark in tiles.items()}
    game = Halma(Maze(layout, marked["S"], marked["G"]), **settings)
    return game, game.reset(seed=0)[0]


def read(observation):
    names = list(COLOURS)
    return sorted(f"{names[c]} {value}" for c, value in observation["digits"].tolist() if value)


def test_a_red_3_and_a_red_5_mean_a_crossing_3_to_the_left_and_a_wall_at_5():
    game, first = drawn(EXAMPLE)
    assert (read(first), first["hint"]) == (["blue 2", "indigo 3", "red 3", "red 5"], 0)
    assert game.step([LEFT, 3, 3, 0])[1] == -5
    crossing = game.step([LEFT, 2, 1, 0])[0]
    assert read(crossing) == ["blue 2", "orange 2", "red 2", "yellow 3"]
    assert crossing["hint"] == 1 + UP
    assert read(game.step([LEFT, 2, 0, 0])[0]) == ["blue 2", "white 2", "yellow 2", "yellow 5"]


def test_a_crossing_at_the_wall_is_drawn_twice():
    game, _ = drawn("S## ... .## G##")
    assert read(game.step([DOWN, 1, 0, 0])[0]) == ["green 2", "orange 1", "purple 2", "yellow 2"]
    assert read(game.step([RIGHT, 2, 0, 0])[0]) == ["indigo 2", "purple 2", "red 2", "red 2"]


@pytest.mark.parametrize(
    ("action", "reward", "valid", "ahead"),
    [
        ((RIGHT, 1, 2, 0), 3, True, ["yellow 3"]),
        ((RIGHT, 1, 0, 3), 1, True, ["yellow 2", "yellow 5"]),
        ((RIGHT, 2, 2, 2), 2, True, []),
        ((RIGHT, 3, 3, 1), -5, False, ["yellow 3", "yellow 6"]),
        ((UP, 1, 0, 0), -5, False, ["yellow 3", "yellow 6"]),
        ((RIGHT, 0, 3, 0), 0, False, ["yellow 3", "yellow 6"]),
    ],
    ids=["a sum", "ended early", "past the goal's column", "too far", "a wall", "length 0"],
)
def test_a_move(action, reward, valid, ahead):
    game, _ = drawn(CROSS)
    seen, paid, _, _, info = game.step(action)
    assert (paid, info["valid"]) == (reward, valid)
    assert [digit for digit in read(seen) if "yellow" in digit] == ahead
    assert game.steps == 1


def test_flying_over_the_goal_is_not_reaching_it():
    game, _ = drawn(CROSS)
    for action in WAY[:-1]:
        game.step(action)
    seen, reward, _, _, info = game.step((DOWN, 2, 0, 0))
    assert (reward, info["goal"], "blue 1" in read(seen)) == (0, False, True)


def test_three_trials_from_one_start():
    game, first = drawn(CROSS)
    steps = [game.step(action) for action in WAY * 3]
    assert [step[1] for step in steps] == [3, 2, 1, 101] * 3
    assert [step[2] for step in steps] == [False] * 11 + [True]
    assert read(steps[3][0]) == read(steps[7][0]) == read(first)
    assert game.fewest_steps == 4


def test_the_limits_are_200_steps_a_trial_and_500_an_episode():
    game, first = drawn(CROSS)
    game.step(WAY[0])
    steps = [game.step((UP, 3, 0, 0)) for _ in range(499)]
    assert Counter(step[4]["trial"] for step in steps) == {0: 199, 1: 200, 2: 100}
    assert read(steps[197][0]) != read(first) == read(steps[198][0])
    assert [step[2:4] for step in steps] == [(False, False)] * 498 + [(False, True)]

    game.reset()
    steps = [game.step(action) for action in WAY * 2 + [(UP, 3, 0, 0)] * 200]
    assert [step[2:4] for step in steps[-2:]] == [(False, False), (False, True)]


def test_shorter_options_take_more_steps():
    game, _ = drawn("S.......G", max_opt_len=1)
    assert game.action_space == gymnasium.spaces.MultiDiscrete([4, 4])
    assert (game.fewest_steps, game.best_action().tolist()) == (3, [RIGHT, 3])


@pytest.mark.parametrize("action", [(4, 1, 0, 0), (0, -1, 0, 0), (0, 1), 2, (0, 1.5, 0, 0), None])
def test_an_action_that_is_none_is_refused(action):
    with pytest.raises(ValueError, match="not in MultiDiscrete"):
        drawn(CROSS)[0].step(action)


def test_the_order_of_the_list_says_nothing():
    game, _ = drawn(EXAMPLE)
    lists = [game.step((UP, 0, 0, 0))[0]["digits"].tolist() for _ in range(400)]
    assert 160 < sum(rows.index([0, 3]) < rows.index([0, 5]) for rows in lists) < 240


def test_generated_mazes_keep_to_the_rules():
    rng, shapes = np.random.default_rng(0), set()
    for maze in (sample_maze(rng, "dev") for _ in range(300)):
        route, layout = maze.route(maze.start), maze.layout
        assert maze.world.open.sum() == 2 * (layout.places - 1), "a tree"
        assert (maze.world.distances(maze.goal) >= 0).all()
        assert layout.positions.max() < 10
        assert sum(length for _, length in route) == sum(maze.offsets[maze.start]), "never away"
        assert {maze.start, maze.goal}.isdisjoint(maze.crossings)
        shapes.add((len(route), len(maze.crossings)))
        assert any(
            maze.rays[place][way] and maze.offsets[place][way] and way != maze.ways[place]
            for place in maze.crossings
            for way in range(4)
        ), "some dead end seems to lead to the goal"
    assert {segments for segments, _ in shapes} == {2, 3, 4, 5, 6}
    assert {crossings for _, crossings in shapes} == {1, 2, 3, 4}


def idx_files(folder, images, labels, pack=lambda content: content, name="{}-idx{}-ubyte"):
    folder.mkdir(exist_ok=True)
    for kind, array in (("train-images", images), ("train-labels", labels)):
        head = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
        content = pack(head + array.astype(np.uint8).tobytes())
        (folder / name.format(kind, array.ndim)).write_bytes(content)
    return str(folder)


LABELS = np.repeat(np.arange(10), 5)
BLOCKS = np.broadcast_to((165 + 10 * LABELS)[:, None, None], (50, 28, 28))
"""Each digit is a square whose brightness gives its value."""


def test_the_pixels_show_what_the_list_says(tmp_path):
    painter = Painter("training", idx_files(tmp_path, BLOCKS, LABELS))
    inks = {
        tuple(np.array(ink) * (165 + 10 * value) // 255): f"{name} {value}"
        for name, ink in COLOURS.items()
        for value in range(1, 10)
    }
    (listed, _), (painted, _) = drawn(CROSS), drawn(CROSS, painter=painter)
    sizes, corners = set(), set()
    for action in WAY * 3:
        symbols, pixels = listed.step(action)[0], painted.step(action)[0]
        *slots, corner = pixels.reshape(4, SLOT, 4, SLOT, 3).swapaxes(1, 2).reshape(16, -1, 3)
        assert sorted(inks[tuple(s.max(axis=0))] for s in slots if s.any()) == read(symbols)
        assert corner.any() == bool(symbols["hint"])
        sizes |= {slot.any(axis=1).sum() for slot in slots}
        corners |= {(n, slot.any(axis=1).argmax()) for n, slot in enumerate(slots) if slot.any()}
    assert len(sizes) > 8
    assert len(corners) > 40


def test_the_hints_are_a_circle_a_triangle_a_square_and_a_diamond():
    shapes = [Painter("dev").paint([], 1 + way, np.random.default_rng(0)) for way in range(4)]
    assert not any(shape[:-SLOT].any() or shape[:, :-SLOT].any() for shape in shapes)
    widths = [shape.any(axis=2).sum(axis=1) for shape in shapes]
    widths = [rows[rows > 0] / rows.max() for rows in widths]
    assert [rows.mean() for rows in widths] == pytest.approx([np.pi / 4, 0.5, 1, 0.5], abs=0.05)
    assert (widths[1][-1], widths[3][-1] < 0.1) == (1, True)


def test_no_two_pools_of_the_packaged_digits_share_one():
    pools = [handwriting(pool) for pool in ("training", "dev", "test")]
    assert [len(pool[7]) for pool in pools] == [300, 100, 100]
    assert len({image.tobytes() for pool in pools for n in pool for image in pool[n]}) == 4500
    ink = {digit: images.mean() for digit, images in pools[0].items()}
    assert min(ink, key=ink.get) == 1, "the labels go with the images"


@pytest.mark.parametrize(
    ("pack", "name"),
    [(gzip.compress, "{}-idx{}-ubyte.gz"), (bytes, "{}-idx{}-ubyte.gz"), (bytes, "{}.idx{}-ubyte")],
)
def test_idx_files_are_read_as_people_save_them(tmp_path, pack, name):
    folder = idx_files(tmp_path / "mes chiffres é", BLOCKS, LABELS, pack, name)
    assert handwriting("test", folder)[9].tolist() == BLOCKS[-1:].tolist()


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"name": "{}{}"}, "there is no file train-images-idx3-ubyte"),
        ({"pack": lambda content: content[:-1]}, "cut short"),
        ({"pack": lambda content: gzip.compress(content)[:-9]}, "cut short"),
        ({"pack": lambda content: b"<html>" + content}, "not in the IDX format"),
        ({"labels": LABELS[:-1]}, "50 images, but 49 labels"),
        ({"labels": LABELS % 9}, "0 images of 9"),
    ],
)
def test_bad_idx_files_are_named(tmp_path, changes, named):
    folder = idx_files(tmp_path, **{"images": BLOCKS, "labels": LABELS} | changes)
    with pytest.raises(ValueError, match=named):
        Games(visual=True, mnist=folder)


def test_a_reset_draws_a_new_maze_unless_it_is_pinned():
    for settings, count in (({}, 5), ({"world_seed": 3}, 1)):
        env = gymnasium.make("tolman/Halma-v0", **settings).unwrapped
        env.reset(seed=0)
        assert len({(env.reset(), env.fingerprint)[1] for _ in range(5)}) == count
