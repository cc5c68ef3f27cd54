import hashlib
import json
import re

import pytest

import tolman
from tolman.planning.request import make_plan
from tolman.study.manifest import make_manifest

STUDY = [
    *("experiment=t2_detour", "agents=[]", "worlds=1", "+agents.mine._target_=my_module.MyAgent"),
    *("criteria.main=0.6012", "mastery=0.0012345"),
]
MODULE = "from tolman_experiments.validation.surveyor import Surveyor as MyAgent\n"


@pytest.fixture
def private(command, write, home):
    write("my_module.py", MODULE)
    assert command("prereg", "freeze", "secret/plan.json", *STUDY).status == 0
    return home / "secret/plan.json"


def worlds(study):
    return set(study.audit["checks"]["split_apart"]["evidence"]["test"])


def test_the_commitment_is_the_sha256_of_the_bytes(command, home, private):
    assert command("prereg", "freeze", "second.json", *STUDY).status == 0
    first, second = json.loads((home / "commitments.json").read_text())["commitments"]
    assert first["sha256"] == hashlib.sha256(private.read_bytes()).hexdigest() != second["sha256"]
    assert set(first) == {"id", "experiment", "date", "sha256"}
    assert private.stat().st_mode & 0o077 == 0
    verified = command("prereg", "verify", "secret/plan.json")
    assert (verified.status, verified.out.splitlines()[0]) == (
        0,
        f"{first['sha256']}  secret/plan.json",
    )
    assert command("prereg", "freeze", "secret/plan.json", *STUDY).status == 2


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda file: file.write_text(file.read_text().replace("0.6012", "0.1")), "has changed"),
        (lambda file: file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n")), "line ends"),
        (lambda file: (file.parents[1] / "commitments.json").unlink(), "never committed"),
    ],
)
def test_a_file_that_matches_no_commitment_is_refused(command, private, spoil, named):
    spoil(private)
    verified, ran = command("prereg", "verify", str(private)), command("run", f"prereg={private}")
    assert (verified.status, ran.status) == (1, 2)
    assert named in verified.out
    assert named in ran.err


@pytest.mark.parametrize(
    "override",
    ["seeds=6", "criteria.main=0.1", "agents=[cscg]", "~agents.mine", "profile=full", "split=dev"],
)
def test_overrides_of_the_plan_are_refused(command, private, override):
    result = command("run", f"prereg={private}", override)
    assert result.status == 2
    assert override in result.err


def test_a_superseded_protocol_cannot_be_registered(command, home):
    words = ["experiment=t2_detour", "protocol=t2_detour-v1", "agents=[]"]
    result = command("prereg", "freeze", "plan.json", *words)
    assert (result.status, "t2_detour-v1 is superseded" in result.err) == (2, True)
    assert not list(home.glob("*.json"))


def test_a_sealed_manifest_has_no_criterion_of_difficulty(command, home):
    words = ["experiment=c1_habit", "agents=[]", "difficulty=noise", "difficulty.criterion=0.7771"]
    assert command("prereg", "freeze", "plan.json", *words).status == 0
    assert "0.7771" not in json.dumps(make_manifest(make_plan(["prereg=plan.json"]), [], {}))


@pytest.mark.slow
def test_a_battery_is_frozen_whole(command, write, home):
    words = ["experiment=battery", "agents=[]", "includes.t3_shortcut.criteria.main=0.7"]
    assert command("prereg", "freeze", "plan.json", *words).status == 0
    write("conf/experiment/t3_shortcut.yaml", "# @package _global_\ncriteria: {main: 0}")
    assert make_plan(["prereg=plan.json"], home / "conf").pairings == make_plan(words).pairings


@pytest.mark.slow
def test_a_registered_study_has_new_worlds_and_keeps_its_secrets(command, write, home, private):
    registered = ["prereg=secret/plan.json", "cluster=inline"]
    study = tolman.run(registered)
    assert study.summary.query("agent == 'mine'").verdict.iloc[0] == "pass"
    assert "Confirmatory: committed on" in study.report.read_text()

    salt = json.loads(private.read_text())["salt"]
    shared = [path for path in (home / "runs").rglob("*") if path.is_file()]
    assert {"mlflow.db", "report.html", "manifest.json"} <= {path.name for path in shared}
    for path in shared:
        assert salt.encode() not in path.read_bytes()
        if path.suffix not in (".pdf", ".gz") and "cells" not in path.parts:
            assert not re.search(rb"0\.6012\b|0\.0012345\b", path.read_bytes()), path

    assert command("prereg", "reveal", str(private)).status == 0
    revealed = tolman.run(registered)
    assert "0.6012" in revealed.report.read_text()
    assert revealed.manifest["label"] == "confirmatory"

    write("my_module.py", MODULE + "EDITED = 'after seeing the scores'")
    again = tolman.run(registered)
    assert again.manifest["label"] == "exploratory"
    assert "the code of agents.mine has changed" in again.manifest["label_reason"]
    assert worlds(again) == worlds(study)
    plain = tolman.run([*STUDY, "cluster=inline"])
    mazes = [str(found.manifest["scenes"][0]["positions"]) for found in (again, plain)]
    assert mazes[0] != mazes[1]


@pytest.mark.slow
def test_registered_worlds_cannot_be_looked_at_first(command, private, inline):
    peek = command("run", f"prereg={private}", "cell=test/t2_detour/aliased_grid/mine/c0/3.0")
    assert (peek.status, peek.out) == (2, "")
    command("prereg", "reveal", str(private))
    assert tolman.run([f"prereg={private}", *inline]).manifest["label"] == "exploratory"
