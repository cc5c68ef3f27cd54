"""Each name of a failure is given to a scripted agent whose behaviour is known."""

from collections import Counter
from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import chain, cycle, repeat

import pytest

from cells import configured, lead_in_places, phases, run_arm
from tolman import Agent
from tolman_envs.conan.questions import ANSWER
from tolman_envs.env import Navigation
from tolman_envs.grid import lay_out
from tolman_envs.senses.settings import Senses
from tolman_envs.world import bare
from tolman_experiments.conan.protocol import wrong_answer
from tolman_experiments.halma import failures as halma
from tolman_experiments.navigation import efficiency
from tolman_experiments.phases import Arm, Probe
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import Sensed

LEFT, UP, RIGHT, DOWN = range(4)
SEEDS = Seeds("dev", 0, 0)


class Scripted(Agent):
    def __init__(self, *spaces_and_seed, actions):
        super().__init__(*spaces_and_seed)
        self.actions = iter(actions)

    def fork(self, seed):
        return copy(self)

    def act(self, observation):
        return next(self.actions)


def played(probe, *actions):
    """The result of taking these actions, which come in runs."""
    arm = Arm([probe], reference=partial(Scripted, actions=chain(*actions)))
    return run_arm(arm, AgentFactory(Scripted)).arms["main"].probes[0]


@cache
def probes_of(experiment, env):
    test, family = configured(experiment, env, None, "profile=smoke")
    return phases(test.arms(family, SEEDS)["main"], Probe)


def in_a_room(senses=None, scorer=efficiency, **more):
    """From the corner of a room of 2 × 12 places, to the goal two steps to the right."""
    rows = [[(row, column) for column in range(12)] for row in range(2)]
    layout, place = lay_out([*rows, *map(list, zip(*rows, strict=True))])
    task = Navigation(bare(layout), place[0, 2], place[0, 0], traps=[place[0, 11]])
    return Probe(Sensed(task, senses) if senses else task, [], 24, {"score": scorer}, **more)


@pytest.mark.parametrize(
    ("actions", "name", "bumps"),
    [
        ([RIGHT] * 2, "", 0),
        ([UP, RIGHT, RIGHT], "took a longer way", 1),
        ([UP] * 6 + [RIGHT] * 2, "took a longer way", 6),
        ([UP] * 7 + [RIGHT] * 2, "took over four times the shortest way", 7),
        ([DOWN, *[RIGHT] * 11, UP], "ended in a trap", 0),
        ([RIGHT, *[UP] * 23], "got stuck against a wall", 23),
        ([UP] * 15 + [DOWN, UP] + [UP] * 7, "got stuck against a wall", 22),
        ([DOWN, RIGHT] + [RIGHT, LEFT] * 11, "paced between two places", 0),
        ([DOWN, UP, LEFT] * 8, "paced between two places", 8),
        ([DOWN, RIGHT, UP, LEFT] * 6, "went round in a loop", 0),
        ([DOWN, *[RIGHT] * 11, *[LEFT] * 11, UP], "ran out of steps", 0),
    ],
)
def test_any_navigation_gets_names(actions, name, bumps):
    result = played(in_a_room(), actions)
    assert (result.failure, result.bumps) == (name, bumps)


def test_a_slip_is_neither_a_bump_nor_a_failure():
    probe = in_a_room(Senses(slip=0.8))
    straight = played(replace(probe, limit=200), repeat(RIGHT))
    assert straight.steps > 2
    assert (straight.failure, straight.bumps) == ("", 0)
    stuck = played(replace(probe, limit=200), repeat(UP))
    assert stuck.failure == "got stuck against a wall"
    assert 20 < stuck.bumps < 60


def test_a_test_names_its_own_failures_and_full_marks_are_none():
    def diagnose(attempt):
        return "looked up first" if attempt.actions[0] == UP else ""

    assert played(in_a_room(diagnose=diagnose), [UP], repeat(RIGHT)).failure == "looked up first"
    assert played(in_a_room(diagnose=diagnose), repeat(DOWN)).failure == ""
    assert played(in_a_room(scorer=lambda attempt: 1), repeat(DOWN)).failure == ""


@pytest.mark.parametrize("experiment", ["t1_latent", "t4_transfer"])
def test_t1_and_t4_name_scored_and_mastery_probes(experiment):
    for probe in probes_of(experiment, "landmark_grid"):
        task, start = probe.task, lead_in_places(probe)[-1]
        way = task.world.actions_along(task.world.route(start, task.goal))
        assert played(probe, way).failure == ""
        assert played(probe, cycle([way[0], way[0] ^ 2])).failure == "paced between two places"


