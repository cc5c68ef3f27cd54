"""Which value an agent gets: under an alias, and in an experiment that another includes."""

import json

import pytest

from tolman.errors import InputError
from tolman.planning.request import make_plan
from tolman.study.stages import planned_jobs

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

MODULE = """
    from tolman_agents.random import RandomAgent

    class Mine(RandomAgent):
        def __init__(self, observation_space, action_space, seed, depth=0, width=0, more=None):
            super().__init__(observation_space, action_space, seed)
"""
MINE = """
    mine:
      _target_: my_module.Mine
      settings: {depth: 1}
      experiments:
        t2_detour: {settings: {depth: 2}, search: {width: {choice: [1, 2]}}}
        t3_shortcut: {needs: [nothing]}
"""
ENV = """
    grid:
      _target_: tolman_envs.families.Grids
      experiments: {t2_detour: {settings: {side: 5}}}
"""


@pytest.mark.parametrize(
    ("words", "depths"), [([], (1, 2)), (["agents.mine.settings.depth=3"], (3, 3))]
)
def test_values_for_an_experiment_hold_in_the_battery_as_when_it_runs_alone(
    write, home, words, depths
):
    write("my_module.py", MODULE)
    write("conf/agents/mine.yaml", MINE)
    write("conf/envs/grid.yaml", ENV)

    def jobs(experiment):
        own = [f"experiment={experiment}", "agents=[mine]", "envs=[grid]", "profile=smoke"]
        plan = make_plan([*own, *words], home / "conf")
        return [job for job in planned_jobs(plan) if job.agent == "mine"]

    battery = jobs("battery")
    assert [job for job in battery if job.experiment == "t2_detour"] == jobs("t2_detour")
    found = {job.experiment[:2]: job.cell.agent.settings["depth"] for job in battery}
    assert found == dict.fromkeys(["t1", "t4", "t5"], depths[0]) | {"t2": depths[1]}


@pytest.mark.parametrize(
    "word",
    [
        "agents.dqn.settings.{}=0.1",
        "agents.dqn.search.{}.log_uniform=[0.1,0.2]",
        "~agents.dqn.search.{}",
    ],
)
@pytest.mark.parametrize(("old", "new"), [("rate", "learning_rate")])
def test_an_old_key_means_what_its_new_name_does(home, word, old, new):
    def spec(*words):
        return make_plan(["experiment=c2_memory", "profile=smoke", "agents=[dqn]", *words]).agents[
            "dqn"
        ]

    before, after, plain = spec(word.format(old)), spec(word.format(new)), spec()
    assert (before.component, before.config.search) == (after.component, after.config.search)
    assert (after.component, after.config.search) != (plain.component, plain.config.search)


@pytest.mark.parametrize("experiment", ["battery", "t2_detour"])
def test_a_block_can_be_filled_from_the_command_line(home, experiment):
    own = "+agents.q_learning.experiments.t2_detour.settings.epsilon=0.125"
    plan = make_plan([f"experiment={experiment}", "agents=[q_learning]", "profile=smoke", own])
    assert plan.spec("t2_detour", "q_learning").component.settings == {"epsilon": 0.125}


@pytest.mark.parametrize("block", ["experiments: {c2_memory", "profiles: {smoke"])
def test_a_blocks_values_arrive_whole(write, home, block):
    more = {"layers": [{"width": 64}], "prompt": 'Two\nlines, "é" \\', "a.b": {}, "rate": 1e-9}
    write("my_module.py", MODULE)
    settings = json.dumps({"settings": {"more": more}})
    write("conf/agents/mine.yaml", f"mine: {{_target_: my_module.Mine, {block}: {settings}}}}}")
    plan = make_plan(["experiment=c2_memory", "profile=smoke", "agents=[mine]"], home / "conf")
    assert plan.agents["mine"].component.settings == {"more": more}


@pytest.mark.parametrize(
    ("words", "noticed"),
    [
        (["agents.q_learning.settings.epsilon=0.5"], "'~agents.q_learning.search.epsilon'"),
        (["agents.q_learning.settings={rate:0.5}"], "'~agents.q_learning.search.rate'"),
        (["agents.q_learning.settings.rate=0.5", "~agents.q_learning.search.rate"], None),
        (["agents.q_learning.settings.rate=0.5", "search.candidates=1"], None),
    ],
)
def test_a_setting_that_the_search_would_replace_gets_a_notice(command, words, noticed):
    small = ["experiment=c2_memory", "profile=smoke", "agents=[q_learning]", "dry_run=true"]
    out = command("run", *small, *words).out
    assert ("is also searched" in out) == bool(noticed)
    assert (noticed or "") in out


def test_a_setting_that_the_levels_would_replace_gets_a_notice(command):
    small = ["experiment=t2_detour", "profile=smoke", "agents=[]", "dry_run=true"]
    own = ["envs.aliased_grid.settings={slip:0.1,noise:0.1}", "difficulty.levels=[0,0.2]"]
    out = command("run", *small, "difficulty=slip", *own).out
    assert "settings.slip has no effect" in out
    assert "settings.noise" not in out


def test_an_experiment_that_inherits_another_and_keeps_its_test_is_that_test(write, home):
    write("my_module.py", MODULE)
    write("conf/agents/mine.yaml", MINE)
    inherits = "# @package _global_\ndefaults: [t2_detour, _self_, override /agents: [mine]]\n"
    write("conf/experiment/same.yaml", inherits)
    write("conf/experiment/longer.yaml", inherits + "test: {settings: {runs: 40}}")
    usual, same, longer = (
        make_plan([*words, "profile=smoke"], home / "conf")
        for words in (
            ["experiment=t2_detour", "agents=[mine]"],
            ["experiment=same"],
            ["experiment=longer"],
        )
    )
    assert planned_jobs(same) == planned_jobs(usual)
    assert (same.id, same.folder.parent.name) == (usual.id, "same")
    assert longer.pairings[0].experiment == "longer"
    assert longer.agents["mine"].component.settings == {"depth": 2}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["my-agent.needs=[nothing]"], "my-agent needs nothing"),
        (["my-agent.home={experiment:c1_habit,env:growing_maze}"], "growing_maze has variants"),
    ],
)
def test_an_agent_that_cannot_be_run_as_given_is_refused(write, words, cause):
    write("my_module.py", MODULE)
    own = [f"+agents.{word}" for word in ("my-agent._target_=my_module.Mine", *words)]
    with pytest.raises(InputError, match=cause):
        make_plan(["experiment=c2_memory", "agents=[]", *own])
