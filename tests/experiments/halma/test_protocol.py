from dataclasses import replace
from functools import cache, partial
from itertools import combinations, pairwise

import numpy as np
import pytest

from cells import configured, phases, run_arm
from tolman.planning.request import make_plan
from tolman_agents.dqn import DQN
from tolman_agents.halma.lookup import Lookup
from tolman_agents.halma.strategy import Strategy, by_colour
from tolman_envs.halma import painter
from tolman_envs.halma.game import Halma
from tolman_envs.halma.generator import sample_maze
from tolman_envs.halma.mnist import handwriting
from tolman_experiments.halma.measures import MEASURES, first_attempt
from tolman_experiments.phases import Arm, Attempt, Practice, Probe, Replay
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle

SEEDS = range(2)


@cache
def script(seed):
    test, family = configured("halma", "halma")
    return test.arms(family, Seeds("dev", seed, 0))["main"]


def played(agent, arm):
    return {score.variant: score.measures for score in run_arm(arm, AgentFactory(agent)).scores}


def pairs_in(panel):
    return {tuple(sorted(values)) for values in by_colour(panel)[:4] if len(set(values)) == 2}


def panels_of(game):
    """As an agent would see them, from every place."""
    for place in range(game.maze.layout.places):
        game.reset()
        game.place = place
        yield game.step([0, 0, 0, 0])[0]


def walls(panel):
    return [max(values, default=0) for values in by_colour(panel)[:4]]


def probed(arm, variant):
    return [probe for probe in phases(arm, Probe) if probe.variant == variant]


@pytest.mark.parametrize(
    ("mazes", "max_opt_len"), [pytest.param(2000, 3, marks=pytest.mark.slow), (200, 3), (50, 1)]
)
def test_the_strategy_solves_every_maze_and_then_matches_the_oracle(mazes, max_opt_len):
    rng = np.random.default_rng(0)
    games = [Halma(sample_maze(rng, "dev"), max_opt_len) for _ in range(mazes)]
    arm = Arm([Probe(game, [], 500, MEASURES) for game in games])
    found, best = played(Strategy, arm)[None], played(Oracle, Arm(arm.phases[:50]))[None]
    assert found["goals"] == found["first_valid"] == found["later_efficiency"] == 1
    assert best["first_efficiency"] == best["later_efficiency"] == 1 > found["first_efficiency"]


def test_each_ladder_is_held_out_for_analogies_in_some_seed():
    walls = [{p.labels["wall"] for p in probed(script(seed), "AnT")} for seed in SEEDS]
    assert walls == [{5, 7, 9}, {4, 6, 8}]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_strategy_passes_every_split_and_a_table_only_the_seen_pairs(seed):
    replay, _, *probes = script(seed).phases
    strategy, lookup = played(Strategy, Arm(probes)), played(Lookup, Arm([replay, *probes]))
    assert list(strategy) == ["training", "new", "ST", "AfT", "AnT"]
    assert [(own["score"], own["mastery"]) for own in strategy.values()] == [(1, 1)] * 5
    assert [own["score"] for own in lookup.values()] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize("seed", SEEDS)
