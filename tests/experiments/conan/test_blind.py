"""What a walk gives away without its views."""

from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np
import pytest

from cells import configured
from tolman.planning.request import make_plan
from tolman_agents.conan.reasoners import Rules
from tolman_envs.conan.cases import sample_case
from tolman_envs.conan.game import TRACE_REWARD, Inquiry
from tolman_envs.conan.questions import Question
from tolman_experiments.conan import explorers
from tolman_experiments.conan.blind import Discriminant
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.walks import WalkReader


def measured(agent, conditions, **sizes):
    test, family = configured("conan", "conan")
    test = replace(test, practice=0, **sizes)
    return run_cell(test, family, AgentFactory(agent), Seeds("dev", 0, 0), conditions).scores


def test_the_reference_is_told_what_the_rewards_would_tell():
    rng = np.random.default_rng(0)
    for case in (sample_case(rng, "dev") for _ in range(5)):
        for walk in ([], explorers.random_walk(case, rng), explorers.follower(case)):
            inquiry = Inquiry(case)
            inquiry.reset()
            rewards = [inquiry.step(move)[1] for move in walk]
            assert TRACE_REWARD * explorers.traces_found(case, walk) == pytest.approx(rewards)


def test_the_reference_learns_answers_and_not_their_positions():
    question = Question("ate", ("a", "b", "c", "d"))
    solved = [(question, n % 3, np.array([n % 3 + n / 100, 1.0])) for n in range(9)]
    asked = Question("ate", ("d", "c", "b", "a"))
    chosen = [Discriminant(solved).choose(asked, np.array([x, 1.0])) for x in (0, 1, 2, 9)]
    assert chosen == [3, 2, 1, 1]


def test_an_agent_that_reads_only_the_walk_gains_nothing_over_the_reference():
    scores = measured(WalkReader, ["main", "still", "follower"], cases=30, probes=4)
    for score in scores:
        if score.condition == "still":
            assert "blind" not in score.measures
        else:
            assert score.measures["over_blind"] == 0
    main = [score.measures for score in scores if score.condition == "main"]
    assert [own["blind_follower"] for own in main] == [own["with_follower"] for own in main]


@pytest.mark.slow
def test_the_trails_length_passes_only_the_first_version():
    first, second = (
        make_plan(["experiment=conan", f"protocol=conan-v{n}", "agents=[]"]).config.criteria["main"]
        for n in (1, 2)
    )
    walker, rules = (
        [score.measures for score in measured(agent, ["main"], cases=600, probes=60)]
        for agent in (partial(WalkReader, length_only=True), Rules)
    )
    assert first < fmean(own["score"] for own in walker) < second - 0.15
    assert min(own["score"] for own in rules) > second
    assert min(own["over_blind"] for own in rules) > 0.2
