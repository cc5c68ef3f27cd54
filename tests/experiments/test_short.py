"""The profile `short` keeps to its budget in every cell, and keeps the protocols' defences."""

from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from cells import configured, phases, run_arm
from tolman.planning.sizes import recorded_steps
from tolman_envs.families import Grids
from tolman_envs.sampling import SPLITS, split_of
from tolman_envs.walks import tour
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.orders import Orderer
from tolman_experiments.validation.surveyor import Surveyor

CELLS = {  # in each split
    ("t1_latent", "landmark_grid"): 12,
    ("t1_latent", "aliased_grid"): 5,
    ("t2_detour", "landmark_grid"): 50,
    ("t3_shortcut", "landmark_grid"): 10,
    ("t3_shortcut", "aliased_grid"): 25,
    ("t5_transitive", "relational"): 3,
}
each_pairing = pytest.mark.parametrize(("experiment", "env"), CELLS)

pytestmark = pytest.mark.slow


@cache
def cells(experiment, env, split="dev"):
    test, family = configured(experiment, env, None, "profile=short")
    return [test.arms(family, Seeds(split, seed, 0)) for seed in range(CELLS[experiment, env])]


def recordings(arms):
    return phases(arms["main"], Replay)[0].recordings


def symbols(recording):
    return set(recording.episode.observations["symbol"].tolist())


@pytest.mark.parametrize("seed", range(10))
def test_a_tour_takes_each_passage_once_each_way(seed):
    rng = np.random.default_rng(seed)
    world = Grids(5, loops=0.5).world(rng, "dev")
    farthest = int(world.distances(0).argmax())  # The rest stays connected without it.
    walk = tour(world, rng, avoid={farthest})
    passages = [(here, there) for here, row in enumerate(world.neighbours) for there in row]
    assert Counter(pairwise(walk.places.tolist())) == {p: 1 for p in passages if farthest not in p}
    assert (world.next_place[walk.places[:-1], walk.actions] == walk.places[1:]).all()
    assert walk.probabilities[0] == 1 / len({*world.neighbours[walk.places[0]]} - {farthest})


@each_pairing
def test_cells_fit_the_budget_share_one_space_and_differ_in_layout(experiment, env):
    spaces = []
    for split in SPLITS:
        own = cells(experiment, env, split)
        assert max(recorded_steps(arm) for arms in own for arm in arms.values()) <= 300
        tasks = [phases(arms["main"], Probe)[0].task for arms in own]
        assert len({task.fingerprint for task in tasks}) == len(own)
        assert {split_of(task.fingerprint) for task in tasks} == {split}
        spaces += [task.observation_space for task in tasks]
    assert all(space == spaces[0] for space in spaces)


@each_pairing
def test_the_solver_solves_it(experiment, env):
    solver = AgentFactory(Orderer if experiment == "t5_transitive" else Surveyor)
    records = [run_arm(arms["main"], solver) for arms in cells(experiment, env)[:10]]
    for measure in ("block_a", "block_b") if experiment == "t2_detour" else ("score",):
        assert np.mean([record.scores[0].measures[measure] for record in records]) >= 0.9


def test_in_t1_no_recording_links_a_lead_in_with_the_run_and_recall_leaves_room():
    recall = []
    for arms in cells("t1_latent", "landmark_grid"):
        *walks, run = map(symbols, recordings(arms))
        (near,) = (walk for walk in walks if walk & run)
        for probe in phases(arms["main"], Probe)[2:]:
            seen = [probe.task.reset()[0], *(probe.task.step(a)[0] for a in probe.lead_in)]
            assert near.isdisjoint(int(observation["symbol"]) for observation in seen)
        recall.append(run_arm(arms["recall"], AgentFactory(Surveyor)).scores[0].measures["score"])
    assert np.mean(recall) < 0.67, "a perfect map needs a gain of about 0.3 to pass on 20 cells"


def test_in_t2_no_recording_that_touches_the_long_walk_shows_where_a_branch_ends():
    for arms in cells("t2_detour", "landmark_grid"):
        long, *pieces = (r for r in recordings(arms) if not r.episode.rewards[-1])
        ends = [p for p in pieces if p.episode.observations["exits"].sum(axis=1).min() == 1]
        assert len(ends) == 8
        assert all(symbols(long).isdisjoint(symbols(end)) for end in ends)
        route = set(recordings(arms)[-1].episode.observations["symbol"][-6:].tolist())
        assert all(route.isdisjoint(symbols(piece)) for piece in pieces)
