import pytest

from cells import configured, phases
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.seeds import Seeds


@pytest.mark.parametrize("experiment", ["t1_latent", "t2_detour", "t3_shortcut", "t4_transfer"])
def test_every_world_of_a_cell_belongs_to_its_split(experiment):
    test, family = configured(experiment, "growing_maze", "5")
    touched = {"dev": set(), "test": set()}
    for split, found in touched.items():
        for arm in (
            arm for seed in range(6) for arm in test.arms(family, Seeds(split, seed, 0)).values()
        ):
            found.update(probe.task.fingerprint for probe in phases(arm, Probe))
            found.update(r.fingerprint for replay in phases(arm, Replay) for r in replay.recordings)
    assert {int(name, 16) % 2 for name in touched["dev"]} == {1}
    assert {int(name, 16) % 2 for name in touched["test"]} == {0}
