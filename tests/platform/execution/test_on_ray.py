"""The command as users run it: real Ray, RLlib and MLflow, in a process of its own."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import tolman
from launches import LAUNCH, cut_off, plain_environment, program, statuses, under_uv

pytestmark = pytest.mark.usefixtures("blank_figures")

MINE = "+agents.mine._target_=my_module.MyAgent"
MODULE = """
    import os, pathlib
    from tolman import Agent

    class MyAgent(Agent):
        def act(self, observation):
            pathlib.Path("home seen").write_text(os.environ["HOME"])
            return self.rng.integers(4)
"""
TALKER = """
    import json, logging, os, pathlib, signal, sys
    from tolman import Agent

    class Talker(Agent):
        def learn(self, episodes):
            if os.getpid() == int(os.environ["DRIVER"]):
                return
            if not (modules := pathlib.Path("modules")).exists():
                modules.touch()
                os.kill(os.getppid(), signal.SIGKILL)  # Its Ray worker, which Ray then reports.
                signal.pause()
            modules.write_text(json.dumps([*sys.modules]))
            logging.getLogger("talker").debug("too fine")
            logging.getLogger("talker").info("learning from %s", "recordings")

        def act(self, observation):
            return self.rng.choice(observation["exits"].nonzero()[0])
"""
PROGRAM = """
    import logging, os, pathlib, sys, threading, time
    import alembic, ray, urllib3  # On import, each gives its own logger a handler.
    import tolman

    os.environ["DRIVER"] = str(os.getpid())
    logging.basicConfig(filename="log", format="%(name)s %(levelname)s %(message)s")
    logging.getLogger("talker").setLevel(logging.INFO)
    logging.getLogger("sqlalchemy.engine").addHandler(logging.NullHandler())

    def state():
        names = ("root", "talker", "ray", "mlflow", "alembic", "urllib3", "sqlalchemy.engine")
        loggers = map(logging.getLogger, names)
        return [(log.level, log.propagate, [*log.handlers]) for log in loggers]

    def speak():
        while not os.path.exists("modules"):
            time.sleep(0.02)
        logging.getLogger("program").warning("a cell is running")
        (job,) = ray._private.state.jobs()
        pathlib.Path("entrypoint").write_text(job["Entrypoint"])
        started = ray._private.worker.global_worker.node.all_processes
        pathlib.Path("processes").write_text(" ".join(started))

    before = state()
    threading.Thread(target=speak, daemon=True).start()
    assert tolman.run(sys.argv[1:-1]).succeeded
    assert state() == before, (before, state())
"""


@pytest.fixture(scope="module")
def small_run(tmp_path_factory, empty_store):
    """A user's program that runs a study on real Ray, with a password on its command line.

    It does so as under `uv run`, with a long TMPDIR, and with Ray told that memory is short.
    """
    folder = tmp_path_factory.mktemp("program")
    for name, text in (("talker.py", TALKER), ("program.py", PROGRAM)):
        (folder / name).write_text(textwrap.dedent(text))
    (folder / "runs").mkdir()
    shutil.copy(empty_store, folder / "runs/mlflow.db")
    words = ["experiment=t2_detour", "profile=smoke", "envs=[landmark_grid]", "agents=[]"]
    words += ["+agents.mine._target_=talker.Talker", "cluster.cpus=1", "opensesame"]
    scratch = tmp_path_factory.mktemp("the scratch folder of one job")
    variables = {"TMPDIR": str(scratch), "RAY_memory_usage_threshold": "0.001"}
    done = subprocess.run(
        [*under_uv(folder), sys.executable, "program.py", *words],
        cwd=folder,
        env=plain_environment(folder) | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )
    logs = [path for path in scratch.glob("ray/*/logs/**/*") if path.is_file()]
    ray_logs = "".join(path.read_text("latin-1") for path in logs)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=folder, out=done.stdout, err=done.stderr, ray_logs=ray_logs)


@pytest.mark.xdist_group("small_run")
class TestASmallRun:
    def test_ray_prints_nothing_though_a_worker_is_lost(self, small_run):
        assert small_run.err == ""
        assert not re.search(r"(?i)\bray(let)?\b|pid=|worker|warning", small_run.out)

    def test_the_command_line_is_hidden_from_ray(self, small_run):
        assert (small_run.folder / "entrypoint").read_text() == "tolman run"
        assert small_run.ray_logs
        assert "opensesame" not in small_run.ray_logs

    def test_ray_starts_no_monitor_or_dashboard(self, small_run):
        started = set((small_run.folder / "processes").read_text().split())
        assert started - {"reaper"} == {"gcs_server", "raylet"}

    def test_the_program_and_its_agent_reach_the_log_and_nothing_else_does(self, small_run):
        assert set((small_run.folder / "log").read_text().splitlines()) == {
            "program WARNING a cell is running",
            "talker INFO learning from recordings",
        }
        cells = [path.read_text() for path in small_run.folder.glob("runs/cells/*/*.json")]
        assert len(cells) == 3 * 2
        assert "learning from" not in "".join(cells)

    def test_uv_changes_nothing_about_where_cells_run(self, small_run):
        assert (small_run.folder / "modules").exists()  # And not in a copy of the folder.

    def test_a_cells_process_loads_only_core_and_execution(self, small_run):
        modules = json.loads((small_run.folder / "modules").read_text())
        parts = {name.split(".")[1] for name in modules if name.startswith("tolman.")}
        assert parts == {"api", "errors", "core", "execution"}
        assert {"ray", "mlflow", "hydra"}.isdisjoint(modules)


@pytest.mark.slow
def test_the_main_job_on_loopback_only(write, home, user, inline, tmp_path):
    write("my_module.py", MODULE)
    # With the usual exploration, since smoke's is too little for cscg to join the recordings.
    study_words = ["experiment=t2_detour", "profile=smoke", "test.settings.exploration=27", MINE]
    networks = ("dqn", "recurrent", "transformer")
    brief = [f"agents.{name}.settings.updates_per_step=0.01" for name in networks]
    trace = tmp_path / "trace"
    watch = [program("strace"), "-fqq", "--seccomp-bpf", "-e", "connect,bind,sendto", "-o", trace]
    done = subprocess.run(
        [*cut_off(), *watch, *LAUNCH, *study_words, *brief],
        env=user,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not re.search(r"(?i)\bray\b|pid=|trial|warning", done.stdout)

    study = tolman.load(next(home.glob("runs/t2_detour/*")))
    results = study.results.groupby("agent")
    assert set(results.groups) >= {"random", "q_learning", "dqn", "recurrent", "cscg", "mine"}
    means = results.score.mean()
    assert means["random"] < means["cscg"] <= means["oracle"] == 1
    assert results.updates.min()[["dqn", "recurrent"]].min() > 0
    assert set(statuses(home)) == {"FINISHED"}
    assert (home / "home seen").read_text() == user["HOME"]
    assert not [path for path in Path(user["HOME"]).rglob("*") if "ray" in path.name]

    two = ["agents=[cscg,dqn]", brief[0], "output_dir=inline"]
    here = tolman.run([*study_words, *inline, *two]).probes
    there = study.probes[study.probes.agent.isin(here.agent)]
    pd.testing.assert_frame_equal(
        *(t.sort_values("agent", kind="stable", ignore_index=True) for t in (here, there))
    )

    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
