"""Agents in other processes: shell scripts, and the example in JavaScript."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces

import tolman
from cells import arms, phases, run_arm
from launches import ROOT, program, survivors, wait_until
from tolman import Context, Step
from tolman.planning.request import make_plan
from tolman_agents.adapters.process import Process
from tolman_agents.adapters.process.spaces import describe, element_of
from tolman_agents.base import ContractError, Episode
from tolman_experiments.phases import Arm, Probe
from tolman_experiments.runner.handle import AgentFactory

TARGET = "+agents.mine._target_=tolman_agents.adapters.process.Process"
SERVE = """
while read -r line; do
  id=${line#*'"id": '}; id=${id%%[,\\}]*}
  case $line in
    *'"type": "act"'*) ACT;;
    OTHER
  esac
done
"""
REPLY = 'echo "{\\"id\\": $id, \\"action\\": $((n % 4))}"'
COUNTER = SERVE.replace("ACT", REPLY).replace(
    "OTHER",
    """*'"type": "observe"'*) n=$((n + 1));;
    *'"type": "save"'*) echo "{\\"id\\": $id, \\"state\\": $n}";;
    *'"type": "load"'*) n=${line#*'"state": '}; n=${n%\\}};;""",
)
STEP = Step(0, 1, 0.5, 2, False, True)


def on_act(script):
    return SERVE.replace("ACT", script).replace("OTHER", "")


def agent(script, **settings):
    space = spaces.Discrete(4)
    return closing(Process(space, space, 7, command=["sh", "-c", script], **settings))


def test_a_program_hears_each_call_as_documented(home):
    episode = Episode(np.array([0, 2]), np.array([1]), np.array([1.0]), [0.25], True, True)
    with agent(f"tee heard | ({COUNTER})", depth=3, label="café\n") as mine:
        mine.learn([episode])
        mine.begin(np.int64(3), Context("practice", False, 9, 20))
        assert mine.act(3) == 1
        mine.observe(STEP)
    space = {"type": "Discrete", "n": 4, "start": 0}
    step = {"type": "observe", "observation": 0, "action": 1, "next_observation": 2}
    assert list(map(json.loads, (home / "heard").read_text().splitlines())) == [
        {"type": "init", "protocol": 1, "observation_space": space, "action_space": space}
        | {"seed": 7, "settings": {"depth": 3, "label": "café\n"}},
        {"type": "begin", "observation": 0, "mode": "recorded", "new_world": True}
        | {"steps_left": 1, "practice_left": 0},
        step | {"reward": 1, "terminated": True, "truncated": False, "action_probability": 0.25},
        {"type": "learn"},
        {"type": "begin", "observation": 3, "mode": "practice"}
        | {"new_world": False, "steps_left": 9, "practice_left": 20},
        {"type": "act", "id": 1, "observation": 3},
        step | {"reward": 0.5, "terminated": False, "truncated": True},
    ]


@pytest.mark.parametrize("snapshots", [False, True])
def test_a_fork_knows_its_parents_past_and_teaches_nobody(home, snapshots):
    with agent(f"tee -a heard | ({COUNTER})", snapshots=snapshots) as parent:
        for taught in (1, 2):
            parent.observe(STEP)
            for seed in (11, 12):
                with closing(parent.fork(seed)) as clone:
                    assert clone.act(0) == taught
                    clone.observe(STEP)
                    assert clone.act(0) == taught + 1
            assert parent.act(0) == taught
    heard = (home / "heard").read_text()
    assert heard.count('{"type": "seed", "seed": 12}') == 2
    assert heard.count('"save"') == (2 if snapshots else 0)
    assert heard.count('"observe"') == (2 + 4 if snapshots else 2 + 4 + 6)


def test_a_copy_that_does_not_repeat_its_parent_is_refused(home):
    with agent(on_act(f"[ -e ran ] && n=1; touch ran; {REPLY}")) as parent:
        parent.act(0)
        with pytest.raises(ContractError, match=r"acted otherwise.*snapshots=true"):
            parent.fork(1).act(0)


@pytest.mark.parametrize("steps", [0, 600], ids=["at once", "after more than a pipe holds"])
@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("exit 3", r"ended before it answered \(status 3\)"),
        ("kill -s SEGV $$", "Segmentation fault"),
        ("trap '' TERM; sleep 100", "did not answer in 0.3 s"),
        ("exec <&- >&-; sleep 100", "did not answer in 0.3 s"),
        ("printf '{\"id\": 1'; sleep 100", r'(?s)\{"id": 1\n.*0.3 s.*newline'),
        ("while :; do echo last words >&2; done", "did not answer in 0.3 s"),
        (r"printf 'Loading \377\n'; sleep 100", r"(?s)  Loading \ufffd.*standard error"),
        (on_act("echo 2"), 'did not answer {"id": 1, "action": ...}'),
        (on_act(f"{REPLY}; {REPLY}"), 'not answer {"id": 2|before it was asked'),
        (on_act("""echo '{"id": 1, "action": 4}'"""), r"outside Discrete\(4\)"),
        (on_act("""echo '{"id": 1, "action": "3"}'"""), "a number without quotes"),
    ],
)
def test_a_faulty_program_is_named_with_its_last_output_and_leaves_nothing(
    home, script, said, steps
):
    timeout = 0.3 if "0.3 s" in said else 60
    with agent(f"sleep 100 & echo last words >&2; {script}", timeout=timeout) as mine:
        for _ in range(steps):
            mine.observe(STEP)
        with pytest.raises(ContractError, match=said) as raised:
            [mine.act(0) for _ in range(2)]
        assert "Its last standard error:\n" in str(raised.value)
        assert "\n  last words\n" in str(raised.value)
        assert not survivors(home)


