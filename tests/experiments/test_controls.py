import pytest

from cells import mean_measures
from tolman_agents.q_learning import QLearning
from tolman_agents.random import RandomAgent
from tolman_experiments.subject import Oracle


@pytest.mark.parametrize("experiment", ["c1_habit", "c2_memory"])
def test_the_oracle_scores_1(experiment):
    assert mean_measures(Oracle, experiment, "landmark_grid", 5)["score"] == 1


def test_a_habit_is_learned_by_q_learning_and_not_by_chance():
    assert mean_measures(QLearning, "c1_habit", "landmark_grid", 5)["score"] > 0.9
    assert mean_measures(RandomAgent, "c1_habit", "landmark_grid", 5)["score"] < 0.15


def test_without_memory_the_cue_is_of_no_use():
    assert mean_measures(QLearning, "c2_memory", "landmark_grid", 10)["score"] == 0.5
