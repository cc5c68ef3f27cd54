from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tolman_envs.families import Grids
from tolman_envs.grid import MOVES, lay_out, maze, reoriented
from tolman_envs.sampling import ExhaustedError
from tolman_envs.walks import P_BACKTRACK, explore, lead_in, wander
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
    assert {p for (a, _, c), p in stated.items() if a == c} == {P_BACKTRACK, 1}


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


@pytest.mark.parametrize("loops", [-0.3, 1.5])
def test_a_share_of_loops_outside_its_range_is_refused(loops):
    with pytest.raises(ValueError, match="loops must be from 0 to 1"):
        Grids(loops=loops)
