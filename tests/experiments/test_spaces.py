"""Weights that were trained in one cell fit every other of its test, family and size."""

import pytest

import versions
from cells import arms, phases
from tolman.core.constructors import build
from tolman.planning.protocols import built_in_protocols
from tolman_experiments.phases import Practice, Probe
from tolman_experiments.seeds import Seeds

CURRENT = [name for name, caveat in built_in_protocols().items() if not caveat]


def spaces(script):
    tasks = [probe.task for arm in script.values() for probe in phases(arm, Probe)]
    tasks += [task for arm in script.values() for p in phases(arm, Practice) for task in p.tasks]
    return {repr((task.observation_space, task.action_space)) for task in tasks}


def spaces_by_family(protocol):
    for pairing in versions.plan_of(protocol).pairings:
        test, split = build(pairing.test).miniature(), "test" if pairing.env == "drawn" else "dev"
        for family in map(build, pairing.families.values()):
            scripts = (test.arms(family, Seeds(split, seed, 0)) for seed in range(3))
            yield set().union(*map(spaces, scripts))


@pytest.mark.parametrize("protocol", CURRENT)
@pytest.mark.slow
def test_all_seeds_and_arms_share_their_spaces(protocol):
    assert {len(found) for found in spaces_by_family(protocol)} == {1}


def test_spaces_that_vary_are_noticed():
    assert max(map(len, spaces_by_family("t2_detour-v1"))) > 1


def test_t1_and_the_habit_control_share_theirs():
    tests = "t1_latent", "c1_habit"
    assert len(set().union(*(spaces(arms(test, "landmark_grid", 0)) for test in tests))) == 1
