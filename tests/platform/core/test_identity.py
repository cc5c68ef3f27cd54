"""What makes a cell stale, and what does not."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tolman
from tolman.core.identity import files_hash
from tolman.planning.request import make_plan

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

ROOT = Path(__file__).parents[3]
SMALL = ["experiment=c2_memory", "agents=[]", "worlds=1", "test.settings.trials=10"]
MINE = "+agents.mine._target_=my_module.MyAgent"
AGENT = """
    from pathlib import Path
    from tolman import Agent
    from policy import SIDE

    class MyAgent(Agent):
        def __init__(self, observation_space, action_space, seed, weights=None, log="log.txt"):
            super().__init__(observation_space, action_space, seed)
            self.side = int(Path(weights).read_text()) if isinstance(weights, str) else SIDE

        def act(self, observation):
            return observation["exits"].nonzero()[0][self.side]
"""


@pytest.fixture(autouse=True)
def module(write):
    write("policy.py", "SIDE = 0")
    return write("my_module.py", AGENT)


def keys(*overrides):
    plan = make_plan([*SMALL, MINE, *overrides])
    return {job.cell.key for job in plan.test_jobs(plan.pairings[0], "mine", 0, {})}


def test_a_comment_reruns_no_cell_and_an_imported_constant_all(command, write, module, inline):
    def reused():
        return command("run", *SMALL, MINE, *inline).out.partition("Reused ")[2].split(".")[0]

    assert reused() == "0 stored cells of 15"
    text = module.read_text().replace("(Agent):", '(Agent):  # mine\n    """A docstring."""\n')
    module.write_text(f'"""About it."""\n\n\n{text}'.replace('"exits"', "'exits'"))
    write("policy.py", "SIDE = (0)  # left")
    assert reused() == "15 stored cells of 15"
    write("policy.py", "SIDE = 1")
    assert reused() == "10 stored cells of 15"


@pytest.mark.parametrize("value", ["False", "0.0", "'0'", "None", "[]", "()", "b'0'", "-0"])
def test_values_that_compare_or_print_alike_are_told_apart(write, value):
    before = keys()
    write("policy.py", f"SIDE = {value}")
    assert before.isdisjoint(keys())


def test_overwritten_weights_give_new_scores(write, inline):
    def paths(side):
        write("w.pt", side)
        study = tolman.run([*SMALL, MINE, "+agents.mine.settings.weights=w.pt", *inline])
        return study.probes.query("agent == 'mine'").path.to_numpy()

    assert (paths("0") != paths("1")).all()


@pytest.mark.parametrize(
    ("words", "path"),
    [
        (["+agents.mine.settings.weights={layers:[a/w.pt]}"], "a/w.pt"),
        (["+agents.mine.settings.weights=checkpoint"], "checkpoint/shard/1.bin"),
        (["+agents.mine.search.weights.choice=[v.pt,w.pt]"], "w.pt"),
        ([], "log.txt"),
    ],
    ids=["nested", "a folder", "a choice", "a default"],
)
def test_every_file_that_a_setting_names_counts(write, words, path):
    write(path, "0")
    before = keys(*words)
    write("other.txt", "0")
    write(path, "0")
    assert keys(*words) == before
    write(path, "1")
    assert keys(*words).isdisjoint(before)


def test_files_behind_a_link_count_and_a_circle_of_links_ends(write, home):
    write("elsewhere/weights.txt", "0")
    write("model/config.txt", "")
    (home / "model/latest").symlink_to(home / "elsewhere")
    (home / "elsewhere/back").symlink_to(home / "model")
    before = files_hash(["model"])
    assert files_hash(["model"]) == before
    write("elsewhere/weights.txt", "1")
    assert files_hash(["model"]) != before


@pytest.mark.slow
def test_a_file_that_the_agent_writes_is_named_and_can_be_untracked(command, write, inline):
    write("my_module.py", AGENT.replace("self.side =", "open(log, 'a').write('.'); self.side ="))
    write("log.txt", "")
    first = command("run", *SMALL, MINE, *inline)
    assert (first.status, first.out.count("log.txt has changed during the study")) == (0, 1)
    write("log.txt", "")
    assert "Reused 10 " in command("run", *SMALL, MINE, *inline).out
    for reused in (10, 15):
        out = command("run", *SMALL, MINE, *inline, "+agents.mine.untracked=[log]").out
        assert f"Reused {reused} " in out


PROGRAM = """
from tolman.analysis import reproductions
from tolman.core.identity import files_hash
from tolman.planning.request import make_plan
plan = make_plan(["experiment=c2_memory", "agents=[cml]"])
job = plan.test_jobs(plan.pairings[0], "cml", 0, {})[0]
print(job.cell.key, plan.pairings[0].protocol)
print(reproductions.standing(plan.agents["cml"].config)["status"], *plan.pairings[0].departures)
"""


@pytest.mark.slow
def test_built_in_code_goes_by_its_version_until_its_syntax_is_edited(home):
    folders = ["platform", "experiments", "agents", "envs"]
    for folder in [*folders, "conf"]:
        shutil.copytree(ROOT / folder, home / "copy" / folder)

    def after(path, text):
        with (home / "copy" / path).open("a") as file:
            file.write(f"\n{text}\n")
        found = {"PYTHONPATH": ":".join(str(home / "copy" / folder) for folder in folders)}
        return subprocess.check_output(
            [sys.executable, "-c", PROGRAM], env=found, text=True
        ).split()

    released = after("agents/tolman_agents/cml/agent.py", "")
    assert released[1:] == ["c2_memory-v1", "reproduced"]
    assert after("agents/tolman_agents/cml/agent.py", "# A comment.") == released
    assert after("envs/tolman_envs/render.py", "_WALL = (1, 2, 3)") == released
    key, _, status = after("agents/tolman_agents/cml/model.py", "EDITED = True")
    assert (key != released[0], status) == (True, "stale")
    assert after("conf/experiment/c2_memory.yaml", "mastery: 0.1")[3:] == ["mastery"]
    assert after("envs/tolman_envs/walks.py", "LEAD_IN = 13")[1].startswith("c2_memory-v1+")
