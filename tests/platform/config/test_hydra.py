"""What someone who knows Hydra will try: its flags, sweeps and interpolation."""

import logging
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hypothesis import given
from hypothesis import strategies as st

import tolman
from launches import LAUNCH, ROOT, program
from tolman.config.app import App
from tolman.config.files import BUILT_IN, PRIMARY
from tolman.config.overrides import as_overrides, parse
from tolman.planning.request import make_plan, plan_in

pytestmark = pytest.mark.usefixtures("blank_figures", "no_mlflow")

T2 = ["experiment=t2_detour", "agents=[]"]
C2 = ["experiment=c2_memory", "agents=[]", "profile=smoke"]
STUDY = """
    defaults: [config, override experiment: c2_memory, override agents: [], _self_]
    seeds: 7
"""


def test_cfg_shows_the_values_in_force_and_no_password(command, home):
    words = ["profile=smoke", "protocol=t2_detour-v1", "test.settings.runs=3", "~figure"]
    secret = "tracking.uri=postgresql://me:hunter2@127.0.0.1/db"
    printed = command("run", *T2, *words, secret, "--cfg", "all").out
    shown, config = yaml.safe_load(printed), make_plan([*T2, *words]).config
    assert shown["test"]["settings"] == config.test.settings
    assert config.test.settings == {"exploration": 20, "runs": 3, "trials": 1, "recovery": 50}
    assert shown["criteria"] == {"main": 0.5}
    assert not {"figure", "profiles", "protocols"} & shown.keys()
    assert "hunter2" not in printed
    assert not list(home.iterdir())


def test_cfg_shows_an_agents_values_for_the_experiment(command):
    words = ["experiment=halma", "agents=[dqn]", "--cfg", "job", "--package", "agents.dqn.settings"]
    assert yaml.safe_load(command("run", *words).out)["hidden_size"] == 128


def test_interpolations_stay_until_they_are_resolved(command):
    written = "out/${experiment}/${profile}/${seeds}/${hydra:job.name}"
    words, resolved = [*C2, f"output_dir={written}"], "out/c2_memory/smoke/2/tolman"
    assert f"output_dir: {written}\n" in command("run", *words, "--cfg", "job").out
    assert f"output_dir: {resolved}\n" in command("run", *words, "--cfg", "job", "--resolve").out
    assert make_plan(words).output_dir == Path(resolved).absolute()


def test_info_shows_the_files_that_the_profile_adds_and_leaves_logging_alone(command):
    root = logging.getLogger()
    before = root.level, list(root.handlers)
    assert "envs/landmark_grid" in command("run", *T2, "profile=full", "--info", "defaults").out
    assert "JoblibLauncher" in command("run", "--info", "plugins").out
    assert (root.level, root.handlers) == before


def test_a_primary_config_of_ones_own_however_it_is_saved(command, write):
    path = write("conf/study.yaml", STUDY)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    planned = command("run", "-cd", "conf", "-cn", "study", "worlds=3", "dry_run=true")
    assert planned.out.startswith("c2_memory, profile quick")
    assert f"{2 * 7 * 3} cells" in planned.out


def test_a_file_can_ask_for_a_sweep(command, write, home):
    sweeper = "hydra: {mode: MULTIRUN, sweeper: {params: {seeds: '5,6', worlds: '1,2'}}}\n"
    write("conf/study.yaml", STUDY + f"    {sweeper}")
    planned = command("run", "--config-path", "conf", "-cn", "study", "worlds=3", "dry_run=true")
    assert [line for line in planned.out.splitlines() if "=" in line] == ["seeds=5", "seeds=6"]
    assert [path.name for path in home.iterdir()] == ["conf"]


