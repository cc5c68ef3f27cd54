"""The adapter alone, against a scripted server. Whole studies are in platform/study/."""

import json
import logging
import os
import pickle
import re
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from cells import configured
from scripted_server import Raw, completion, count, first_action, planner, read, serving
from tolman import Context, Episode, Step
from tolman_agents.adapters.language_model import LanguageModel
from tolman_agents.adapters.language_model.replies import Reply, chosen
from tolman_agents.base import ContractError, Workspace, tallying_in
from tolman_experiments.phases import Replay
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds

KEY = "sk-test/4f9a81c07be2d6355a"
MAZE = Dict(symbol=Discrete(9), exits=MultiBinary(4)), Discrete(4)
SEEN = {"symbol": 7, "exits": np.array([1, 0, 0, 1], np.int8)}
COMPASS = ("west", "north", "east", "south")


@pytest.fixture
def server():
    with serving(first_action) as server:
        yield server


@pytest.fixture
def constructor(server, tmp_path):
    workspace = Workspace(tmp_path, tmp_path)
    return partial(LanguageModel, model="m", base_url=server.url, workspace=workspace)


@pytest.fixture
def started(constructor):
    def started(seed=0, spaces=MAZE, seen=SEEN, **settings):
        agent = constructor(*spaces, seed, **settings)
        agent.begin(seen, Context("probe", False, 9))
        return agent

    return started


def prompts(server):
    return [request["messages"][0]["content"] for request in server.requests]


def walk(steps):
    seen = {key: np.array([value] * (steps + 1)) for key, value in SEEN.items()}
    return Episode(seen, np.zeros(steps, int), np.zeros(steps), np.ones(steps), False, True)


def test_a_prompt_is_a_manual_a_transcript_and_a_question(server, constructor):
    agent = constructor(*MAZE, 0)
    agent.learn([walk(1)])
    agent.begin(SEEN, Context("probe", False, 9))
    agent.observe(Step(SEEN, 3, 0.0, SEEN, False, False))
    agent.observe(Step(SEEN, agent.act(SEEN), 0.5, SEEN, False, False))
    agent.observe(Step(SEEN, 1, 1.0, SEEN, True, False))
    agent.begin(SEEN, Context("practice", True, 30))
    agent.act(SEEN)
    assert prompts(server)[-1].split("\n\n")[1].splitlines() == [
        *("# recorded, new world", "start 7 WS", "west 7 WS"),
        *("# probe, steps allowed: 9", "start 7 WS", "south 7 WS"),
        *("# your turn", "west 7 WS reward 0.5", "# led", "north 7 WS reward 1 end"),
        *("# practice, new world, steps allowed: 30", "start 7 WS"),
    ]
    for earlier, later in pairwise(prompts(server)):
        assert later.startswith(earlier.rpartition("\n\n")[0])


@pytest.mark.parametrize(
    ("experiment", "env", "words", "says"),
    [
        ("t2_detour", "aliased_grid", ["noise=0.2", "slip=0.2"], "west, north"),
        ("t3_shortcut", "landmark_grid", ["view=egocentric"], "turns you left"),
        ("t1_latent", "relational", [], "kind of link"),
        ("t5_transitive", "relational", [], "two items"),
    ],
)
def test_the_recordings_can_be_read_back_and_the_manual_gives_no_hint(
    server, constructor, experiment, env, words, says
):
    senses = [f"envs.{env}.settings.{word}" for word in words]
    test, family = configured(experiment, env, None, "profile=smoke", *senses)
    phases = test.arms(family, Seeds("dev", 0, 0))["main"].phases
    episodes = [
        r.episode for phase in phases if isinstance(phase, Replay) for r in phase.recordings
    ]
    task = next(phase.task for phase in phases if hasattr(phase, "task"))
    constructor(task.observation_space, task.action_space, 0).learn(episodes)
    (prompt,) = prompts(server)
    for episode, (mode, new_world, seen, steps) in zip(episodes, read(prompt), strict=True):
        assert (mode, new_world) == ("recorded", episode.new_world)
        assert steps == [(s.action, s.reward, s.terminated) for s in episode.steps()]
        for key, column in episode.observations.items():
            assert np.array_equal(column, [each[key] for each in seen])
    manual = prompt.partition("\n\n")[0]
    assert says in manual
    hints = "map|route|path|detour|shortcut|plan|goal|order|rank|series|transitiv|infer|layout"
    assert not re.search(hints, manual, re.I)


@pytest.mark.parametrize(
    ("experiment", "env"),
    [
        *((name, "landmark_grid") for name in ("t1_latent", "t2_detour", "t3_shortcut")),
        ("t5_transitive", "relational"),
    ],
)
def test_a_script_that_reads_only_the_prompt_solves_each_test(server, constructor, experiment, env):
    server.script = planner
    test, family = configured(experiment, env, None, "profile=short")
    record = run_cell(test, family, AgentFactory(constructor), Seeds("dev", 0, 0))
    assert record.scores[0].measures["score"] == 1
    arm = record.arms["main"]
    assert arm.probe_counts["replies"] == sum(probe.steps for probe in arm.probes)
    assert arm.isolation.changed == []


