"""Less aliasing and less exploration change only what they name."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from cells import configured, phases
from tolman.errors import InputError
from tolman_envs.drawn import Drawn
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle

SEEDS = Seeds("dev", 0, 0)
MAP = Path(__file__).parents[1] / "release/map.txt"
TESTS = ["t1_latent", "t2_detour", "t3_shortcut", "t4_transfer"]


def episodes(experiment, **settings):
    test, family = configured(experiment, "aliased_grid", None, "profile=smoke")
    arm = test.arms(replace(family, **settings), SEEDS)["main"]
    return [r.episode for replay in phases(arm, Replay) for r in replay.recordings], arm


@pytest.mark.parametrize("experiment", TESTS)
def test_less_exploration_is_the_start_of_the_same_walks(experiment):
    (whole, arm), (part, other) = episodes(experiment), episodes(experiment, explored=0.25)
    for long, short in zip(whole, part, strict=True):
        steps = len(long) if long.rewards.any() else max(1, round(len(long) / 4))
        assert short.actions.tolist() == long.actions[:steps].tolist()
        assert (short.observations["symbol"] == long.observations["symbol"][: steps + 1]).all()
        assert (short.terminated, short.new_world) == (long.terminated, long.new_world)
    assert [p.lead_in for p in phases(arm, Probe)] == [p.lead_in for p in phases(other, Probe)]


@pytest.mark.parametrize("experiment", TESTS)
def test_landmarks_are_added_to_the_same_world(experiment):
    found = [episodes(experiment, aliasing=level) for level in (1, 0.75, 0.25, 0)]
    worlds = [phases(arm, Probe)[0].task.unwrapped.world for _, arm in found]
    assert worlds[0].aliasing > worlds[1].aliasing > worlds[2].aliasing > worlds[3].aliasing == 0
    for harder, easier in combinations(worlds, 2):  # No two places come to look alike.
        assert len({*zip(harder.symbols, easier.symbols, strict=True)}) == len(easier.alphabet)
    for walks in zip(*(own for own, _ in found), strict=True):
        assert len({walk.actions.tobytes() for walk in walks}) == 1
    assert set(found[-1][0][-1].observations["symbol"]) <= set(worlds[-1].alphabet)
    assert abs(np.corrcoef(worlds[-1].symbols, range(worlds[-1].places))[0, 1]) < 0.5

    test, family = configured(experiment, "aliased_grid", None, "profile=smoke")
    eased = replace(family, aliasing=0.5, explored=0.5)
    record = run_cell(test, eased, AgentFactory(Oracle), SEEDS, ["main"], curves=False)
    assert record.scores[0].measures["score"] == 1


def test_the_space_of_a_drawn_map_holds_the_symbols_of_every_world():
    test, _ = configured("t4_transfer", "aliased_grid", None, "profile=smoke")
    for arm in test.arms(Drawn(str(MAP), aliasing=0.5), Seeds("test", 0, 0)).values():
        size = phases(arm, Probe)[0].task.observation_space["symbol"].n
        for replay in phases(arm, Replay):
            assert all(r.episode.observations["symbol"].max() < size for r in replay.recordings)


def test_the_new_world_of_t4_has_no_landmark_of_the_earlier_one():
    earlier, new = episodes("t4_transfer", aliasing=0.5)[0]
    assert set(earlier.observations["symbol"]).isdisjoint(new.observations["symbol"])


@pytest.mark.parametrize(
    ("experiment", "setting", "message"),
    [("t2_detour", "aliasing", "share symbols"), ("c1_habit", "explored", "no reward-free")],
)
def test_a_setting_that_would_change_nothing_is_refused(experiment, setting, message):
    with pytest.raises(InputError, match=message):
        configured(experiment, "landmark_grid", None, f"envs.landmark_grid.settings.{setting}=0.5")
