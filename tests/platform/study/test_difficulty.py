"""`difficulty=` from the command line to the report, with agents whose thresholds are known."""

import pandas as pd
import pytest

import tolman
from tolman.core.constructors import build
from tolman.errors import InputError
from tolman.planning.request import make_plan
from tolman.report.style import styles
from tolman.report.thresholds import threshold_boards

MODULE = """
    from dataclasses import dataclass
    from gymnasium.spaces import Discrete
    from tolman import Agent
    from tolman_envs.env import Task
    from tolman_experiments.phases import Arm, Probe, Test, reward

    @dataclass
    class Bars:
        height: int = 0

    class Bar(Task):
        observation_space, action_space, fingerprint = Discrete(100), Discrete(2), "bar"

        def __init__(self, height):
            super().__init__()
            self.height = height

        def best_action(self):
            return 1

        def reset(self, *, seed=None, options=None):
            return self.height, {}

        def step(self, action):
            return 0, float(action), True, False, {}

    class Jump(Test):
        conditions = ("main", "control")

        def arms(self, family, seeds):
            heights = {"main": family.height, "control": 99}
            return {n: Arm([Probe(Bar(h), [], 1, {"score": reward})]) for n, h in heights.items()}

    class Jumper(Agent):
        def __init__(self, *spaces, reach=0, style=0.5):
            super().__init__(*spaces)
            self.reach = reach

        def act(self, observation):
            return int(observation < self.reach)
"""
EXPERIMENT = """
    # @package _global_
    test: {_target_: jumping.Jump}
    envs: {bars: {_target_: jumping.Bars}}
    criteria: {main: 0.5, main-control: 0.25}
    agents:
      weak: {_target_: jumping.Jumper}
      fair: {_target_: jumping.Jumper, settings: {reach: 25}, search: {style: {uniform: [0, 1]}}}
      strong: {_target_: jumping.Jumper, settings: {reach: 90}}
"""
WORDS = ["experiment=jump", "difficulty=height", "split=dev", "worlds=2"]


@pytest.fixture
def files(write):
    write("jumping.py", MODULE)
    write("conf/experiment/jump.yaml", EXPERIMENT)
    write("conf/difficulty/height.yaml", "{name: height, setting: height, levels: [40, 10, 20]}")


def test_thresholds_and_bounds_reach_the_file_the_terminal_and_the_report(files, inline, capsys):
    study = tolman.run([*WORDS, *inline], config_dir="conf")
    # The least margin falls from 0.5 at a height of 20 to -0.5 at 40.
    assert (study.path / "thresholds.csv").read_text().splitlines() == [
        "experiment,env,agent,difficulty,threshold,low,high,finding",
        "jump,bars,weak,height,,,10.0,never_passes",
        "jump,bars,fair,height,30.0,20.0,40.0,crosses",
        "jump,bars,strong,height,,40.0,,never_fails",
    ]
    assert len(study.search) == 4 * 3, "one search serves every level"
    printed = " ".join(capsys.readouterr().out.split())
    assert "weak – < 10 never_passes fair 30 [20, 40] crosses strong – > 40 never_fails" in printed
    assert "<td>fair</td><td>30</td><td>[20, 40]</td>" in study.report.read_text()
    assert (study.path / "figures/jump-on-bars-thresholds.pdf").exists()

    (board,) = threshold_boards(study)
    strip = board.figure(styles(study)).axes[-1]
    marks = {(line.get_marker(), *line.get_xydata()[0].round(2)) for line in strip.get_lines()}
    assert {("<", 2.3, 0), ("o", 3.34, 1), (">", 3.69, 2)} <= marks  # On a logarithmic axis.


@pytest.mark.slow
def test_a_sealed_or_withheld_result_has_no_threshold(files, inline, command):
    words = ["experiment=jump", "difficulty=height", "difficulty.levels=[10,40]", "worlds=1"]
    few = tolman.run([*words, *inline, "seeds=4"], config_dir="conf").thresholds
    assert command("prereg", "freeze", "private.json", *words, "-cd", "conf").status == 0
    study = tolman.run(["prereg=private.json", *inline])
    assert (set(few.finding), set(study.thresholds.finding)) == ({"withheld"}, {"sealed"})
    assert pd.concat([few, study.thresholds])[["threshold", "low", "high"]].isna().all(axis=None)
    assert study.manifest["pairings"][0]["difficulty"]["criteria"] == []


@pytest.mark.parametrize(
    ("difficulty", "setting", "levels"),
    [
        ("noise", "noise", [0, 0.1, 0.2, 0.3, 0.5]),
        ("slip", "slip", [0, 0.1, 0.2, 0.3, 0.5]),
        ("aliasing", "aliasing", [0, 0.25, 0.5, 0.75, 1]),
        ("exploration", "explored", [1, 0.5, 0.25, 0.125, 0.0625]),
        ("size", "side", [7, 9, 11, 15]),
    ],
)
def test_each_difficulty_sets_its_levels(difficulty, setting, levels):
    plan = make_plan(["experiment=t2_detour", "agents=[]", f"difficulty={difficulty}"])
    (pairing,) = plan.pairings
    assert [getattr(build(family), setting) for family in pairing.families.values()] == levels
    assert list(pairing.difficulty.levels.values()) == levels


def test_the_battery_grades_the_tests_that_can_be():
    words = ["experiment=battery", "agents=[]", "difficulty=slip", "difficulty.levels=[0,0.1]"]
    graded = [p.experiment[:2] for p in make_plan(words).pairings if p.difficulty]
    assert graded == ["t1", "t2", "t3", "t4"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("difficulty=noize", "Did you mean 'noise'"),
        ("difficulty=noise difficulty.levels=[0.1]", "two or more different"),
        ("difficulty=noise difficulty.levels=[0,2]", "less than or equal to 1"),
        ("difficulty=noise envs=[growing_maze]", "already varies 'side'"),
        ("difficulty=aliasing", "let an agent without a map pass"),
        ("difficulty=size envs=[relational]", "has no setting 'side'"),
        ("difficulty=noise experiment=c1_habit ~criteria", "no criterion"),
        ("difficulty.levels=[0,0.1]", "difficulty=noise"),
    ],
)
def test_refusals(words, message):
    with pytest.raises(InputError, match=message):
        make_plan(["experiment=t1_latent", "agents=[]", *words.split()])


def test_levels_that_come_out_alike_are_noted(home):
    words = ["experiment=t3_shortcut", "agents=[]", "difficulty=size", "profile=smoke"]
    (pairing,) = make_plan([*words, "difficulty.levels=[7,9,11]"]).pairings
    (note,) = (note for note in pairing.notes if "the same worlds" in note)
    assert note.startswith("In a trial cell, 9 and 11 gave")