def test_other_spaces_are_written_as_json_under_ones_own_instructions(server, started, tmp_path):
    (manual := tmp_path / "manual.txt").write_text("Mind the {gap}.\n", "utf-8-sig")
    spaces = Tuple([Discrete(3), MultiBinary(2)]), Discrete(3, start=-1)
    seen = np.int64(2), np.array([0, 1], np.int8)
    assert started(0, spaces, seen, instructions=manual).act(seen) == -1
    assert prompts(server)[0].startswith(
        "Mind the {gap}.\n\n# probe, steps allowed: 9\nstart [2,[0,"
    )


@pytest.mark.parametrize(
    ("spaces", "why"),
    [
        ((Box(0, 255, (16, 16, 3), np.uint8), Discrete(4)), "has 768 numbers"),
        ((Discrete(4), MultiDiscrete([4, 4])), "discrete actions"),
    ],
)
def test_what_text_cannot_carry_is_refused(constructor, spaces, why):
    with pytest.raises(ContractError, match=why):
        constructor(*spaces, 0)


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ('{"action": "east"}', 2),
        ('```json\n{\n "action": "South"\n}\n```', 3),
        ("West is shut.\nnorth\n", 1),
        ("So:\n**Action: east**", 2),
        ('<think>\nwest\n</think>{"action":"south"}', 3),
        ("<think>\nwest", None),
        ("Not west", None),
        ("west\nOr perhaps not.", None),
        ("west or east", None),
        ('{"action": "up"}', None),
        ('{"action": 0}', None),
        ('["west"]', None),
        ("0", None),
        ("", None),
    ],
)
def test_a_reply_names_one_action_or_is_invalid(text, index):
    assert chosen(Reply(text, True, 1, 1, True), COMPASS) == index


@pytest.mark.parametrize(("text", "reason"), [("No.", "stop"), (None, "stop"), ("west", "length")])
def test_an_invalid_reply_is_counted_and_replaced_at_random(server, started, text, reason):
    server.script = lambda prompt: completion(text, count(prompt), reason)
    with tallying_in(counts := {}):
        assert {started(seed).act(SEEN) for seed in range(16)} == {0, 1, 2, 3}
    assert counts["replies"] == counts["invalid_replies"] == 16


def test_the_cache_is_keyed_on_the_whole_request_and_nothing_else(server, started):
    variations = [{}, {"seed": 1}, {"model": "n"}, {"reply_format": "text"}, {"reply_tokens": 9}]
    variations += [{"parameters": {"temperature": 0, "seed": None}}, {"seen": SEEN | {"symbol": 1}}]
    for incidental in ({}, {"token_cap": 0, "retries": 0, "timeout": 1}):
        for settings in variations:
            started(**settings, **incidental).act(SEEN)
        assert len(server.requests) == len(variations)
    assert server.requests[5]["temperature"] == 0
    assert ["seed" in request for request in server.requests[4:6]] == [True, False]
    assert ["response_format" in request for request in server.requests[2:4]] == [True, False]


def test_a_damaged_reply_is_bought_again(server, started, tmp_path):
    started().act(SEEN)
    (path,) = tmp_path.glob("replies/*/*")
    path.write_text(path.read_text()[:20])
    assert (started().act(SEEN), len(server.requests)) == (0, 2)


def test_one_request_made_at_once_is_bought_once(server, started):
    server.script = lambda prompt: time.sleep(0.2) or COMPASS[len(server.requests) % 4]
    with ThreadPoolExecutor(4) as pool:
        actions = list(pool.map(lambda agent: agent.act(SEEN), [started() for _ in range(4)]))
    assert (actions, len(server.requests)) == ([1] * 4, 1)


def test_requests_under_way_count_against_the_cap(server, started, tmp_path):
    server.script = lambda prompt: time.sleep(0.02) or "west"

    def spend(worker):
        with suppress(ContractError):
            for seed in range(100 * worker, 100 * worker + 100):
                started(seed, token_cap=6000, reply_tokens=5).act(SEEN)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(spend, range(8)))
    (ledger,) = tmp_path.glob("*.spent")
    assert 4000 < sum(server.bills) == int(ledger.read_text()) <= 6000


