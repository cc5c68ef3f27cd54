"""HALMA as a study."""

import gzip
import json

import pytest

import tolman
from tolman.planning.request import make_plan

SMALL = ["experiment=halma", "profile=smoke"]


@pytest.mark.slow
def test_a_study_reports_each_variant_with_its_trials_apart(command, home, inline):
    sizes = ["test.settings.mazes=36", "test.settings.repeats=0", "test.settings.probes=2"]
    sizes += ["test.settings.first_moves=0", "seeds=5", "criteria.main=0.5"]  # So few show no more.
    words = ["experiment=halma", "agents=[strategy,lookup]", "test.settings.practice=50", *sizes]
    result = command("run", *words, *inline)
    assert result.status == 0
    assert result.out.count("first steps  later steps") == 5

    study = tolman.load(next(home.glob("runs/halma/*")))
    scores = study.summary.query("measure == 'score' and verdict != ''")
    assert set(scores.n) == {5}
    # Without first moves, and at this criterion, a known shortcut would pass too.
    assert scores.groupby("agent").verdict.agg(list).to_dict() == {
        "strategy": ["unvalidated"] * 5,
        "lookup": ["unvalidated"] * 3 + ["fail"] * 2,
    }
    assert study.manifest["left_out"] == ["dqn", "ppo", "recurrent", "transformer"]
    drawn = {path.stem.removeprefix("halma-") for path in study.path.glob("figures/*")}
    assert {"training-training", "ant-trials", "ant-paths"} <= drawn


@pytest.mark.slow
def test_from_pixels_the_readers_of_symbols_are_left_out_with_a_note(home):
    plan = make_plan([*SMALL, "envs=[halma,halma_visual]"])
    symbols, pixels = plan.pairings
    assert set(plan.entered(symbols)) - set(plan.entered(pixels)) == {"strategy", "lookup"}
    assert "Not run for strategy, which needs digits and hint." in pixels.notes
    assert "strategy" not in make_plan([*SMALL, "envs=[halma_visual]"]).agents


@pytest.mark.slow
@pytest.mark.usefixtures("no_mlflow")
def test_pixels_stay_out_of_the_exported_exploration(home, inline):
    study = tolman.run([*SMALL, "envs=[halma_visual]", "agents=[]", "seeds=1", *inline])
    assert study.succeeded
    with gzip.open(study.path / "exploration.jsonl.gz") as lines:
        first = json.loads(next(lines))
    assert (first["observations"], len(first["actions"][0])) == (None, 4)


def test_an_agents_values_for_an_experiment_yield_to_the_command_line(home):
    def settings(*words):
        return make_plan([*words, "profile=smoke", "agents=[dqn]"]).agents["dqn"].component.settings

    own = settings("experiment=halma")
    assert settings("experiment=c1_habit") == {} != own
    assert settings("experiment=halma", "agents.dqn.settings.hidden=7") == own | {"hidden_size": 7}


def test_a_home_test_goes_without_the_values_for_another_experiment(home):
    words = ["agents=[dqn]", "agents.dqn.settings.batch=9"]
    halma, detour = (make_plan([f"experiment={name}", *words]) for name in ("halma", "t2_detour"))
    assert halma.home_jobs() == detour.home_jobs()
    assert halma.home_jobs()[0].cell.agent.settings == {"batch_size": 9}


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["agents=[cscg]"], "cscg needs discrete_actions"),
        (["envs=[halma_visual]", "agents=[lookup]"], "lookup needs digits and hint"),
        (["envs=[aliased_grid]"], "HALMA's own mazes"),
        *(
            ([f"experiment={name}", "envs=[halma]"], f"{name} cannot run on halma")
            for name in ("t1_latent", "t2_detour", "t4_transfer", "c1_habit", "scaling")
        ),
        (["envs.halma.settings.max_opt_len=2"], "max_opt_len 3 or more"),
        (["test.settings.mazes=10"], "36"),
        (["envs=[halma_visual]", "envs.halma_visual.settings.mnist=."], "train-images-idx3-ubyte"),
    ],
    ids=str,
)
def test_bad_input(command, words, named):
    result = command("run", *SMALL, *words)
    assert result.status == 2
    assert named in result.err
