from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tolman_envs.families import Grids
from tolman_envs.grid import MOVES, lay_out, maze, reoriented
from tolman_envs.mazes.detour import detour_maze
from tolman_envs.sampling import ExhaustedError
from tolman_envs.walks import TURN_BACK, explore, lead_in, wander
from tolman_envs.world import bare

rngs = st.integers(0, 2**32).map(np.random.default_rng)
sides = st.sampled_from([5, 7, 11])


@given(rngs, sides)
def test_mazes_are_connected_looped_and_aliased(rng, side):
    world = Grids(side).world(rng, "dev")
    assert world.distances(0).min() == 0
    assert world.exits.sum() / 2 > world.places - 1
    views = Counter((s, *e) for s, e in zip(world.symbols, world.exits.tolist(), strict=True))
    alike = sum(count for count in views.values() if count > 1) / world.places
    assert world.aliasing == alike >= 0.8


@given(st.integers(0, 2**32))
def test_landmark_grids_have_the_same_layouts(seed):
    aliased, marked = (
        Grids(symbols=n).world(np.random.default_rng(seed), "dev") for n in (2, None)
    )
    assert np.array_equal(aliased.next_place, marked.next_place)
    assert len(set(marked.symbols)) == marked.places


@given(rngs)
def test_a_fingerprint_ignores_rotation_and_mirroring(rng):
    layout = maze(5, 0.3, rng)
    turned = reoriented(layout, rng)
    tiles = [tuple(tile) for tile in turned.positions.tolist()]
    for here, action in zip(*np.nonzero(bare(turned).exits), strict=True):
        assert (
            tuple(turned.positions[here] + MOVES[action]) == tiles[turned.next_place[here, action]]
        )
    passages = [[tiles[a], tiles[b]] for a, row in enumerate(bare(turned).neighbours) for b in row]
    assert lay_out(passages)[0].fingerprint == layout.fingerprint != maze(5, 0.3, rng).fingerprint


def test_no_layout_is_in_both_splits():
    rng, family = np.random.default_rng(0), Grids(4, loops=0.8)
    dev, test = (
        [family.world(rng, split).layout.fingerprint for _ in range(60)]
        for split in ("dev", "test")
    )
    assert len(set(dev)) < len(dev), "the family should be small enough for layouts to recur"
    assert not set(dev) & set(test)


def test_a_generator_that_runs_out_of_layouts_says_so():
    rng, open_room = np.random.default_rng(0), Grids(5, loops=1)
    with pytest.raises(ExhaustedError, match="layout"):
        [open_room.world(rng, split) for split in ("dev", "test")]


@given(rngs)
def test_exploration_takes_every_passage_and_hits_no_wall(rng):
    world = Grids().world(rng, "dev")
    walk = explore(world, 3000, rng)
    assert np.array_equal(world.next_place[walk.places[:-1], walk.actions], walk.places[1:])
    passages = {(a, b) for a, row in enumerate(world.neighbours) for b in row}
    assert set(pairwise(walk.places.tolist())) == passages


def test_recorded_probabilities_are_the_walkers_own():
    rng = np.random.default_rng(0)
    world = Grids(5).world(rng, "dev")
    walk = wander(world, 0, 200_000, rng)
    places = walk.places.tolist()
    turns = list(zip(places, places[1:], places[2:], strict=False))
    taken, arrivals = Counter(turns), Counter(turn[:2] for turn in turns)
    stated = dict(zip(turns, walk.probabilities[1:], strict=True))
    for turn, count in taken.items():
        assert count / arrivals[turn[:2]] == pytest.approx(stated[turn], abs=0.05)
    assert {p for (a, _, c), p in stated.items() if a == c} == {TURN_BACK, 1}


@given(rngs)
def test_only_one_place_fits_a_lead_in(rng):
    world = Grids().world(rng, "dev")
    places = lead_in(world, [24], rng)
    actions = world.actions_along(places)

    def follow(place):
        passed = [place]
        for action in actions:
            passed.append(world.next_place[passed[-1], action])
        return passed

    def views(passed):
        return [(world.symbols[place], *world.exits[place]) for place in passed]

    assert len(actions) >= 12
    assert {follow(p)[-1] for p in range(49) if views(follow(p)) == views(places)} == {24}


@given(rngs, sides)
def test_detour_routes_are_ordered_and_each_block_has_one_right_answer(rng, side):
    maze = detour_maze(side, rng)
    first, second, third = maze.routes
    assert len(first) < len(second) < len(third)
    assert maze.junction in second
    assert set(third) & set(first) == {maze.fork, *first[-2:]}
    world = bare(maze.layout)
    for blocks, right in (([], first), ([maze.blocks["a"]], second), ([maze.blocks["b"]], third)):
        changed = world.blocked(*blocks)
        left = changed.distances(maze.goal)
        assert [p for p in changed.neighbours[maze.fork] if left[p] == left[maze.fork] - 1] == [
            right[1]
        ]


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
    a, b = (np.array([m.routes[0].index(m.blocks[name][0]) for m in mazes]) for name in "ab")
    rules = np.arange(2 ** (b.max() + 1))[:, None]
    assert (~rules >> a & rules >> b & 1).mean(axis=1).max() < 0.5
