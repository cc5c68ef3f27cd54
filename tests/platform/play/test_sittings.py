"""A person gets what an agent gets, and is scored as it is."""

import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from players import best_action, play_on, respond
from tolman.analysis.plays import read_plays
from tolman.cli.play import open_lab
from tolman.errors import InputError
from tolman.play.design import balanced_order
from tolman.play.server import create_app
from tolman_agents.base import Agent
from tolman_experiments.people.facts import SENTENCES, SHARED_SIGNS
from tolman_experiments.people.signs import WORDS, Signs
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.rollout import as_bytes
from tolman_experiments.seeds import Seeds

STATE = {
    "turn",
    "scene",
    "mode",
    "stage",
    "title",
    "text",
    "questions",
    "led",
    "rewarded",
    "steps_left",
    "view",
}
VIEW = {"layout", "sight", "moves", "trail"}


def sitting_of(lab, player="P01"):
    return lab.find(lab.admit(player))


def habit(observation, steps):
    """A policy that a person and an agent can share: it needs only the present episode."""
    ways = np.flatnonzero(observation.get("exits", [1, 1]))
    return int(ways[(observation.get("symbol", observation.get("left")) + steps // 3) % len(ways)])


def by_habit(sitting):
    return habit(sitting.screen.history.observations[-1], len(sitting.screen.history.actions))


def as_text(observation, action, reward, after):
    return as_bytes(observation), int(action), float(reward), as_bytes(after)


@pytest.mark.parametrize(
    "game", ["t1_latent", "t2_detour", "t3_shortcut", "t5_transitive", "revaluation"]
)
def test_a_person_is_shown_an_agents_steps_and_gets_its_measures(home, game):
    shown, given = {}, []

    class Habit(Agent):
        def begin(self, observation, context):
            self.steps, self.recorded = 0, context.mode == "recorded"

        def act(self, observation):
            return habit(observation, self.steps)

        def observe(self, s):
            self.steps += 1
            if self.recorded:
                given.append(as_text(s.observation, s.action, s.reward, s.next_observation))

    def watch(sitting):
        state, history = sitting.state(), sitting.screen.history
        assert state.keys() == STATE
        assert not history or state["view"].keys() == VIEW
        for word in (
            "main",
            "fresh",
            "other_world",
            "mastery",
            "block",
            "score",
            "control",
            "policy",
            game,
        ):
            assert f'"{word}' not in json.dumps(state)
        if state["title"].startswith("Recording") and history.actions:
            before, after = history.observations[-2:]
            step = as_text(before, history.actions[-1], history.rewards[-1], after)
            shown.setdefault((sitting.visit.world.seed, sitting.visit.world.world), []).append(step)

    with open_lab(game, ["worlds=1"], seed=2) as lab:
        sitting = play_on(sitting_of(lab), watch, by_habit)
    (play,) = read_plays([sitting.path])
    assert (play.finished, play.protocol.split("+")[1]) == (True, "short")
    practice, *worlds = play.worlds
    assert (practice.practice, practice.split, practice.scores) == (True, "dev", {})
    assert [world.condition for world in worlds] == play.conditions
    # T1 has a control whose recordings are of another maze, and revaluation pays at two places.
    true = {"t1_latent": [0, 1, 1], "t5_transitive": [0, 0, 0], "revaluation": [1, 1, 0]}
    told = " ".join(sitting.instructions)
    assert [own in told for own in SENTENCES.values()] == true.get(game, [1, 1, 1])
    assert SHARED_SIGNS not in told
    for world in worlds:
        given.clear()
        seeds, design = Seeds("test", world.seed, world.world), lab.design
        cell = run_cell(
            design.test, design.family, AgentFactory(Habit), seeds, [world.condition], curves=False
        )
        assert shown[world.seed, world.world] == given
        (arm,), (score,) = cell.arms.values(), cell.scores
        for episode in world.episodes:
            own = arm.probes[episode.probe - 1]
            assert episode.measures.items() <= own.measures.items()
            assert episode.path == own.path[: len(episode.path)]
        if game == "t1_latent":  # A way to the goal would give the next away.
            assert [[*episode.measures] for episode in world.episodes] == [["score"], ["mastery"]]
        else:
            score.measures.pop("efficiency", None)
            assert world.scores == {play.variant: pytest.approx(score.measures)}


def test_a_choice_ends_its_probe_before_it_can_teach_anything(home):
    with open_lab("t2_detour", ["worlds=1"]) as lab:
        world = play_on(sitting_of(lab)).play.worlds[1]
    *choices, mastery = world.episodes
    assert [(len(probe.actions), sum(probe.rewards)) for probe in choices] == [(1, 0)] * 3
    assert (mastery.measures, world.scores[""]["score"]) == ({"mastery": 1}, 1)


@pytest.mark.parametrize(
    ("game", "variants"),
    [
        pytest.param("halma", ["AfT", "AnT", "ST", "new", "training"], marks=pytest.mark.slow),
        ("conan", ["goal", "intent", "survival"]),
    ],
)
def test_the_benchmarks_give_their_variants(home, game, variants):
    def solver(sitting):
        return 4 + sitting.screen.task.case.answer if game == "conan" else best_action(sitting)

    with open_lab(game, ["profile=short"]) as lab:
        _, world = play_on(sitting_of(lab), policy=solver).play.worlds
    assert {name: own["score"] for name, own in world.scores.items()} == dict.fromkeys(variants, 1)
    probes = [episode for episode in world.episodes if episode.phase == "probe"]
    assert all(len(probe.actions) == 1 for probe in probes[:36])  # Before any whole episode.


@pytest.mark.parametrize(("view", "shown"), [("pixels", "picture"), ("egocentric", "word")])
def test_a_person_has_the_familys_senses(home, view, shown):
    with open_lab("t2_detour", ["worlds=1", f"envs.landmark_grid.settings.view={view}"]) as lab:
        sitting = play_on(sitting_of(lab), lambda s: s.screen.mode == "act")
        assert shown in sitting.state()["view"]["sight"][0]
        assert play_on(sitting).play.worlds[1].scores[""]["score"] == 1


@pytest.mark.parametrize(
    ("word", "own"),
    [
        ("envs=[aliased_grid]", False),
        ("envs.landmark_grid.settings.noise=0.1", False),
        ("envs.landmark_grid.settings={slip:0.1,view:egocentric}", True),
    ],
)
def test_signs_are_said_to_mark_one_place_only_where_they_do(home, word, own):
    with open_lab("t1_latent", ["worlds=1", word]) as lab:
        told = " ".join(sitting_of(lab).state()["text"])
    assert (SHARED_SIGNS in told, SENTENCES["own_signs"] in told) == (not own, own)


def test_a_name_is_one_persons_and_a_restart_says_what_it_does_not_change(home):
    with open_lab("t2_detour", ["worlds=1"]) as lab:
        lab.join("Bob Ray")
        for enter in (lab.join, lab.admit):
            with pytest.raises(InputError, match="is taken"):
                enter("bobray")
        assert not list(lab.notices([]))
    for words, said in (
        (["worlds=2"], "goes on as it began: it has worlds=1, not 2."),
        (["worlds=1", "split=dev"], "is kept, but not served now: it has split=test, not dev."),
    ):
        with open_lab("t2_detour", words) as lab:
            lab.open()
            assert list(lab.notices([])) == [f"The unfinished sitting of Bob Ray {said}"]
            assert not list(lab.notices(["P02"]))


def test_no_world_is_met_twice_and_conditions_are_balanced(home):
    own, plays = ["conditions=all", "seeds=1", "worlds=2", "split=dev"], []
    for seed, players in ((None, ["P01", "P02"]), (7, ["P01"])):
        with open_lab("t3_shortcut", own, seed=seed) as lab:
            plays += [sitting_of(lab, player).play for player in players]
    with open_lab("t3_shortcut", [*own, "test.settings.probes=1"]) as lab:  # The same cells.
        plays.append(sitting_of(lab).play)
    first, other, *later = plays
    assert [(w.seed, w.world, w.condition) for w in first.worlds[1:] + other.worlds[1:]] == [
        *[(0, 0, "main"), (0, 1, "stitched"), (0, 0, "stitched"), (0, 1, "main")]
    ]
    met = [name for play in (first, *later) for w in play.worlds for name in w.fingerprints]
    assert len(set(met)) == len(met) >= 9
    assert [play.sitting for play in plays] == [1, 1, 2, 3]


@pytest.mark.parametrize("size", range(2, 6))
def test_each_condition_is_equally_often_in_each_position_and_after_each_other(size):
    rows = [balanced_order("abcde"[:size], number) for number in range(2 * size)]
    assert set(Counter(item for row in rows for item in enumerate(row)).values()) == {2}
    follows = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(follows), set(follows.values())) == (size * (size - 1), {2})


def test_signs_differ_in_word_and_in_look():
    signs = list(map(Signs(np.random.default_rng(0)), range(2 * len(WORDS))))
    assert len({sign["word"] for sign in signs}) == len(signs)
    assert len({(sign["colour"], sign["shape"]) for sign in signs[:85]}) == 85


def test_a_restart_resumes_but_never_a_file_that_the_test_would_not_give(home):
    with open_lab("t2_detour", ["worlds=2"]) as lab:
        door, token = lab.open(), lab.join("P01")
        sitting = play_on(lab.find(token), lambda s: s.visit.world.world == 1 and s.screen.task)
        with open_lab("t2_detour", ["worlds=2"]) as two, pytest.raises(InputError, match="another"):
            two.admit("P01")
    with open_lab("t2_detour", ["worlds=2"]) as lab:
        assert lab.open() == door
        assert lab.find(token).state() == sitting.state()
        assert token not in sitting.path.read_text()
    sitting.path.write_text(changed := sitting.path.read_text().replace('"score":1.0', '"score":0'))
    with open_lab("t2_detour", ["worlds=2"]) as lab, pytest.raises(InputError, match="resumed"):
        lab.admit("P01")
    assert sitting.path.read_text() == changed


OWN_TEST = """
    from gymnasium import spaces

    from tolman_envs.env import Task
    from tolman_experiments.phases import Arm, Practice, Probe, Test, reward


    class Lever(Task):
        observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(3, start=1)
        fingerprint = ""

        def best_action(self):
            return 3

        def reset(self, *, seed=None, options=None):
            return self.observation_space.low, {}

        def step(self, action):
            return self.observation_space.high, float(action == 3), True, False, {}


    class Levers(Test):
        def arms(self, family, seeds):
            task = Lever()
            task.fingerprint = str(seeds)
            tried = Practice("tries", [task], 3, 2, None, summary=lambda all: {"tries": len(all)})
            return {"main": Arm([tried, *[Probe(task, [], 2, {"score": reward})] * 2, tried])}
"""


def test_a_users_own_test_is_played_too(home, write):
    write("levers.py", OWN_TEST)
    words = "defaults: [{override /envs: [landmark_grid]}]\ntest: {_target_: levers.Levers}"
    write("conf/experiment/levers.yaml", f"# @package _global_\n{words}")
    with open_lab("levers", ["worlds=1"], home / "conf") as lab:
        sitting = play_on(sitting_of(lab), lambda s: s.screen.mode == "act")
        view = sitting.state()["view"]
        assert view["sight"] == [{"name": "", "text": "[0.0, 0.0]"}]
        assert [move["action"] for move in view["moves"]] == [1, 2, 3]
        world = play_on(sitting).play.worlds[1]
    assert [episode.phase for episode in world.episodes] == ["practice"] * 3 + ["probe"]
    assert world.scores == {"": {"score": 1, "tries": 3}}


def test_a_player_can_neither_read_nor_change_anothers_play(home):
    with open_lab("t2_detour", ["worlds=1"]) as lab:
        client, door = create_app(lab).test_client(), f"/p/{lab.open()}"
        names = ["Zoë", "../../x", "Zoe\u0308", " ZOË ", "", "a\nb", "x" * 101]
        answers = [client.post(f"{door}/join", json=name) for name in names]
        assert [answer.status_code for answer in answers] == [200] * 2 + [409] * 5
        own, other = (answer.json["address"] for answer in answers[:2])
        assert client.post(f"{own}/next", json={"turn": 0}).status_code == 200
        assert [client.get(f"{a}/state").json["turn"] for a in (own, other)] == [1, 0]
        for address in ("", door, own[:-1], "/p/Zoë"):
            assert client.get(f"{address}/state").status_code == 404
            assert client.post(f"{address}/next", json={"turn": 0}).status_code == 404
        assert client.post(f"{own}/join", json="third").status_code == 404
    assert {path.parent for path in home.rglob("*.json")} == {lab.folder}
    assert (lab.folder / ".secret").stat().st_mode & 0o077 == 0


def test_a_response_that_the_screen_does_not_take_changes_nothing(home):
    with open_lab("t2_detour", ["worlds=1"]) as lab:
        sitting = sitting_of(lab)
        refused = {"read": [0], "check": [None, [0], "abc"], "watch": [0]}
        for mode, actions in (refused | {"act": [None, 4, -1, 1.5, "0", [0], 10**30, {}]}).items():
            before = play_on(sitting, lambda s, mode=mode: s.screen.mode == mode).state()
            for action in actions:
                with pytest.raises(ValueError, match=r"answer|is not in"):
                    sitting.next() if action is None else sitting.act(action)
            assert sitting.state() == before
        with pytest.raises(ValueError, match="is over"):
            respond(play_on(sitting))


def test_the_released_routes_serve_one_player_on_loopback(home):
    move = {"turn": 0, "action": [0, 1, 0, 0]}
    with open_lab("halma", [], seed=0) as lab:
        client = create_app(lab, only=(token := lab.admit("P01"))).test_client()
        before = client.get("/state").json
        for path, body, headers, status in [
            ("/act", move | {"action": [9, 9, 9, 9]}, {}, 400),
            ("/act", move | {"seconds": -1}, {}, 400),
            ("/act", [], {}, 400),
            ("/next", {"turn": 0}, {}, 400),
            ("/act", move | {"turn": 1}, {}, 409),
            ("/act", move, {"Content-Type": "text/plain"}, 403),
            ("/act", move, {"Host": "elsewhere.example"}, 403),
            ("/act", move, {"Origin": "http://elsewhere.example"}, 403),
        ]:
            headers = {"Content-Type": "application/json"} | headers
            assert client.post(path, data=json.dumps(body), headers=headers).status_code == status
        assert client.get("/state").json == before
        assert client.post("/act", json=move).json["turn"] == 1
        assert create_app(lab, "0.0.0.0", token).test_client().get("/state").status_code == 404


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["halmo"], "mean 'halma'"),
        (["halma", "experiment=t2_detour"], "already named"),
        (["battery"], "one test at a time"),
        (["halma", "envs=[aliased_grid]"], "HALMA's own mazes"),
        (["halma", "--port", "99999"], "--port"),
    ],
)
def test_bad_input(command, words, named):
    result = command("play", *words)
    assert result.status == 2
    assert named in result.err
