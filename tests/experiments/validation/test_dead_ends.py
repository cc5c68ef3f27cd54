import pytest

from cells import mean_measures
from tolman_experiments.validation.dead_ends import MissingEnd


@pytest.mark.slow
def test_counting_directions_finds_most_junctions_of_the_crossroads_maze():
    assert mean_measures(MissingEnd, "t2_detour", "aliased_grid", 30)["score"] > 0.5
