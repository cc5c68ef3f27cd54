"""Conan as a study."""

import pytest

import tolman
from tolman.planning.request import make_plan


@pytest.mark.slow
def test_a_study_compares_explorers_and_reasoners_by_category(command, home, inline):
    sizes = ["test.settings.cases=20", "test.settings.probes=4", "test.settings.practice=50"]
    words = ["experiment=conan", "agents=[question_only,abduction]", "search.candidates=1"]
    result = command("run", *words, *sizes, *inline)
    assert result.status == 0
    assert result.out.count("with follower") == 3

    study = tolman.load(next(home.glob("runs/conan/*")))
    assert set(study.summary.variant) == {"goal", "intent", "survival"}
    means = study.results.groupby(["agent", "condition"]).mean(numeric_only=True)
    assert set(means.decidable["oracle"]) == {1}
    own = means.loc["abduction"]
    assert own.score["still"] < 0.5 < 0.7 < own.score[["main", "follower", "ideal"]].min()
    assert own.steps_used["still"] == 0 < own.steps_used["main"] < own.steps_used["follower"]
    assert means.steps_used["question_only", "main"] == 0
    assert (study.path / "figures/conan-goal-explorers.pdf").exists()

    # A cell has fifteen rows of results, and one training.
    spent = study.audit["checks"]["same_budget"]["evidence"]["abduction"]
    steps = spent["replay_steps_used"] + spent["practice_steps_used"]
    compute = study.report.read_text().partition("<h2>Compute</h2>")[2]
    assert f"<td>abduction</td><td>{steps:,}</td>" in compute


def test_the_reasoners_are_left_out_where_they_cannot_read(home):
    assert set(make_plan(["experiment=conan", "envs=[conan_visual]"]).agents) == {
        "random",
        "oracle",
    }
    assert "abduction" not in make_plan(["experiment=t2_detour"]).left_out
