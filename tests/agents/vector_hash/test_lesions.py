"""Each lesion damages what it names."""

import numpy as np
import pytest

from cells import mean_measures
from tolman_agents.vector_hash import VectorHaSH
from tolman_agents.vector_hash.lesions import SCRAMBLED_SHIFTS, ScrambledScaffold
from tolman_agents.vector_hash.path import Path, View
from tolman_agents.vector_hash.scaffold import Scaffold


def test_scrambled_codes_are_other_positions_codes_and_still_fixed_points():
    intact, scrambled = (
        kind((3, 4), 400, 0.6, 0.5, np.random.default_rng(0))
        for kind in (Scaffold, ScrambledScaffold)
    )
    states = np.argwhere(np.ones((12, 12)))
    activity = scrambled.hippocampus(states)
    assert np.array_equal(scrambled.settle(activity), states)
    others = intact.settle(activity)
    assert sorted(others.tolist()) == states.tolist()
    assert (others == states).all(axis=1).mean() < 0.05


@pytest.mark.parametrize("action", range(4))
def test_with_scrambled_shifts_no_move_is_undone_by_its_opposite(action):
    path, view = Path(SCRAMBLED_SHIFTS), View(0, (1, 1, 1, 1))
    path.see(view)
    path.move(action, view, False)
    path.move((action + 2) % 4, view, False)
    assert path.here != (0, 0)


@pytest.mark.parametrize("lesion", ["velocity", "empty_memory", "scrambled_memory"])
def test_without_path_integration_or_memory_it_loses_its_way(lesion):
    assert mean_measures(VectorHaSH, "t1_latent", "aliased_grid", 1, lesion=lesion)["score"] < 0.7
