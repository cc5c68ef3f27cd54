from copy import deepcopy
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tolman_envs.mazes.crossroads import SIDES, crossroads_maze, most_places
from tolman_envs.mazes.detour import detour_maze
from tolman_envs.mazes.ladder import Ladders
from tolman_envs.world import bare

rngs = st.integers(0, 2**32).map(np.random.default_rng)
sides = st.sampled_from([5, 7, 11])
ladders = st.sampled_from([Ladders(), Ladders.winding(7), Ladders.winding(11)])


@cache
def crossroads(side, seed):
    return crossroads_maze(side, np.random.default_rng(seed))


def assert_each_block_has_one_right_answer(maze):
    first, second, third = maze.routes
    assert len(first) < len(second) < len(third)
    fork, (before, _), (after, _) = maze.stem[-1], maze.blocks["a"][-1], maze.blocks["b"][0]
    assert (before in second, after in second) == (False, True), "the junction lies between them"
    assert set(third) & set(first) == {fork, *first[-2:]}
    world = bare(maze.layout)
    cases = [([block], second) for block in maze.blocks["a"]]
    cases += [([block], third) for block in maze.blocks["b"]]
    for blocks, right in [([], first), *cases]:
        changed = world.blocked(*blocks)
        left = changed.distances(maze.goal)
        assert [p for p in changed.neighbours[fork] if left[p] == left[fork] - 1] == [right[1]]


@given(rngs, sides)
def test_straight_routes_are_ordered_and_each_block_has_one_right_answer(rng, side):
    assert_each_block_has_one_right_answer(detour_maze(side, rng))


@pytest.mark.parametrize("side", [5, 7, 8, 11, 41])
@pytest.mark.parametrize("seed", range(3))
def test_winding_routes_are_ordered_and_each_block_has_one_right_answer(side, seed):
    maze = crossroads(side, seed)
    assert_each_block_has_one_right_answer(maze)
    assert maze.layout.places <= most_places(side)
    assert np.count_nonzero(np.diff(bare(maze.layout).actions_along(maze.routes[0]))) >= 2
    assert sum(map(len, maze.blocks.values())) == 3


@pytest.mark.parametrize("side", [7, 11])
@pytest.mark.parametrize("seed", range(3))
def test_the_long_walk_sees_the_junctions_branch_as_it_sees_the_three_decoys(side, seed):
    maze = crossroads(side, seed)
    world, first = bare(maze.layout), maze.routes[0]
    seen = []
    for place in first[1:-2]:
        for start in set(world.neighbours[place]) - set(first):
            branch = np.flatnonzero(world.distances(start, avoid={place, *maze.hidden}) >= 0)
            seen.append((len(branch), int(world.exits[branch].sum())))
    assert seen == [(side // 3, 2 * (side // 3))] * 4, "of one length, and none is a dead end"


@pytest.mark.parametrize("side", [7, 11])
@pytest.mark.parametrize("seed", range(3))
def test_each_branch_meets_one_short_walk_of_one_length_which_shows_no_dead_end(side, seed):
    maze = crossroads(side, seed)
    world, first = bare(maze.layout), maze.routes[0]
    met = []
    for place in first[1:-1]:
        for start in set(world.neighbours[place]) - set(first):
            seen = world.distances(start, avoid={place, *maze.hidden}) >= 0
            (piece,) = (piece for piece in maze.pieces if seen[piece].any())
            met.append((piece[0] == start, len(piece), int(world.exits[piece].sum(axis=1).min())))
    assert met == [(True, side // 3 + 2, 2)] * 5


@given(rngs, ladders)
def test_a_ladders_routes_are_ordered_and_each_block_has_one_right_answer(rng, kind):
    maze = kind.sample(rng)
    assert_each_block_has_one_right_answer(maze)
    assert maze.layout.places <= kind.most_places
    assert sum(map(len, maze.blocks.values())) == 3


@given(rngs, ladders)
def test_a_ladders_recordings_have_the_same_actions_and_exits_whatever_the_answer(rng, kind):
    def shapes(maze):
        world = bare(maze.layout)
        seen = sorted(set(range(world.places)) - maze.hidden)
        at = maze.layout.positions
        pieces = [((at[p] - at[p[0]]).tolist(), world.exits[p].tolist()) for p in maze.pieces]
        kinds = pieces[:2], pieces[2:14], pieces[14:]  # Each is shuffled.
        return seen, world.exits[seen].tolist(), [*map(sorted, kinds)], len(maze.routes[2])

    frame = kind.frame(rng)
    answers = product(frame.depths[:2], SIDES)
    mazes = [kind.maze(frame, *answer, deepcopy(rng)) for answer in answers]
    assert len({tuple(maze.routes[1]) for maze in mazes}) == 4
    for maze in mazes:
        assert shapes(maze) == shapes(mazes[0])
        telling = {place for piece in maze.pieces[14:] for place in piece}
        assert telling <= maze.hidden - {*maze.pieces[0], *maze.pieces[1]}


@given(rngs)
def test_an_opening_on_the_junctions_side_is_beside_every_block(rng):
    maze = detour_maze(7, rng)
    world = bare(maze.layout)
    (side,) = world.actions_along(maze.routes[1][:2])
    assert world.exits[maze.routes[0][:-1], side].all()


def test_no_depth_tells_the_blocks_apart():
    """The best of all rules from a block's depth to a route is right in under half the mazes."""
    rng = np.random.default_rng(0)
    mazes = [detour_maze(7, rng) for _ in range(2000)]
    a, b = (np.array([m.routes[0].index(m.blocks[name][0][0]) for m in mazes]) for name in "ab")
    rules = np.arange(2 ** (b.max() + 1))[:, None]
    assert (~rules >> a & rules >> b & 1).mean(axis=1).max() < 0.5
