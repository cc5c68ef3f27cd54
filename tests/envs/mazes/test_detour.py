import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tolman_envs.mazes.detour import detour_maze
from tolman_envs.world import bare

rngs = st.integers(0, 2**32).map(np.random.default_rng)
sides = st.sampled_from([5, 7, 11])


@given(rngs, sides)
def test_detour_routes_are_ordered_and_each_block_has_one_right_answer(rng, side):
    maze = detour_maze(side, rng)
    first, second, third = maze.routes
    assert len(first) < len(second) < len(third)
    fork, (before, _), (after, _) = maze.stem[-1], maze.blocks["a"], maze.blocks["b"]
    assert (before in second, after in second) == (False, True), "the junction lies between them"
    assert set(third) & set(first) == {fork, *first[-2:]}
    world = bare(maze.layout)
    for blocks, right in (([], first), ([maze.blocks["a"]], second), ([maze.blocks["b"]], third)):
        changed = world.blocked(*blocks)
        left = changed.distances(maze.goal)
        assert [p for p in changed.neighbours[fork] if left[p] == left[fork] - 1] == [right[1]]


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
