"""`exploration=own`: live steps show no more than the recordings that they replace."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import pytest

from cells import configured, phases, run_arm
from tolman import Agent
from tolman_agents.cscg import CSCG
from tolman_agents.q_learning import QLearning
from tolman_agents.random import RandomAgent
from tolman_agents.vector_hash import VectorHaSH
from tolman_experiments.exploration import OwnExploration
from tolman_experiments.phases import Arm, Practice, Probe, Replay
from tolman_experiments.runner.cell import practise, run_cell
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.records import ArmRecord
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.scout import Scouted
from tolman_experiments.validation.surveyor import Surveyor

SEEDS = Seeds("dev", 0, 0)
MAZES = ["t1_latent", "t2_detour", "t3_shortcut", "t4_transfer"]
SENSES = ("envs.aliased_grid.settings.slip=0.2", "envs.aliased_grid.settings.view=egocentric")


class Staller(Agent):
    def act(self, observation):
        return int(observation["exits"].argmin())

    def learn(self, episodes):
        raise AssertionError("it was handed recordings")


def both(experiment, env="landmark_grid", *overrides):
    """The main arm with recordings, and without."""
    test, family = configured(experiment, env, None, "profile=smoke", *overrides)
    recorded = test.for_own_exploration().arms(family, SEEDS)["main"]
    return recorded, OwnExploration(test).arms(family, SEEDS)["main"]


def attempts(arm, name, agent=RandomAgent):
    """Each episode of the named phase."""
    (phase,) = [phase for phase in phases(arm, Practice) if phase.name == name]
    found = []
    watched = replace(phase, summary=found.extend)
    handle = AgentHandle(AgentFactory(agent), phase.tasks[0], 0)
    practise(watched, handle, SEEDS.rng("resets"), ArmRecord())
    return found


def passages(places):
    return {frozenset(step) for step in pairwise(places) if step[0] != step[1]}


def scored(agent, experiment, env, wrap=OwnExploration, seed=0, overrides=()):
    test, family = configured(experiment, env, None, *overrides)
    seeds = Seeds("dev", seed, 0)
    return run_cell(wrap(test), family, AgentFactory(agent), seeds, curves=False).scores[0].measures


@pytest.mark.parametrize(
    "words",
    [
        *((name, "landmark_grid") for name in MAZES),
        ("t2_detour", "aliased_grid", *SENSES),
        ("t1_latent", "aliased_grid", "envs.aliased_grid.settings.explored=0.1"),
    ],
)
def test_each_live_episode_keeps_to_its_recording(words):
    recorded, own = both(*words)
    recordings = phases(recorded, Replay)[0].recordings
    walks = [r for r in recordings if not r.episode.rewards.any()]
    live = attempts(own, "exploration")
    assert [len(attempt.actions) for attempt in live] == [len(walk.episode) for walk in walks]
    for attempt, walk in zip(live, walks, strict=True):
        assert attempt.places[0] == walk.places[0]
        assert passages(attempt.places) <= passages(walk.places)
    assert [passages(a.places) for a in live] != [set()] * len(live)
    runs = [r.episode.actions.tolist() for r in recordings[len(walks) :]]
    assert [attempt.actions for attempt in attempts(own, "guided runs")] == runs


@pytest.mark.parametrize("experiment", MAZES)
def test_shaping_stays_within_a_step_of_the_runs(experiment):
    recorded, own = both(experiment)
    runs = [r for r in phases(recorded, Replay)[0].recordings if r.episode.rewards.any()]
    task, route = runs[0].task, {place for run in runs for place in run.places}
    trials = attempts(own, "shaping")
    assert task.distances[trials[0].places[0]] == 1 < task.distances[trials[-1].places[0]]
    for trial in trials:
        assert all(passage & route for passage in passages(trial.places))
    if experiment in ("t1_latent", "t4_transfer"):  # No farther than mastery is probed.
        assert max(task.distances[trial.places].max() for trial in trials) <= 4


@pytest.mark.parametrize("seed", range(3))
def test_in_t1_only_the_goals_patch_meets_the_places_that_shaping_shows(seed):
    test, family = configured("t1_latent", "landmark_grid", None, "profile=smoke")
    own = OwnExploration(test).arms(family, Seeds("dev", seed, 0))["main"]
    shown = {place for trial in attempts(own, "shaping") for place in trial.places}
    walks = phases(own, Practice)[0].tasks
    assert len(shown) > 4, "the agent stepped off the route"
    assert sum(not shown.isdisjoint(walk.ways) for walk in walks) == 1


def test_all_agents_take_the_same_steps_and_coverage_tells_them_apart():
    recorded, own = both("t4_transfer")
    assert len(phases(own, Probe)) == len(phases(recorded, Probe))
    own = Arm(own.phases[:-1])
    still, moving = (run_arm(own, AgentFactory(agent)) for agent in (Staller, RandomAgent))
    for record in (still, moving):
        live = [(p.allowed, p.used) for p in record.arms["main"].phases if p.kind != "probe"]
        assert live == [(30 * 49,) * 2, (40, 40), (450, 450)]
    seen = set(attempts(own, "exploration", Staller)[0].places)
    assert still.scores[0].measures["places_seen"] == len(seen) / 49 < 0.2
    assert moving.scores[0].measures["passages_seen"] > 0.8


@pytest.mark.parametrize("experiment", ["t2_detour", "t3_shortcut"])
def test_a_habit_is_learned_and_does_not_pass(experiment):
    found = scored(QLearning, experiment, "landmark_grid")
    assert found["mastery"] > 0.9
    assert found["score"] == 0


def test_pairs_are_learned_by_choosing():
    assert scored(QLearning, "t5_transitive", "relational")["mastery"] == 1


@pytest.mark.parametrize("experiment", MAZES)
def test_the_solver_solves_it_from_what_the_scout_walked(experiment):
    assert scored(Surveyor, experiment, "landmark_grid", Scouted)["score"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "version"),
    [(partial(VectorHaSH, doubt=0.002), "v3"), (CSCG, "v2")],  # CSCG fails this cell's ladder.
)
def test_a_map_model_gets_past_the_edges_and_takes_the_detour(agent, version):
    found = scored(agent, "t2_detour", "aliased_grid", overrides=[f"protocol=t2_detour-{version}"])
    assert found["passages_seen"] > 0.95
    assert found["score"] == 1
