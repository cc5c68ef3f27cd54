import pytest

from cells import mean_measures
from tolman_experiments.validation.roamer import Roamer


@pytest.mark.slow
def test_it_stalls_only_where_the_recordings_are_unfamiliar():
    def score(condition, stall):
        found = mean_measures(Roamer, "t1_latent", "landmark_grid", 4, condition, stall=stall)
        return found["score"]

    assert score("main", 0.3) == score("main", 0) > 0.05
    assert score("other_world", 0.3) == 0 < score("other_world", 0)
