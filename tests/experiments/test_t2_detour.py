import numpy as np
import pytest

from cells import arms, configured, mean_measures, phases
from tolman_agents.q_learning import QLearning
from tolman_agents.random import RandomAgent
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.runner.handle import Oracle
from tolman_experiments.seeds import Seeds


@pytest.mark.parametrize("seed", range(8))
def test_the_protocol(seed):
    test, family = configured("t2_detour", "landmark_grid")
    maze, world = test.world(family, Seeds("dev", seed, 0))
    arm = arms("t2_detour", "landmark_grid", seed)["main"]
    walk, *runs = (recording.episode for recording in phases(arm, Replay)[0].recordings)
    place_of = np.argsort(world.symbols)

    assert set(place_of[walk.observations["symbol"]]) == set(range(world.places)) - {maze.goal}
    assert not walk.rewards.any()
    for run in runs:
        assert (
            place_of[run.observations["symbol"]].tolist()[-len(maze.routes[0]) :] == maze.routes[0]
        )
        assert run.terminated
        assert run.rewards.sum() == run.rewards[-1] == 1

    for probe in (p for p in phases(arm, Probe) if p.labels):
        places = [probe.task.reset()[1]["place"]]
        places += [probe.task.step(action)[4]["place"] for action in probe.lead_in]
        bumps = [a for a, b in zip(places, places[1:], strict=False) if a == b]  # noqa: RUF007
        assert bumps == [maze.blocks[probe.labels["block"]][0]]
        assert places[-1] == maze.stem[-1]


@pytest.mark.parametrize("seed", range(8))
def test_aliased_mazes_are_aliased(seed):
    assert (
        phases(arms("t2_detour", "aliased_grid", seed)["main"], Probe)[0].task.world.aliasing >= 0.8
    )


@pytest.mark.slow
def test_the_bounds():
    assert set(mean_measures(Oracle, "t2_detour", "aliased_grid", 10).values()) == {1}
    chance = mean_measures(RandomAgent, "t2_detour", "aliased_grid", 100)
    assert chance["block_a"] == pytest.approx(1 / 3, abs=0.08)
    assert chance["score"] == pytest.approx(1 / 9, abs=0.06)


def test_a_habit_masters_the_route_and_misses_the_detour():
    measures = mean_measures(QLearning, "t2_detour", "landmark_grid", 10)
    assert measures["mastery"] == 1
    assert measures["score"] < 0.2


def test_the_order_of_probes_gives_no_hint():
    scripts = (arms("t2_detour", "landmark_grid", seed)["main"] for seed in range(12))
    orders = {"".join(p.labels.get("block", "") for p in phases(arm, Probe)) for arm in scripts}
    assert len(orders) >= 4
