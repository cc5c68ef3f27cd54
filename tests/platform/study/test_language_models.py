"""Studies of a language model on a scripted server."""

import itertools
import json
import random
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

import tolman
from scripted_server import TARGET, Raw, entering, first_action, names_in, planner, serving
from tolman import InputError
from tolman.analysis.audit import valid_replies
from tolman.analysis.joining import join
from tolman.core.cell import Outcome
from tolman.core.env_vars import variables
from tolman.planning.request import make_plan
from tolman_experiments.runner.records import ArmRecord, CellRecord

pytestmark = pytest.mark.usefixtures("blank_figures")

KEY = "sk-test-4f9a81c07be2d6355a"
T3 = ["experiment=t3_shortcut", "profile=short", "worlds=1"]
NAME = "language_model"


@pytest.fixture
def server():
    with serving(planner) as server:
        yield server


def verdicts(study):
    rows = study.summary.query("condition == 'main' and measure == 'score'")
    return dict(zip(rows.agent, rows.verdict, strict=True))


def holding_the_key(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if KEY.encode() in path.read_bytes()]


@pytest.mark.slow
@pytest.mark.usefixtures("no_mlflow")
def test_a_capped_study_resumes_to_a_pass_and_buys_no_reply_twice(server, home, inline, capsys):
    def run(*words, **settings):
        detour = ["experiment=t2_detour", "profile=short", "worlds=2", *inline]
        return tolman.run([*detour, *entering(server.url, **settings), *words])

    capped = run(token_cap=200_000)
    assert 190_000 < sum(server.bills) <= 200_000
    assert 0 < len(capped.failures) < 10
    assert "raise settings.token_cap" in capped.failures[0]["error"]
    assert verdicts(capped)[NAME] == "withheld"

    study = run(token_cap="null")
    assert f"Reused {30 - len(capped.failures)} stored cells" in capsys.readouterr().out
    assert (study.path, verdicts(study)[NAME]) == (capped.path, "pass")
    assert len({json.dumps(request) for request in server.requests}) == len(server.requests)
    (counts,) = [entry["counts"] for entry in study.manifest["usage"]]
    assert counts["prompt_tokens"] + counts["completion_tokens"] == sum(server.bills)
    assert counts["replies"] == study.probes.query("agent == @NAME").steps.sum()
    assert f"{counts['prompt_tokens']:,}" in study.report.read_text()
    assert join([capped, study]).manifest["usage"] == study.manifest["usage"]

    server.requests.clear()
    run(f"cell={study.results.query('agent == @NAME').cell.iloc[0]}", token_cap=0)
    assert not server.requests


@pytest.mark.parametrize(("invalid", "against"), [(5, ()), (6, [NAME])])
def test_practice_and_other_arms_do_not_hide_invalid_replies(server, home, invalid, against):
    plan = make_plan([*T3, *entering(server.url)])
    good, bad = {"replies": 9999}, {"replies": 100, "invalid_replies": invalid}
    arms = {"main": ArmRecord(probe_counts=good), "fresh": ArmRecord(counts=good, probe_counts=bad)}
    job = plan.test_jobs(plan.pairings[0], NAME, 0, {})[0]
    outcome = Outcome(CellRecord(arms, []))
    assert valid_replies([(job, outcome)]).against == against
    assert not valid_replies([(replace(job, stage="search"), outcome)]).evidence


@pytest.mark.slow
def test_two_models_on_ray_one_with_a_key_and_a_cap_and_one_that_talks_nonsense(
    server, home, tracked, monkeypatch, capfd
):
    """Ray is started before the key is set, so its workers cannot inherit it, as on a cluster."""
    from tolman.execution.on_ray import session

    echoes, turns = iter([Raw(401, {"error": f"Wrong key: {KEY}"})]), itertools.count()
    server.script = lambda prompt: next(echoes, None) or first_action(prompt)
    words = entering(server.url, key_variable="MY_KEY", token_cap=100_000)
    with variables(session._RAY_VARIABLES), ExitStack() as stack:
        sloppy = stack.enter_context(serving(lambda p: planner(p) if next(turns) % 5 else "Hmm."))
        other = f"{{_target_:{TARGET},settings:{{model:b,base_url:{sloppy.url}}}}}"
        ray_files = stack.enter_context(tempfile.TemporaryDirectory())  # Short, for its sockets.
        monkeypatch.setenv("RAY_TMPDIR", ray_files)
        session._start(2, stack)
        monkeypatch.setenv("MY_KEY", KEY)
        study = tolman.run([*T3, *words, f"+agents.other={other}", "cluster.cpus=2"])
        assert holding_the_key(home, Path(ray_files)) == []
    assert KEY not in "".join([*capfd.readouterr(), *map(str, sloppy.headers)])
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert 85_000 < sum(server.bills) <= 100_000
    errors = "\n".join(failure["error"] for failure in study.failures)
    assert "Wrong key: ****" in errors
    assert "token_cap" in errors

    assert {failure["agent"] for failure in study.failures} == {NAME}
    assert verdicts(study)["other"] == "withheld"
    assert "valid_replies failed: verdicts are withheld for other." in study.report.read_text()
    (counts,) = [entry["counts"] for entry in study.manifest["usage"] if entry["agent"] == "other"]
    # One request in each of the five cells only measures the recordings.
    assert 0 <= (len(sloppy.requests) + 4) // 5 - counts["invalid_replies"] <= 5


