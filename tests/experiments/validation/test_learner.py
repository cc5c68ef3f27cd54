"""The learner finds a leak in surface statistics, and has no map where there is none."""

from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from tolman_agents.base import Episode
from tolman_envs.env import Navigation
from tolman_envs.grid import lay_out
from tolman_envs.world import bare
from tolman_experiments.phases import Arm, Probe, Test, reward
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.learner import ShapeLearner, SurfaceLearner
from tolman_experiments.validation.surface import Live


@dataclass(frozen=True)
class Fork(Test):
    """One step, left or right. If it leaks, the step limit is larger when right is correct."""

    leaks: bool

    def arms(self, family, seeds):
        rng = seeds.rng("fork")
        layout, place = lay_out([[(0, 0), (0, 1), (0, 2)]])
        side, other = rng.integers(2, size=2).tolist()
        goal, trap = place[0, 2 * side], place[0, 2 - 2 * side]
        task = Navigation(bare(layout), goal, place[0, 1], traps=[trap])
        limit = 4 + (side if self.leaks else other)
        return {"main": Arm([Probe(task, [], limit, {"score": reward})])}


@pytest.mark.parametrize(("leaks", "least", "most"), [(True, 1, 1), (False, 0.3, 0.7)])
def test_it_reads_the_answer_from_steps_left_only_if_it_is_there(leaks, least, most):
    test = Fork(leaks)
    scripts = (test.arms(None, Seeds("dev", seed, 0)) for seed in range(100))
    factory = AgentFactory(partial(SurfaceLearner, **SurfaceLearner.fit(scripts, "main")))
    records = [run_cell(test, None, factory, Seeds("dev", seed, 1)) for seed in range(50)]
    assert least <= fmean(record.scores[0].measures["score"] for record in records) <= most


@pytest.mark.parametrize(("learner", "same"), [(SurfaceLearner, False), (ShapeLearner, True)])
def test_only_the_shape_learner_cannot_tell_runs_apart_by_their_counts_of_actions(learner, same):
    def features(middle):
        actions = np.array([0, 0, 0, *middle, 0, 1, 2, 3, 0, 1, 2, 3])
        rewards = np.eye(len(actions))[-1]
        symbols = np.zeros(len(actions) + 1, int)
        agent = learner(Discrete(1), Discrete(4), 0)
        run = Episode(symbols, actions, rewards, np.ones(len(actions)), True, True)
        agent.learn([run])
        return Live(agent.recorded, 10).features(0)

    assert np.array_equal(features([1, 0, 1]), features([3, 0, 3])) == same
