from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial
from math import exp

import numpy as np
import pytest

from cells import arms, configured, mean_measures, phases
from tolman import Agent
from tolman_agents.base import Context
from tolman_experiments.phases import Practice, Probe, ProbeResult, Replay
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.rollout import rollout
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.orders import ItemRule, Orderer, PairTable

CONDITIONS = ["main", "list_linking", "massed"]


def shown(arm):
    """Each recorded trial as (left rank, right rank, choice, reward)."""
    rank = phases(arm, Probe)[0].task.series.index
    steps = [next(r.episode.steps()) for r in phases(arm, Replay)[0].recordings]
    return [(*map(rank, s.observation.values()), s.action, s.reward) for s in steps]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("condition", CONDITIONS)
def test_only_adjacent_pairs_come_before_the_probes_and_sides_are_balanced(condition, seed):
    arm = arms("t5_transitive", "relational", seed)[condition]
    counts = Counter(shown(arm))
    for (left, right, choice, reward), count in counts.items():
        assert abs(left - right) == 1
        assert reward == ((left, right)[choice] == min(left, right))
        assert count == counts[right, left, choice, 1 - reward]
    winners, losers = ({pick(trial[:2]) for trial in counts} for pick in (min, max))
    ends = {end + step for end in winners ^ losers for step in (-1, 0, 1)}
    asked = [probe.task.ranks for probe in phases(arm, Probe) if "score" in probe.scorers]
    assert sorted(asked) == sorted(pair[::-1] for pair in asked)
    assert all(abs(a - b) > 1 and not ends & {a, b} for a, b in asked)
    assert phases(arm, Practice) == [arm.phases[-1]]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_probe_gives_no_feedback_and_its_place_does_not_tell_its_answer(condition):
    scripts = [phases(arms("t5_transitive", "relational", s)[condition], Probe) for s in range(20)]
    for probe in scripts[0]:
        assert probe.task.step(0) == probe.task.step(1)
    sides = np.array([[probe.task.best_action() for probe in probes] for probes in scripts])
    assert sides.mean() == 0.5
    assert sides.std(axis=0).min() > 0
    assert np.mean(sides[:, 1:] == sides[:, :-1]) == pytest.approx(0.5, abs=0.06)


def test_each_arm_has_an_order_of_its_own():
    script = arms("t5_transitive", "relational", 0)
    assert len({tuple(phases(arm, Probe)[0].task.series) for arm in script.values()}) == 3


@cache
def script(version, seed, items):
    test, family = configured("t5_transitive", "relational", None)
    test = replace(test, items=items, repeats=2, controlled=version == 2)
    return test, test.arms(family, Seeds("dev", seed, 0))


def scores(agent, version, condition, cells, items=7, **settings):
    """Without forks, which take most of the time and hold nothing that these agents learn."""
    found = []
    for seed in range(cells):
        test, scripted = script(version, seed, items)
        probes = [p for p in phases(scripted[condition], Probe) if "score" in p.scorers]
        handle = AgentHandle(AgentFactory(partial(agent, **settings)), probes[0].task, seed)
        handle.learn([r.episode for r in scripted[condition].phases[0].recordings])
        results = []
        for probe in probes:
            played = rollout(handle, probe.task, probe.task.reset(), Context("probe", False, 1), 1)
            measures = {name: scorer(played.attempt) for name, scorer in probe.scorers.items()}
            results.append(ProbeResult(condition, None, {}, measures, 1, []))
        found.append(test.measures(results)["score"])
    return np.array(found)


@pytest.mark.parametrize("items", [6, 7, 12])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_solver_orders_every_pair(condition, items):
    assert scores(Orderer, 2, condition, 1, items) == 1


ATTACKS = [
    *((PairTable, condition, {}) for condition in CONDITIONS),
    *((ItemRule, condition, {"neighbours": 1}) for condition in CONDITIONS),
    (ItemRule, "list_linking", {"neighbours": 0, "link": 1}),
    (ItemRule, "list_linking", {"neighbours": 1, "membership": 3}),
    (ItemRule, "massed", {"neighbours": 0, "record": -1}),
]


@pytest.mark.parametrize(("agent", "condition", "settings"), ATTACKS, ids=str)
def test_a_rule_without_an_order_passes_only_the_first_protocol(agent, condition, settings):
    old, new = (scores(agent, v, condition, 20, **settings) for v in (1, 2))
    assert old.mean() > 0.6 > new.mean()


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "condition", "settings"), ATTACKS, ids=str)
def test_on_100_cells_such_a_rule_passes_the_first_and_fails_outright_now(
    agent, condition, settings
):
    old, new = (scores(agent, version, condition, 100, **settings) for version in (1, 2))
    assert old.mean() - 2 * old.std(ddof=1) / 10 > 0.6 >= new.mean() + 2 * new.std(ddof=1) / 10


class OneValuePerItem(Agent):
    """Rescorla and Wagner's rule on the difference between the two items."""

    def __init__(self, *handed):
        super().__init__(*handed)
        self.value = defaultdict(float)

    def observe(self, step):
        items = list(step.observation.values())
        winner, loser = items if step.action != step.reward else items[::-1]
        change = 0.05 * (1 - self.value[winner] + self.value[loser])
        self.value[winner] += change
        self.value[loser] -= change

    def act(self, observation):
        return int(self.value[observation["right"]] > self.value[observation["left"]])


def test_one_value_per_item_passes_but_cannot_link_lists():
    main = mean_measures(OneValuePerItem, "t5_transitive", "relational", 3)
    assert main["score"] == main["distance_2"] == main["distance_4"] == main["end_pairs"] == 1
    linked = mean_measures(OneValuePerItem, "t5_transitive", "relational", 4, "list_linking")
    assert linked["score"] < 0.6


class Elo(OneValuePerItem):
    def observe(self, step):
        items = list(step.observation.values())
        winner, loser = items if step.action != step.reward else items[::-1]
        change = 0.1 / (1 + exp(self.value[winner] - self.value[loser]))
        self.value[winner] += change
        self.value[loser] -= change


def test_massing_misleads_values_that_are_learned_trial_by_trial():
    assert mean_measures(Elo, "t5_transitive", "relational", 2)["score"] == 1
    massed = mean_measures(Elo, "t5_transitive", "relational", 2, "massed")
    assert (massed["with_record"], massed["against_record"], massed["score"]) == (1, 0, 0)


class PrefersTheUnfamiliar(OneValuePerItem):
    def observe(self, step):
        for item in step.observation.values():
            self.value[item] -= 1


def test_familiarity_is_at_chance_after_massed_training():
    found = mean_measures(PrefersTheUnfamiliar, "t5_transitive", "relational", 2, "massed")
    assert found["score"] == 0.5