def test_a_program_that_ignores_the_end_of_its_input_is_killed(home):
    with agent(f"sleep 100 & {COUNTER} sleep 100") as mine:
        assert mine.act(0) == 0
    assert not survivors(home)


def test_no_program_outlives_a_killed_study(home):
    code = (
        "from gymnasium.spaces import Discrete as D;"
        "from tolman_agents.adapters.process import Process;"
        "Process(D(2), D(2), 0, command=['sh', '-c', 'sleep 100 & touch ran; sleep 100']).act(0)"
    )
    with subprocess.Popen([sys.executable, "-c", code]) as study:
        wait_until((home / "ran").exists, study)
        os.kill(study.pid, signal.SIGKILL)
    assert not survivors(home)


def test_every_kind_of_space_is_described_and_its_actions_are_read():
    parts = spaces.Discrete(3, start=-1), spaces.MultiBinary(2), spaces.MultiDiscrete([2, 3])
    space = spaces.Dict(a=spaces.Tuple(parts), b=spaces.Box(0, np.inf, (1,)))

    def sent(value):
        return json.loads(json.dumps(value, default=lambda part: part.tolist(), allow_nan=False))

    assert sent(describe(space))["spaces"] == {
        "a": {
            "type": "Tuple",
            "spaces": [
                {"type": "Discrete", "n": 3, "start": -1},
                {"type": "MultiBinary", "shape": [2]},
                {"type": "MultiDiscrete", "nvec": [2, 3], "start": [0, 0]},
            ],
        },
        "b": {"type": "Box", "shape": [1], "dtype": "float32", "low": [0], "high": [None]},
    }
    action = {"a": [-1.0, [0, 1], [1, 2]], "b": [0.5]}
    assert element_of(space, action) in space
    assert sent(element_of(space, action)) == action


@pytest.mark.parametrize("answer", [1.5, "1", True, None, [1], {}, -1, 2**70, float("nan")])
def test_an_answer_is_never_bent_into_an_action(answer):
    with pytest.raises(ValueError):  # noqa: PT011
        element_of(spaces.Discrete(4), answer)


@pytest.mark.parametrize(
    ("given", "said"),
    [("[no_such_program]", "no program on the PATH"), ("'sh a.sh'", "list"), ("[]", "at least 1")],
)
def test_a_bad_command_is_refused_before_any_work(given, said):
    words = ["experiment=t1_latent", TARGET, f"+agents.mine.settings.command={given}"]
    with pytest.raises(tolman.InputError, match=f"agents.mine.settings.command.*{said}"):
        make_plan(words)


def test_an_edit_of_the_script_or_of_a_program_on_the_path_makes_cells_stale(write, monkeypatch):
    def identity():
        words = [TARGET, "+agents.mine.settings.command=[interpreter,agent.txt,3]"]
        return make_plan(["experiment=t1_latent", "agents=[]", *words]).agents["mine"].component

    write("agent.txt", "first")
    (interpreter := write("bin/interpreter", "#!/bin/sh")).chmod(0o755)
    monkeypatch.setenv("PATH", str(interpreter.parent), prepend=":")
    seen = [identity()]
    assert identity() == seen[0]
    for name in ("agent.txt", "bin/interpreter"):
        write(name, "an edit")
        assert identity() not in seen
        seen.append(identity())


@pytest.mark.slow
def test_the_example_in_javascript_passes_and_a_broken_program_fails_alone(home, inline, write):
    write("broken.sh", "echo out of cheese >&2; exit 3")
    words = [
        TARGET,
        f"+agents.mine.settings.command=[{program('node')},{ROOT}/examples/planner.js]",
        TARGET.replace("mine", "broken"),
        "+agents.broken.settings.command=[sh,broken.sh]",
    ]
    study = tolman.run(["experiment=t2_detour", "profile=short", "agents=[]", *words, *inline])
    scores = study.summary.query("condition == 'main' and measure == 'score'").set_index("agent")
    assert scores.verdict["mine"] == "pass"
    assert {(failure["agent"], failure["error"]) for failure in study.failures} == {
        (
            "broken",
            "Its last standard error:\n  out of cheese\n"
            f"{program('sh')} broken.sh ended before it answered (status 3)",
        )
    }


def test_a_programs_cpu_time_is_the_agents():
    busy = shlex.join([sys.executable, "-c", "import time\nwhile time.process_time() < 1: pass"])
    arm = arms("c1_habit", "landmark_grid", 0)["main"]
    factory = AgentFactory(partial(Process, command=["sh", "-c", f"{busy}; {COUNTER}"]))
    assert run_arm(Arm(phases(arm, Probe)[:1]), factory).arms["main"].cpu_seconds > 0.9
