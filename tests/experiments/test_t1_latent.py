import numpy as np
import pytest

from cells import arms, configured, episodes, lead_in_places, mean_gains, mean_measures, phases
from tolman_envs.drawn import Drawn
from tolman_envs.sampling import ExhaustedError
from tolman_experiments import t1_patches
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.recall import Recaller
from tolman_experiments.validation.surveyor import Surveyor
from tolman_experiments.validation.warmth import WarmthSeeker

NAMED = [("landmark_grid", None), *(("relational", kind) for kind in ("chain", "tree", "family"))]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("env", "variant"), NAMED)
@pytest.mark.slow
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
    own = {name: arm for name, arm in script.items() if not arm.reference}
    steps = {name: sum(map(len, episodes(arm)[:-1])) for name, arm in own.items()}
    assert steps == {"main": 2940, "other_world": 2940, "rewarded": 2940, "fresh": 0}
    assert all(phases(arm, Probe) == phases(script["main"], Probe) for arm in script.values())
    here, there = (phases(script[n], Replay)[0].recordings[0] for n in ("main", "other_world"))
    assert here.fingerprint != there.fingerprint
    for name in ("main", "other_world"):
        first, *others = episodes(script[name])
        assert first.new_world
        assert len(others) > 2
        assert not any(episode.new_world for episode in others)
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
        lead_in_places(probe)
        ways.append(probe.task.best_action())
    assert sorted(ways) == [0] * 4 + [1] * 4


@pytest.mark.parametrize(("env", "variant"), [("aliased_grid", None), *NAMED])
def test_the_walks_take_every_passage_but_none_links_a_start_with_the_run(env, variant):
    test, family = configured("t1_latent", env, variant)
    for seed in range(2):
        script = test.script(family, Seeds("dev", seed, 0))
        world, taken = script.world, np.zeros_like(script.world.open)
        leads = []
        for probe in (p for p in phases(script.after([]), Probe) if "score" in p.scorers):
            leads += lead_in_places(probe)
        for walk in script.walks:
            assert (world.next_place[walk.places[:-1], walk.actions] == walk.places[1:]).all()
            taken[walk.places[:-1], walk.actions] = True
            if np.isin(walk.places, script.run.places).any():
                assert min(world.distances(s)[walk.places].min() for s in script.starts) > 2
                assert not np.isin(leads, walk.places).any()
        assert (taken == world.open).all()
        assert sum(map(len, script.walks)) == 60 * world.places


@pytest.mark.parametrize(("env", "context"), [("aliased_grid", 3), ("landmark_grid", 0)])
@pytest.mark.slow
def test_recall_passes_the_first_version_and_fails_the_second(env, context):
    settings = {"context": context, "goal_context": context}
    assert min(mean_gains(Recaller, "t1_latent-v1", env, 6, **settings).values()) > 0.3
    assert mean_gains(Recaller, "t1_latent-v2", env, 6, **settings)["recall"] < 0.1


@pytest.mark.slow
def test_shared_symbols_lead_to_the_goal_unless_recall_follows_them_too(monkeypatch):
    def gains():
        return mean_gains(WarmthSeeker, "t1_latent-v2", "landmark_grid", 6)

    assert gains()["recall"] < 0.1
    monkeypatch.setattr(t1_patches, "warmth_of", lambda world, *_: [0.0] * world.places)
    assert min(gains().values()) > 0.2


def test_a_map_too_small_to_keep_starts_from_the_goals_patch_is_refused(tmp_path):
    (tmp_path / "room.txt").write_text("....\n" * 4)
    test, _ = configured("t1_latent", "aliased_grid")
    with pytest.raises(ExhaustedError, match="starts that lie far from every recording"):
        test.arms(Drawn(str(tmp_path / "room.txt")), Seeds("test", 0, 0))


@pytest.mark.parametrize("experiment", ["t1_latent", "t4_transfer"])
@pytest.mark.parametrize(("env", "variant"), [("aliased_grid", None), NAMED[0], NAMED[-1]])
def test_every_cell_and_arm_has_one_observation_space(experiment, env, variant):
    every = [arm for seed in range(2) for arm in arms(experiment, env, seed, variant).values()]
    space, *others = (probe.task.observation_space for arm in every for probe in phases(arm, Probe))
    assert all(other == space for other in others)
    recorded = (episode for arm in every if not arm.reference for episode in episodes(arm))
    assert max(episode.observations["symbol"].max() for episode in recorded) < space["symbol"].n
