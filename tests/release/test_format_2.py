"""What release 0.2 wrote still opens.

format_2/ holds its files, as it wrote them. Never edit those. The sitting is a script's.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import tolman

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

KEPT = Path(__file__).with_name("format_2")
(STUDY,) = KEPT.parents[1].glob("fixtures/format_2/t2_detour/*")


def test_its_registration_runs_to_the_same_scores(command, home, inline):
    shutil.copytree(KEPT, home, dirs_exist_ok=True)
    assert command("prereg", "verify", "plan.json").status == 0
    study = tolman.run(["prereg=plan.json", *inline])
    assert (study.manifest["label"], study.succeeded) == ("confirmatory", True)
    for name in ("results", "search"):
        before, now = (pd.read_csv(folder / f"{name}.csv") for folder in (KEPT, study.path))
        same = before.columns.difference(["cpu_seconds", "cell"])
        pd.testing.assert_frame_equal(now[same], before[same])


def test_its_sitting_stands_beside_its_study(command, home):
    assert command("report", str(STUDY), str(KEPT / "play_t2_detour.json")).status == 0
    rows = pd.read_csv("report/people_summary.csv").query("measure == 'score'")
    assert dict(zip(rows.agent, rows["mean"], strict=True))["people"] == 1
    assert set(rows.env) == {"landmark_grid"}  # Another task would be shown apart.
