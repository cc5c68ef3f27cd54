import numpy as np
import pytest

from cells import arms, configured, mean_measures, phases
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.validation.surveyor import Surveyor

NAMED = [("landmark_grid", None), *(("relational", kind) for kind in ("chain", "tree", "family"))]


def episodes(arm):
    return [recording.episode for recording in phases(arm, Replay)[0].recordings]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("env", "variant"), NAMED)
def test_no_recording_holds_a_short_way_from_a_start_to_the_goal(env, variant, seed):
    arm = arms("t1_latent", env, seed, variant)["main"]
    *walks, run = episodes(arm)
    assert not any(walk.rewards.any() or walk.terminated for walk in walks)
    assert run.rewards.sum() == run.rewards[-1] == 1
    for probe in (p for p in phases(arm, Probe) if "score" in p.scorers):
        task = probe.task
        task.reset()
        assert len(probe.lead_in) >= 12
        assert not any(task.step(action)[2] for action in probe.lead_in)
        fewest = task.distances[task.place]
        assert fewest >= 6
        start, goal = task.world.symbols[[task.place, task.goal]]
        for symbols in (episode.observations["symbol"] for episode in (*walks, run)):
            gaps = np.flatnonzero(symbols == goal)[:, None] - np.flatnonzero(symbols == start)
            assert not ((gaps > 0) & (gaps < 2.5 * fewest)).any()


def test_the_arms_differ_only_in_their_exploration():
    script = arms("t1_latent", "aliased_grid", 0)
    steps = {
        name: sum(map(len, episodes(script[name])[:-1])) for name in script if name != "mapless"
    }
    assert steps == {"main": 2940, "other_world": 2940, "rewarded": 2940, "fresh": 0}
    assert all(phases(arm, Probe) == phases(script["main"], Probe) for arm in script.values())
    here, there = (phases(script[n], Replay)[0].recordings[0] for n in ("main", "other_world"))
    assert here.fingerprint != there.fingerprint
    assert sum(episode.rewards.sum() for episode in episodes(script["rewarded"])) > 5


def test_scaling_finds_the_least_exploration_that_is_enough():
    test, _ = configured("scaling", "growing_maze")
    scores = dict(zip(test.conditions, [1, 0.9, 0.8, 0.7, 0.1, 1], strict=True))
    conditions = {name: {"score": score} for name, score in scores.items()}
    assert test.across(conditions) == {"solved": 1, "exploration_needed": 15}
    assert test.across({name: {"score": 0.5} for name in scores}) == {"solved": 0}
    script = arms("scaling", "growing_maze", 0, "7")
    assert [len(episodes(script[name])[0]) for name in ("main", "quarter")] == [2940, 735]
    assert mean_measures(Surveyor, "scaling", "growing_maze", 2, "half", "11")["score"] == 1


@pytest.mark.parametrize("seed", range(5))
def test_on_a_chain_each_way_is_right_from_half_of_the_starts(seed):
    ways = []
    for probe in phases(arms("t1_latent", "relational", seed, "chain")["main"], Probe)[2:]:
        probe.task.reset()
        for action in probe.lead_in:
            probe.task.step(action)
        ways.append(probe.task.best_action())
    assert sorted(ways) == [0] * 4 + [1] * 4
