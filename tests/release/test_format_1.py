"""What release 0.1 (commit 4238da4) wrote still opens.

format_1/ holds its files, as it wrote them. Never edit those. Its study and stored cells
are in tests/fixtures, where tests/platform/storage opens them.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from gymnasium.spaces import Discrete

import tolman
from tolman.cli.play import open_lab
from tolman_agents.q_learning import QLearning

pytestmark = pytest.mark.usefixtures("no_mlflow")

KEPT = Path(__file__).with_name("format_1")
(STUDY,) = KEPT.parents[1].glob("fixtures/format_1/t2_detour/*")


def test_its_registration_runs_to_the_same_scores(command, home, inline):
    shutil.copytree(KEPT, home, dirs_exist_ok=True)
    assert command("prereg", "verify", "plan.json").status == 0
    study = tolman.run(["prereg=plan.json", *inline])
    assert (study.manifest["label"], study.succeeded) == ("confirmatory", True)
    assert "has changed" not in study.manifest["label_reason"]
    assert set(study.results.protocol) == {"t2_detour-v1"}
    assert study.manifest["config"]["search"]["rule"] == "score"
    for name in ("results", "search"):
        before = pd.read_csv(f"{name}.csv").drop(
            columns=["cpu_seconds", "variant"], errors="ignore"
        )
        if name == "search":
            before["settings"] = before.settings.str.replace('"rate"', '"learning_rate"')
        pd.testing.assert_frame_equal(getattr(study, name)[before.columns], before)
    assert command("prereg", "reveal", "plan.json").status == 0
    assert command("prereg", "freeze", "new.json", "experiment=c2_memory", "agents=[]").status == 0
    assert command("prereg", "verify", "plan.json", "--public", "commitments.json").status == 0


def test_its_study_gives_a_report_beside_new_ones(command, home, inline):
    old = shutil.copytree(STUDY, home / "runs/t2_detour" / STUDY.name)
    study = tolman.load(old)
    assert (study.succeeded, study.failures, study.report.name) == (True, [], "report.html")
    assert set(study.results.protocol) == {"t2_detour-v1"}
    assert command("report", str(old)).status == 0
    assert r"t2\_detour-v1" in (old / "table.tex").read_text()
    planned = command("run", "experiment=t2_detour", "agents=[q_learning]", "dry_run=true")
    assert planned.status == 0


@pytest.mark.parametrize("game", ["halma", "conan"])
def test_its_play_files_replay_to_what_they_hold(home, game):
    kept = json.loads((KEPT / f"play_{game}.json").read_text())
    with open_lab(game, [], seed=kept["seed"]) as lab:
        session = lab.find(lab.admit(kept["player"]))
        for action in kept["episodes"][0]["actions"]:
            session.act(action)
    again = json.loads(session.path.read_text())
    for played in (kept, again):
        del played["started"], played["episodes"][0]["seconds"]
    assert again == kept


def test_a_subclass_can_use_a_former_name_as_an_attribute():
    agent = QLearning(Discrete(2), Discrete(2), 0, rate=0.25)
    agent.rate /= 2
    assert agent.learning_rate == 0.125


def test_conans_export_is_the_same():
    command = [sys.executable, "-m", "tolman_envs.conan.export", "--count", "3"]
    assert subprocess.check_output(command) == (KEPT / "conan.jsonl").read_bytes()
