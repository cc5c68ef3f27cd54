from itertools import pairwise

import pytest

from cells import arms, configured, lead_in_places, mean_measures, phases
from tolman_agents.random import RandomAgent
from tolman_envs.walks import consistent_places
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.seeds import Seeds


def script(seed, condition):
    """The maze, the places of each recording, and the arm."""
    test, family = configured("t3_shortcut", "landmark_grid")
    maze, world = test.world(family, Seeds("dev", seed, 0))
    arm = arms("t3_shortcut", "landmark_grid", seed)[condition]
    episodes = [recording.episode for recording in phases(arm, Replay)[0].recordings]
    place_of = {symbol: place for place, symbol in enumerate(world.symbols)}
    return maze, [[place_of[symbol] for symbol in e.observations["symbol"]] for e in episodes], arm


@pytest.mark.parametrize("seed", range(8))
def test_no_arm_was_walked_and_the_lead_in_passes_every_door(seed):
    maze, walks, arm = script(seed, "main")
    in_arms = {place for places in maze.arms for place in places[1:]} - {maze.goal}
    assert not in_arms & {place for walk in walks for place in walk}
    assert len({tuple(tile) for tile in maze.layout.positions.tolist()}) == maze.layout.places
    for probe in (p for p in phases(arm, Probe) if "score" in p.scorers):
        places = lead_in_places(probe)
        assert {door for door, *_ in maze.arms} <= set(places)
        assert places[-1] == maze.centre
        assert not in_arms & set(places)
        route = probe.task.world.route(maze.centre, maze.goal)
        assert route[-len(maze.arms[0]) :] == maze.arms[0]


@pytest.mark.parametrize("seed", range(8))
def test_stitched_walks_every_passage_of_the_arm_but_never_in_one_run(seed):
    maze, walks, _ = script(seed, "stitched")
    direct, taken = set(pairwise(maze.arms[0])), [set(pairwise(walk)) for walk in walks]
    assert direct <= set().union(*taken)
    assert not any(direct <= passages for passages in taken)
    in_room, outside = map(set, walks[:2])
    assert {len(in_room & set(arm)) for arm in maze.arms} == {3}, "every arm is seen alike"
    assert not outside & set(maze.rim), "no door is visited less than another"


@pytest.mark.parametrize("seed", range(8))
def test_aliased_rooms_are_aliased_and_the_tour_shows_where_one_is(seed):
    mastery, *_, probe = phases(arms("t3_shortcut", "aliased_grid", seed)["main"], Probe)
    assert mastery.task.world.aliasing >= 0.8
    places = lead_in_places(probe)
    assert len(consistent_places(probe.task.world, places)) == 1


@pytest.mark.slow
def test_chance_is_one_in_eight():
    score = mean_measures(RandomAgent, "t3_shortcut", "aliased_grid", 50)["score"]
    assert score == pytest.approx(1 / 8, abs=0.05)
