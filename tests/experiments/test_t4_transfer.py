from itertools import pairwise

import numpy as np
import pytest

from cells import arms, configured, mean_gains, phases
from tolman_envs.drawn import Drawn
from tolman_envs.relational import Relational
from tolman_envs.sampling import ExhaustedError
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.references import searches
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.homer import Homer

ENVS = [
    ("aliased_grid", None),
    ("landmark_grid", None),
    ("relational", "tree"),
    ("relational", "family"),
]


def follow(world, start, actions):
    places = [start]
    for action in actions:
        places.append(int(world.next_place[places[-1], action]))
    return places


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("env", "variant"), ENVS)
def test_symbols_are_new_and_each_route_needs_an_unseen_passage(env, variant, seed):
    script = arms("t4_transfer", env, seed, variant)
    walk, run = phases(script["main"], Replay)[0].recordings
    probes = [probe for probe in phases(script["main"], Probe) if "score" in probe.scorers]
    world, goal = probes[0].task.world, probes[0].task.goal

    assert not set(walk.episode.observations["symbol"]) & set(world.symbols)
    assert all(r.episode.observations["exits"].all() and r.episode.new_world for r in (walk, run))
    assert walk.fingerprint == run.fingerprint
    assert phases(script["other_layout"], Replay)[0].recordings[0].fingerprint != run.fingerprint

    shown = next(
        places
        for start in range(world.places)
        if (places := follow(world, start, run.episode.actions))[-1] == goal
        and np.array_equal(world.symbols[places], run.episode.observations["symbol"])
    )
    for probe in probes:
        lead = follow(world, probe.task.start, probe.lead_in)
        seen = {frozenset(passage) for places in (shown, lead) for passage in pairwise(places)}
        reached = {lead[-1]}
        for _ in range(probe.task.distances[lead[-1]]):
            reached |= {b for a in reached for b in world.neighbours[a] if {a, b} in seen}
        assert goal not in reached


def test_the_pattern_of_repeats_is_new_and_a_series_gives_a_learning_set():
    test, family = configured("t4_transfer", "aliased_grid", None, "test.settings.series=3")
    script = test.arms(family, Seeds("dev", 0, 0))
    own = [name for name, arm in script.items() if not arm.reference]
    worlds = {name: len(phases(script[name], Replay)[0].recordings) - 1 for name in own}
    assert worlds == {"fresh": 0, "after_1": 1, "after_2": 2, "main": 3, "other_layout": 3}
    assert set(script) == set(test.conditions)

    world = phases(script["main"], Probe)[0].task.world
    assert world.aliasing >= 0.8
    assert 12 <= len(set(world.symbols)) <= 20
    walk = phases(script["main"], Replay)[0].recordings[0].episode
    walks = (follow(world, start, walk.actions) for start in range(world.places))
    places = next(p for p in walks if all(a != b for a, b in pairwise(p)))
    renamings = set(zip(walk.observations["symbol"], world.symbols[places], strict=True))
    assert len(renamings) > 2 * 16, "with the same pattern, 16 renamings would do"


@pytest.mark.parametrize(("env", "variant"), [("landmark_grid", None), ("relational", "tree")])
@pytest.mark.slow
def test_homing_and_stalling_pass_the_first_version_and_fail_the_second(env, variant):
    assert min(mean_gains(Homer, "t4_transfer-v1", env, 5, variant).values()) > 0.3
    assert mean_gains(Homer, "t4_transfer-v2", env, 5, variant)["homing"] < 0.1


@pytest.mark.slow
def test_a_room_without_walls_is_refused_since_homing_solves_it(tmp_path):
    (tmp_path / "room.txt").write_text("......\n" * 6)
    test, _ = configured("t4_transfer", "aliased_grid")
    with pytest.raises(ExhaustedError, match="walls that mislead"):
        test.arms(Drawn(str(tmp_path / "room.txt")), Seeds("test", 0, 0))


@pytest.mark.parametrize(("kind", "upwards"), [("tree", "parent"), ("family", "mother")])
def test_the_references_climb_to_a_parent_and_never_to_a_spouse(kind, upwards):
    for seed in range(20):
        world = Relational(kind).world(np.random.default_rng(seed), "dev")
        plain = [0.0] * world.places
        climbs = {search.climb for search in searches(world, plain, plain)} - {None}
        assert {world.layout.relations[action] for action in climbs} == {upwards}
