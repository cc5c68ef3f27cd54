import pytest

from cells import mean_measures
from tolman_experiments.validation.copier import Copier


@pytest.mark.slow
def test_copying_recordings_does_not_pay_even_among_landmarks():
    assert mean_measures(Copier, "t1_latent", "landmark_grid", 10, context=0)["score"] < 0.4
