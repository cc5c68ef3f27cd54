"""Every test, on every family that suits it, can be built and solved."""

from functools import partial

import pytest

from cells import configured
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle
from tolman_experiments.validation.orders import Orderer
from tolman_experiments.validation.surveyor import Surveyor

GRIDS = [("landmark_grid", None), ("growing_maze", "5"), ("growing_maze", "11")]


TREES = [("relational", "tree"), ("relational", "family")]


PAIRINGS = [
    *(("t1_latent", *env) for env in [*GRIDS, *TREES, ("relational", "chain")]),
    *((test, *env) for test in ("t2_detour", "t3_shortcut") for env in GRIDS),
    *(("t4_transfer", *env) for env in GRIDS + TREES),
    ("t5_transitive", "relational", "chain"),
]


@pytest.mark.parametrize(("experiment", "env", "variant"), PAIRINGS)
def test_the_oracle_and_the_solver_reach_every_goal(experiment, env, variant):
    test, family = configured(experiment, env, variant)
    solver = Orderer if experiment == "t5_transitive" else Surveyor
    run = partial(run_cell, test, family)

    record = run(AgentFactory(Oracle), Seeds("dev", 0, 0), test.conditions)
    assert [score.condition for score in record.scores] == list(test.conditions)
    for name, arm in record.arms.items():
        if name not in ("mapless", "recall", "homing"):
            assert {value for probe in arm.probes for value in probe.measures.values()} == {1}
            assert {point.score for point in arm.curve} == {1}
    for seed in range(3):
        measures = run(AgentFactory(solver), Seeds("dev", seed, 0), curves=False).scores[0].measures
        assert measures["score"] == measures["mastery"] == 1