def test_a_dry_run_estimates_tokens_and_sends_nothing(server, command, home):
    result = command("run", *T3, *entering(server.url), "dry_run=true")
    row = result.out.splitlines()[-1].split()
    replies, prompt, completion, longest = (int(word.replace(",", "")) for word in row[3:])
    assert row[:3] == ["t3_shortcut", "landmark_grid", NAME]
    assert replies * longest / 2 < prompt < replies * longest
    assert completion == (replies + 5) * 2048
    assert "leaves out the wait for each reply" in result.out
    refused = command("run", *T3, *entering(server.url, context_tokens=longest - 1), "dry_run=true")
    assert (refused.status, "does not fit" in refused.err) == (2, True)
    assert not server.requests
    assert not list(home.iterdir())


def test_the_check_passes_on_a_server_that_is_not_deterministic(server, command):
    draws = random.Random(0)
    server.script = lambda prompt: draws.choice(names_in(prompt))
    result = command("check", NAME, "profile=short", *entering(server.url))
    assert (result.status, result.out.count("  ok  ")) == (0, 4), result.out


def test_the_check_fails_a_model_that_gives_no_action(server, command):
    server.script = lambda prompt: "Let me think."
    result = command("check", NAME, "profile=short", *entering(server.url))
    assert result.status == 1
    assert "100.0% gave no action" in result.out


def test_a_registered_study_can_raise_its_cap_and_change_nothing_else(server, command):
    assert command("prereg", "freeze", "p.json", *T3, *entering(server.url, retries=1)).status == 0
    frozen = make_plan(["prereg=p.json"])
    raised = make_plan(["prereg=p.json", f"agents.{NAME}.settings.token_cap=5"])
    assert (raised.id, raised.agents[NAME].incidental) == (
        frozen.id,
        {"retries": 1, "token_cap": 5},
    )
    with pytest.raises(InputError, match="a pre-registered study takes this"):
        make_plan(["prereg=p.json", f"agents.{NAME}.settings.model=better"])


@pytest.mark.parametrize(
    ("word", "message"),
    [
        (f"~agents.{NAME}.settings.base_url", "base_url: LanguageModel needs a value"),
        ("base_url=localhost:8080", "as in http://localhost:8080/v1"),
        (f"base_url=http://me:{KEY}@127.0.0.1/v1", "no password"),
        (f"key_variable={KEY}", "must name an environment variable that is set"),
        ("key_variable=TWO_LINES", "more than one line"),
        ("token_cap=-1", "token_cap: should be greater than or equal to 0"),
        ("instructions=absent.txt", "instructions: .* does not point to a file"),
        ("parameters.stream=true", "cannot set stream"),
        ("+envs.landmark_grid.settings.view=pixels", "needs discrete_observations"),
    ],
)
def test_bad_settings_are_refused_before_any_work(server, home, monkeypatch, word, message):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("TWO_LINES", f"{KEY}\n{KEY}")
    word = word if word[0] in "~+" else f"agents.{NAME}.settings.{word}"
    with pytest.raises(InputError, match=message) as refusal:
        make_plan([*T3, *entering(server.url), word])
    assert KEY not in str(refusal.value)


def test_without_the_extra_the_message_has_the_command(server, home, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(TARGET.rpartition(".")[0])]:
        monkeypatch.delitem(sys.modules, name)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "openai", None)
        with pytest.raises(InputError, match="pip install 'openai"):
            make_plan([*T3, *entering(server.url)])
