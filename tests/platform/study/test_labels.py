"""A study's label, and its notes on earlier studies, mean what they say."""

import shutil
import sys

import pytest
from mlflow import MlflowClient

import tolman
from tolman.planning.request import make_plan
from tolman.study.history import history

MINE = ["agents=[]", "worlds=1", "+agents.mine._target_=my_module.MyAgent"]
SMALL = ["experiment=c2_memory", "test.settings.trials=10", *MINE]
MODULE = """
    import os, random
    from tolman import Agent, log

    class MyAgent(Agent):
        def __init__(self, observation_space, action_space, seed, depth=0):
            super().__init__(observation_space, action_space, seed)
            if os.path.exists(f"interrupt {depth}"):
                raise KeyboardInterrupt

        def act(self, observation):
            log(symbol=observation["symbol"])
            return random.SystemRandom().choice(observation["exits"].nonzero()[0])
"""


@pytest.fixture
def register(command, write, inline):
    """Freezes a study, and gives the words that run it."""
    write("my_module.py", MODULE)

    def register(*words):
        assert command("prereg", "freeze", "plan.json", *words).status == 0
        return ["prereg=plan.json", *inline]

    return register


@pytest.mark.parametrize(
    ("search", "edit", "label"),
    [
        ([], "EDITED = True", "exploratory"),
        ([], "# Only a comment.", "confirmatory"),
        (["+agents.mine.search.depth.choice=[0,1]"], "EDITED = True", "confirmatory"),
    ],
    ids=["edited", "resumed", "edited before any test world was met"],
)
@pytest.mark.usefixtures("blank_figures", "no_mlflow")
def test_an_interrupted_study_has_seen_its_worlds(register, command, write, search, edit, label):
    words, interrupt = register(*SMALL, *search), write("interrupt 0", "")
    assert command("run", *words).status == 130
    interrupt.unlink()
    write("my_module.py", f"{MODULE}\n    {edit}")
    assert tolman.run(words).manifest["label"] == label


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures", "no_mlflow")
def test_the_first_scores_stand_or_the_label_goes(register, command, home):
    words = register(*SMALL)
    first = tolman.run(words)
    assert "first scores stand" in command("run", *words, "rerun=[mine]").out
    again = tolman.load(first.path)
    assert (again.manifest["label"], again.results.equals(first.results)) == ("confirmatory", True)
    for folder in ("cells", "c2_memory"):
        shutil.rmtree(home / "runs" / folder)
    assert tolman.run([*words, "output_dir=runs"]).manifest["label"] == "exploratory"


@pytest.mark.slow
def test_nothing_that_is_shared_shows_a_sealed_world(register, command, inline):
    def shown(study):
        client = MlflowClient(inline[1].partition("=")[2])
        ids = [experiment.experiment_id for experiment in client.search_experiments()]
        query = f"tags.stage = 'study' and tags.study = '{study.manifest['id']}'"
        (run,) = client.search_runs(ids, query)
        files = [
            f.path for top in (None, "figures") for f in client.list_artifacts(run.info.run_id, top)
        ]
        assert not any(name.startswith("replay") for name in files)  # MLflow could not show it.
        return [
            "films.jsonl.gz" in files,
            any(study.path.glob("replay*")),
            "replay.html" in study.report.read_text(),
            "exploration.jsonl.gz" in files,
            any(name.endswith("paths.pdf") for name in files),
            "Paths in two probes" in study.report.read_text(),
            bool(study.manifest["scenes"]),
            set(study.probes.path) != {"[]"},
            "entrances" in study.probes,
            not study.training.empty,
        ]

    words = register("experiment=t2_detour", *MINE)
    assert not any(shown(sealed := tolman.run(words)))
    assert "The criteria are sealed" in sealed._repr_html_()
    assert "against" not in sealed._repr_html_()
    with pytest.raises(tolman.InputError, match="takes its agents from its registration"):
        tolman.run(words, agents={"mine": sys.modules["my_module"].MyAgent})
    command("prereg", "reveal", "plan.json")
    assert all(shown(revealed := tolman.run(words)))
    assert revealed.manifest["label"] == "confirmatory"


@pytest.mark.slow
@pytest.mark.usefixtures("blank_figures", "no_mlflow")
def test_tries_of_a_changing_agent_on_the_same_test_worlds_are_counted(write, inline):
    def tries(*words):
        return tolman.run([*SMALL, "seeds=1", *inline, *words])

    write("my_module.py", MODULE.replace('"exits"', '"exist"'))
    assert len(tries().failures) == 1  # It has no score, and so is no try.
    write("my_module.py", MODULE)
    assert tries().manifest["earlier_tries"] == tries("worlds=2").manifest["earlier_tries"] == {}
    assert tries("+agents.mine.settings.depth=1").manifest["earlier_tries"] == {"mine": 2}
    write("my_module.py", f"{MODULE}\n    EDITED = True")
    assert "with other code or settings: 3 of mine." in tries().report.read_text()


@pytest.mark.usefixtures("blank_figures", "no_mlflow")
def test_a_try_is_of_the_values_that_an_agent_has_in_that_test(write, home, inline):
    write("my_module.py", MODULE)
    write("conf/experiment/both.yaml", "# @package _global_\nincludes: {c2_memory: {}}")
    shared = [*MINE, "seeds=1", "envs=[landmark_grid]", *inline]
    depth = "+agents.mine.experiments.c2_memory.settings.depth={}".format
    tolman.run(["experiment=c2_memory", *shared, depth(1)])

    def tries(word):
        plan = make_plan(["experiment=both", *shared, word], home / "conf")
        return history(plan)["earlier_tries"]

    assert (tries(depth(1)), tries(depth(2))) == ({}, {"mine": 1})