def test_t2_names_the_first_route():
    test, family = configured("t2_detour", "landmark_grid", None, "profile=smoke")
    maze, world = test.world(family, SEEDS)
    ways = [world.actions_along(places[:2]) for places in (*maze.routes, maze.stem[::-1])]
    names = {
        probe.labels["block"]: [played(replace(probe, limit=1), way).failure for way in ways]
        for probe in probes_of("t2_detour", "landmark_grid")
        if probe.labels and not probe.condition
    }
    back, other = "went back into the blocked route", "took the other detour"
    assert names == {
        "a": [back, "", other, "entered no route"],
        "b": [back, other, "", "entered no route"],
    }


def test_t3_names_the_first_arm():
    test, family = configured("t3_shortcut", "landmark_grid", None, "profile=smoke")
    maze, _ = test.world(family, SEEDS)
    probe = probes_of("t3_shortcut", "landmark_grid")[-1]
    world = probe.task.world
    ends = [*(arm[1] for arm in maze.arms), maze.corridor[0]]
    ways = [world.actions_along(world.route(maze.centre, end)) for end in ends]
    near, far = "took an arm next to the goal's", "took an arm further round"
    assert [played(replace(probe, limit=len(way)), way).failure for way in ways] == [
        *("", near, *[far] * 5, near),
        "never left the room",
    ]
    doors = maze.layout.positions[[arm[0] for arm in maze.arms]]
    nearest = abs(doors - doors[0]).sum(axis=1).argsort()[1:3]
    assert set(nearest) == {1, 7}


@pytest.mark.parametrize(("action", "side"), [(0, "left"), (1, "right")])
def test_t5_shows_a_liking_for_one_side(action, side):
    probes = probes_of("t5_transitive", "relational")
    results = [played(probe, [action]) for probe in probes]
    counts = Counter(result.failure for result in results if "end_pairs" not in result.measures)
    assert counts == dict.fromkeys(["", f"chose the lower item, on the {side}"], counts.total() / 2)
    assert {r.failure for r in results if "end_pairs" in r.measures} == {None}
    assert {result.bumps for result in results} == {None}


def test_halma_names_the_first_move():
    names = set()
    for probe in (p for p in probes_of("halma", "halma") if p.labels):
        game, turn, wall = probe.task, probe.labels["turn"], probe.labels["wall"]
        way = game.maze.ways[game.maze.start]
        expected = dict.fromkeys(range(1, turn), "stopped short of the turn")
        expected |= dict.fromkeys(range(turn, wall), "overshot the turn")
        expected |= dict.fromkeys(range(wall, 10), "opened into the wall")
        expected |= {0: "opened with no move", turn: "", wall: "ran past the turn to the wall"}
        for length, name in expected.items():
            result = played(replace(probe, limit=1, scorers={}), [game.action(way, length)])
            assert (result.failure, result.bumps) == (name, length > wall)
            names.add(name)
        aside = played(replace(probe, limit=1, scorers={}), [game.action((way + 1) % 4, turn)])
        assert aside.failure == "opened in a wrong direction"
    assert len(names) == 6


def test_halma_names_later_trials_and_missed_goals():
    training, *_, new = (p for p in probes_of("halma", "halma") if not p.labels)

    def moves(probe):
        game = probe.task
        route = game.maze.route(game.maze.start)
        best, way = [game.action(*move) for move in route], route[0][0]
        return best, game.action(way, 0), game.action(way, 1), game.action(way ^ 2, 1), way

    best, still, forth, back, way = moves(training)
    assert played(training, best * 3).failure == ""
    assert played(training, best * 2, [still], best).failure == "opened with no move"
    assert played(training, [still] * 200, best * 2).failure == "stood still"
    assert played(training, cycle([forth, back])).failure == "ran out of steps"
    assert played(training, repeat(training.task.action(way, 9))).failure == (
        "got stuck against a wall"
    )

    best, still, *_ = moves(new)
    assert played(new, [still] * 200, best * 2).failure == ""  # Its first trial is not scored.
    first_protocol = replace(new, diagnose=halma.slow_later_trial)
    assert played(first_protocol, [still], best * 3).failure == ""
    assert played(first_protocol, best, [still], best * 2).failure == "took a longer way"
    assert played(first_protocol, best, repeat(still)).failure == "stood still"


def test_conan_names_an_answer_by_the_traces():
    names = {"still": Counter(), "ideal": Counter()}
    for probe in (p for p in probes_of("conan", "conan") if p.condition in names):
        assert probe.diagnose is wrong_answer
        probe, case = replace(probe, condition=None), probe.task.case
        assert played(probe, [LEFT]).failure == "gave no answer"
        for choice in range(4):
            name = played(probe, [ANSWER + choice]).failure
            assert (name == "") == (choice == case.answer)
            if choice != case.answer:
                assert ("allow" in name) == (choice in case.possible)
                names["ideal" if probe.lead_in else "still"][name] += 1
    unseen, against = "had not seen the telling traces", "answered against the traces that it saw"
    assert names["still"].most_common(1)[0][0] == unseen
    assert names["ideal"].most_common(1)[0][0] == against
    assert unseen not in names["ideal"]