def test_a_rate_limit_and_a_servers_error_are_retried_but_no_other(server, started, tmp_path):
    soon = {"retry-after-ms": "1"}
    answers = iter([Raw(429, {}, soon), Raw(503, {}, soon), "east", *[Raw(500, {}, soon)] * 2])
    server.script = lambda prompt: next(answers, Raw(400, {"error": {"message": "No."}}))
    assert started().act(SEEN) == 2
    with pytest.raises(ContractError, match="answered 500"):
        started(1, retries=1).act(SEEN)
    with pytest.raises(ContractError, match=r"answered 400.*No\."):
        started(1).act(SEEN)
    assert len(server.requests) == 6
    assert [int(path.read_text()) for path in tmp_path.glob("*.spent")] == server.bills


def test_a_slow_or_absent_server_is_named(server, started):
    server.script = lambda prompt: time.sleep(0.3) or "west"
    with pytest.raises(ContractError, match=r"no reply in 0\.05 s"):
        started(timeout=0.05, retries=0).act(SEEN)
    with serving(first_action) as gone:
        pass
    with pytest.raises(ContractError, match=f"{gone.url} cannot be reached"):
        started(base_url=gone.url, retries=0).act(SEEN)


def test_a_transcript_that_is_too_long_is_refused(server, constructor):
    with pytest.raises(ContractError, match="context_tokens is 500"):
        constructor(*MAZE, 0, context_tokens=500).learn([walk(100)])
    assert not server.requests
    server.script = lambda prompt: Raw(400, {"error": {"code": "context_length_exceeded"}})
    with pytest.raises(ContractError, match="does not fit"):
        constructor(*MAZE, 0).learn([walk(100)])


@pytest.mark.parametrize(("context", "requests"), [(200, 1), (800, 2)])
def test_a_silent_cut_is_refused_and_not_cached(server, constructor, context, requests):
    """The prompt has about 1,000 tokens, so the slighter cut shows only as a count that stalls."""

    def probed(**settings):
        agent = constructor(*MAZE, 0, **settings)
        agent.learn([walk(100)])
        agent.begin(SEEN, Context("probe", False, 9))
        return agent.act(SEEN)

    server.script = lambda prompt: completion("north", min(count(prompt), context))
    with pytest.raises(ContractError, match=f"has cut it: it read {context} tokens"):
        probed()
    assert len(server.requests) == requests
    assert probed(check_usage=False) == 1
    server.script = lambda prompt: "east"
    assert probed() == 2


def test_without_reported_usage_the_estimate_is_charged(server, started, tmp_path):
    server.script = lambda prompt: completion("east", None)
    with tallying_in(counts := {}):
        assert started().act(SEEN) == 2
    (ledger,) = tmp_path.glob("*.spent")
    assert int(ledger.read_text()) == counts["prompt_tokens"] + counts["completion_tokens"] > 200
    assert counts["replies_with_estimated_tokens"] == 1


def test_a_node_without_the_studys_folder_spends_nothing(constructor, tmp_path):
    with pytest.raises(ContractError, match="every node must see"):
        constructor(*MAZE, 0, workspace=Workspace(tmp_path, tmp_path / "absent"))


def test_only_the_named_variable_is_sent(server, started, monkeypatch):
    with serving(first_action) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: {KEY}\nX-Key: {KEY}")
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", f"{KEY}\n")
        started().act(SEEN)
        started(1, key_variable="OPENAI_API_KEY").act(SEEN)
    assert [str(headers).count(KEY) for headers in server.headers] == [0, 1]
    assert server.headers[1]["Authorization"] == f"Bearer {KEY}"
    assert not other.requests
    assert os.environ["OPENAI_BASE_URL"] == other.url


@pytest.mark.parametrize(
    ("variable", "advice"), [(None, "Name the variable"), ("MY_KEY", "Check the key")]
)
def test_a_wrong_key_is_told_from_a_missing_one(server, started, monkeypatch, variable, advice):
    monkeypatch.setenv("MY_KEY", KEY)
    server.script = lambda prompt: Raw(401, {"error": "Unauthorized"})
    with pytest.raises(ContractError, match=advice):
        started(key_variable=variable).act(SEEN)


@pytest.mark.parametrize(
    "answer",
    [
        Raw(401, {"error": {"message": f"Wrong key: {KEY}"}}, {"x-request-id": KEY}),
        Raw(500, f"{'x' * 485} {KEY[:-3]}..."),
        Raw(200, {"your key": KEY}),
        f"Your key is {KEY}",
    ],
)
def test_an_echoed_key_goes_nowhere(server, started, monkeypatch, caplog, tmp_path, answer):
    monkeypatch.setenv("MY_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server.script, agent = lambda prompt: answer, started(key_variable="MY_KEY", retries=0)
    try:
        shown = str(agent.act(SEEN))
    except ContractError:
        shown = traceback.format_exc()
    files = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    everything = json.dumps([shown, caplog.text, files, str(pickle.dumps(agent))])
    assert "********" in everything
    assert not any(KEY[start : start + 8] in everything for start in range(len(KEY) - 7))
