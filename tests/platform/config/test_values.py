"""Which value an agent gets: under an alias, and in an experiment that another includes."""

import pytest

from tolman.planning.request import make_plan
from tolman.study.stages import planned_jobs

MODULE = """
    from tolman_agents.random import RandomAgent

    class Mine(RandomAgent):
        def __init__(self, observation_space, action_space, seed, depth=0, width=0):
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