@pytest.mark.parametrize(
    ("words", "swept"),
    [
        (["seeds=range(5,7)"], [{"seeds": 5}, {"seeds": 6}]),
        (
            ["experiment=glob(c*,exclude=conan)"],
            [{"experiment": e} for e in ("c1_habit", "c2_memory")],
        ),
        (
            ["agents.mine.settings.x=choice(0.5,'a,b')"],
            [{"agents.mine.settings.x": x} for x in (0.5, "a,b")],
        ),
        (["agents=[mine],[]", "+agents.mine._target_=m.M"], [{"agents": ["mine"]}, {"agents": []}]),
        (["+agents=sr,cml", "+agents=dqn"], [{"+agents": "sr"}, {"+agents": "cml"}]),
        (["seeds=1,2", "+seeds=3", "worlds=1,1"], [{"worlds": 1}]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value[0], str) else "",
)
def test_hydras_sweeper_makes_the_jobs(home, words, swept):
    jobs = App([*C2, *words], BUILT_IN, PRIMARY, datetime.now()).jobs()
    assert [job.swept for job in jobs] == swept
    for job in jobs:
        last = parse(job.overrides)
        assert not any(override.is_sweep_override() for override in last)
        assert all(value in [o.value() for o in last] for value in job.swept.values())


def test_now_is_the_moment_that_the_command_began(home):
    began = datetime(2001, 2, 3)
    plan = plan_in(BUILT_IN, [*C2, "output_dir=${now:%Y-%m}"], PRIMARY, began)
    assert plan.output_dir.name == "2001-02"


@pytest.mark.parametrize(
    ("launcher", "extra"), [("joblib", "joblib"), ("submitit_local", "submitit")]
)
def test_a_launcher_that_is_not_installed_gets_its_command(command, monkeypatch, launcher, extra):
    make_plan(C2)  # Hydra finds its plugins.
    monkeypatch.delitem(ConfigStore.instance().repo["hydra"]["launcher"], f"{launcher}.yaml")
    result = command("run", "-m", *C2, "seeds=1,2", f"hydra/launcher={launcher}")
    assert result.status == 2
    assert f"pip install 'hydra-{extra}-launcher" in result.err


def test_hydras_settings_hold_for_a_single_study(write, home):
    write(
        "my_module.py",
        """
        import logging, os, hydra
        from tolman_agents.random import RandomAgent

        class Mine(RandomAgent):
            def __init__(self, observation_space, action_space, seed):
                super().__init__(observation_space, action_space, seed)
                with hydra.initialize(None, version_base="1.3"):  # Hydra is free for its own use.
                    logging.getLogger("mine").info(os.environ["GREETING"])
        """,
    )
    own = ["hydra/job_logging=default", "hydra.run.dir=logs", "+hydra.job.env_set.GREETING=hello"]
    mine = ["+agents.mine._target_=my_module.Mine", "cell=test/c2_memory/landmark_grid/mine/c0/0.0"]
    # In a process of its own, since configuring `logging` closes every handler's stream.
    done = subprocess.run([*LAUNCH, *C2, *mine, *own], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"The study goes to {home / 'runs'}" in done.stdout
    assert "hello" in next(home.glob("logs/*.log")).read_text()


def test_run_leaves_a_hydra_main_of_ones_own_as_it_was(write, home, monkeypatch, capsys):
    write(
        "theirs/app.yaml",
        "size: 3\nhydra: {run: {dir: .}, output_subdir: null, job: {name: theirs}}",
    )
    monkeypatch.setattr(sys, "argv", ["app", "hydra/job_logging=none", "hydra/hydra_logging=none"])
    seen = []

    def state():
        own = hydra.compose("app", ["+year=${now:%Y}"], return_hydra_config=True)
        return own.size, own.year, str(hydra.version.getbase()), HydraConfig.get().job.name

    @hydra.main(str(home / "theirs"), "app", version_base="1.2")
    def app(config):
        seen.append(state())
        tolman.run([*C2, f"seeds={config.size}", "dry_run=true"])
        with pytest.raises(tolman.InputError):
            tolman.run(["experiment=nothing"])
        seen.append(state())

    app()
    assert seen == [(3, str(datetime.now().year), "1.2", "theirs")] * 2
    assert "6 cells" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("tolman run experiment=t2", ["experiment=t2_detour"]),
        (
            "python launch.py experiment=t2_detour 'envs=[]' test.settings.ex",
            ["test.settings.exploration="],
        ),
        ("tolman run -m seeds=1,2 --config-dir conf agents=mi", ["agents=mine"]),
        ("tolman run 'agents=[sr, ", []),
        ("tolman report ", []),
    ],
)
def test_completion(command, write, monkeypatch, line, offered):
    write("conf/agents/mine.yaml", "mine: {}")
    monkeypatch.setenv("COMP_LINE", line)
    assert command("-sc", "query=bash").out.split() == offered


@pytest.mark.slow
@pytest.mark.parametrize("command", ["tolman run", "python launch.py"])
def test_completion_in_bash(command):
    script = f"""
        eval "$({command} -sc install=bash)"
        complete -p {command.split()[0]}
        COMP_LINE="{command} profile=sm" COMP_CWORD=2 hydra_bash_completion
        echo "${{COMPREPLY[@]}}"
    """
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    out = subprocess.check_output([program("bash"), "-c", script], cwd=ROOT, env=os.environ | path)
    assert out.decode().splitlines()[-1] == "profile=smoke"


TEXT = st.text("a1é \n\\'\",$[")
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT
KEYS = st.sampled_from(["width", "a b", "a:b", "a,b", "a.b"])


@given(
    st.lists(st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=6))
)
def test_a_value_written_as_an_override_is_read_back_whole(value):
    (override,) = parse(list(as_overrides({"key": value})))
    assert override.value() == value
