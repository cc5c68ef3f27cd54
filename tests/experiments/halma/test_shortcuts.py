"""What passes HALMA without memory, or without the order of the digits."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from cells import configured, run_arm
from tolman.planning.request import make_plan
from tolman_agents.halma.strategy import GOAL_REWARD, Strategy
from tolman_envs.halma.game import Halma
from tolman_envs.sampling import split_of
from tolman_experiments.halma.measures import later_openings
from tolman_experiments.halma.pairs import PAIRS
from tolman_experiments.halma.twins import sample_twins
from tolman_experiments.phases import Arm, Attempt
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle
from tolman_experiments.validation.panels import PanelRule

pytestmark = pytest.mark.xdist_group("halma shortcuts")

MEMORY = ("training", "new")


@cache
def script(protocol):
    test, family = configured("halma", "halma", None, f"protocol={protocol}")
    small = replace(test, mazes=36, repeats=0, probes=12, first_moves=0)
    return small.arms(family, Seeds("dev", 0, 0))["main"]


@cache
def criterion(protocol):
    plan = make_plan(["experiment=halma", f"protocol={protocol}", "agents=[]"])
    return plan.config.criteria["main"]


def scores(agent, protocol, *variants, **changes):
    replay, _, *probes = script(protocol).phases
    arm = Arm([replay, *(replace(p, **changes) for p in probes if p.variant in variants)])
    return [score.measures["score"] for score in run_arm(arm, AgentFactory(agent)).scores]


class Staller(PanelRule):
    """Wastes every other step of the first trial, so that the later ones look like a gain."""

    def begin(self, observation, context):
        self.steps, self.found = 0, False

    def observe(self, step):
        self.steps += 1
        self.found |= step.reward > GOAL_REWARD

    def rule(self, observation):
        return super().rule(observation) if self.found or self.steps % 2 else np.zeros(4, int)


@pytest.mark.parametrize("opening", PAIRS[::5], ids=str)
def test_twins_are_trees_with_one_first_panel_and_two_first_moves(opening):
    rng = np.random.default_rng(0)
    for _ in range(3):
        first, second = twins = sample_twins(rng, "dev", opening, lambda maze: True)
        assert first.digits(first.start) == second.digits(second.start)
        assert first.hint(first.start) == second.hint(second.start)
        (way, turn), (same_way, further) = (maze.route(maze.start)[0] for maze in twins)
        assert way == same_way
        assert turn == opening[0] < further
        for maze in twins:
            assert split_of(maze.layout.fingerprint) == "dev"
            assert sum(bool(ray) for rays in maze.rays for ray in rays) == 2 * len(maze.rays) - 2
            assert sum(n for _, n in maze.route(maze.start)) == sum(maze.offsets[maze.start])


def test_only_the_first_moves_of_later_trials_are_scored():
    game = Halma(sample_twins(np.random.default_rng(0), "dev", (3, 6), lambda maze: True)[0])
    attempt = Attempt(game, [], [], [game.reset()[1]])
    found = []
    for idle in (True, False, True):
        trial = game.trial
        if idle:
            attempt.step([0, 0, 0, 0])
        while game.trial == trial:
            attempt.step(game.best_action())
        found.append(later_openings(attempt))
    assert found == [0, 0.5, 0.5]


@pytest.mark.parametrize("kind", [PanelRule, Staller])
@pytest.mark.slow
def test_an_agent_without_memory_passes_the_first_version_and_is_at_chance_in_twins(kind):
    agent = partial(kind, choice="smaller")
    assert min(scores(agent, "halma-v1", *MEMORY)) > criterion("halma-v1") + 0.1
    assert max(scores(agent, "halma-v2", *MEMORY)) <= 0.5 < criterion("halma-v2") - 0.2


@pytest.mark.parametrize("agent", [Strategy, Oracle])
def test_memory_of_the_first_trial_is_enough(agent):
    assert scores(agent, "halma-v2", *MEMORY) == [1, 1]


def test_never_stopping_at_8_or_9_passes_only_the_first_versions_analogies():
    agent = partial(PanelRule, shunned=8, table=False)
    assert scores(agent, "halma-v1", "AnT", limit=1, scorers=first_move("halma-v1")) == [1]
    asked = scores(agent, "halma-v2", "ST", "AfT", "AnT", limit=1, scorers=first_move("halma-v2"))
    assert np.mean(asked) < criterion("halma-v2")


def first_move(protocol):
    return {"score": script(protocol).phases[-1].scorers["score"]}


@pytest.mark.parametrize(("variant", "most"), [("ST", 7 / 12), ("AfT", 2 / 3), ("AnT", 2 / 3)])
def test_no_set_of_digits_to_shun_reaches_the_criterion(variant, most):
    labels = [p.labels for p in script("halma-v2").phases[2:] if p.variant == variant]
    turns, walls = (Counter(own[role] for own in labels) for role in ("turn", "wall"))
    # The best set has each digit that is more often the wall. Other pairs are left to a guess.
    best = 0.5 + (walls - turns).total() / len(labels) / 2
    assert best == pytest.approx(most)
    assert best < criterion("halma-v2")