def test_what_training_shows_and_what_it_keeps_back(seed):
    arm = script(seed)
    (replay,), (practice,) = phases(arm, Replay), phases(arm, Practice)
    steps = [step for recording in replay.recordings for step in recording.episode.steps()]
    recorded = [panel for step in steps for panel in (step.observation, step.next_observation)]
    practised = [list(panels_of(game)) for game in practice.tasks]
    shown = recorded + [panel for panels in practised for panel in panels]
    seen, taught = (set().union(*map(pairs_in, panels)) for panels in (shown, recorded))
    links = {
        change
        for step in steps
        for change in zip(walls(step.observation), walls(step.next_observation), strict=True)
    }
    longest = max(max(walls(panel)) for panels in practised for panel in panels)

    asked = {}
    for variant in ("ST", "AfT", "AnT"):
        asked[variant] = set()
        for probe in probed(arm, variant):
            (way, turn), *_ = probe.task.maze.route(probe.task.maze.start)
            digits = by_colour(probe.task.reset()[0])
            assert sorted(digits[way]) == [turn, probe.labels["wall"]]
            assert digits[4 + way][0] > turn > 1, "neither the goal's digit nor one cell will do"
            assert digits[4 + way][0] not in digits[way], "nor does it single out the wall's"
            asked[variant].add((turn, probe.labels["wall"]))
    assert asked["ST"] <= taught
    assert seen.isdisjoint(asked["AfT"] | asked["AnT"])
    assert all((b, a) in links for a, b in asked["AfT"])
    for a, b in asked["AnT"]:
        assert links.isdisjoint({(a, b), (b, a)})
        assert b > longest, "nor can any move in practice link them"
        assert any({(a, m), (m, b)} <= taught for m in range(10))
    assert any({*pairwise(t), t[::2]} <= taught for t in combinations(range(10), 3))

    def whole(panel):
        return str(sorted(panel["digits"].tolist()))

    firsts = {whole(probe.task.reset()[0]) for probe in probed(arm, "ST")}
    assert firsts.isdisjoint(map(whole, shown))

    training = {recording.fingerprint for recording in replay.recordings}
    assert len(training) == 100
    assert {game.fingerprint for game in practice.tasks} <= training
    for probe in phases(arm, Probe):
        assert (probe.task.fingerprint in training) == (probe.variant == "training")


@pytest.mark.parametrize("split", ["dev", "test"])
def test_held_out_handwriting_never_occurs_in_training(monkeypatch, split):
    test, family = configured("halma", "halma_visual", None, "profile=smoke")
    glyph, used = painter._glyph, set()

    def noting(own, value, index, size):
        used.add(handwriting(own.pool)[value][index].tobytes())
        return glyph(own, value, index, size)

    def images_in(games):
        used.clear()
        for game in games:
            list(panels_of(game))
        return set(used)

    monkeypatch.setattr(painter, "_glyph", noting)
    arm = replace(test, repeats=1).arms(family, Seeds(split, 0, 0))["main"]
    trained = set(used) | images_in(phases(arm, Practice)[0].tasks)
    tested = images_in(p.task for p in phases(arm, Probe) if p.variant != "training")
    assert len(trained) > 1000
    assert len(tested) > 100
    assert trained.isdisjoint(tested)
    assert tested <= {image.tobytes() for own in handwriting(split).values() for image in own}


@pytest.mark.slow
def test_with_its_settings_for_halma_a_network_masters_its_training_mazes():
    settings = make_plan(["experiment=halma", "profile=smoke"]).agents["dqn"].component.settings
    test, family = configured("halma", "halma", None, "profile=smoke")
    arm = replace(test, repeats=1, probes=10).arms(family, Seeds("dev", 0, 0))["main"]
    arm = Arm([arm.phases[0], *probed(arm, "training")])
    assert played(partial(DQN, **settings), arm)["training"]["goals"] >= 0.8


def test_the_recorded_probabilities_are_the_recorders():
    episodes = [recording.episode for recording in phases(script(0), Replay)[0].recordings]
    assert {p for episode in episodes[:100] for p in episode.action_probabilities} == {1}
    odds = np.concatenate([episode.action_probabilities for episode in episodes[100:]])
    slip, meant = np.unique(odds)
    assert 255 * slip + meant == pytest.approx(1)
    assert (odds == meant).mean() == pytest.approx(meant, abs=0.02)


def test_measures_keep_the_trials_apart_and_charge_a_miss_the_limit():
    game = probed(script(0), "ST")[0].task
    attempt = Attempt(game, [], [], [game.reset()[1]])
    fewest, idle = game.fewest_steps, [0, 0, 0, 0]
    for action in [idle] * fewest + [None] * 2 * fewest + [idle] * 7:
        attempt.actions.append(game.best_action() if action is None else action)
        attempt.infos.append(game.step(attempt.actions[-1])[4])
    assert not first_attempt(attempt)
    assert {name: measure(attempt) for name, measure in MEASURES.items()} == pytest.approx(
        {
            "steps_per_trial": (3 * fewest + 200) / 3,
            "goals": 2 / 3,
            "first_steps": 2 * fewest,
            "later_steps": (fewest + 200) / 2,
            "first_valid": 0.5,
            "later_valid": fewest / (fewest + 7),
            "first_goals": 1,
            "later_goals": 0.5,
            "first_efficiency": 0.5,
            "later_efficiency": 0.5,
        }
    )
