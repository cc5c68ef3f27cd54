"""The command in a process of its own, and an agent that lets a test watch its cells."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
LAUNCH = [sys.executable, str(ROOT / "launch.py")]
PACKAGES = {
    "ip": "iproute2",
    "munged": "munge",
    "node": "nodejs",
    "nsenter": "util-linux",
    "sbatch": "slurm-client",
    "timeout": "coreutils",
    "unshare": "util-linux",
    "taskset": "util-linux",
}

WITNESS = '''
    import json, os, time
    from pathlib import Path

    from tolman import Agent

    class Witness(Agent):
        """Notes each start in `notes`. After as many as the file `hold` says, it waits."""

        def __init__(self, observation_space, action_space, seed, notes: str, seconds=0.0):
            super().__init__(observation_space, action_space, seed)
            self.notes = Path(notes)
            held = self.held()
            note = {"seed": seed, "pid": os.getpid(), "held": held, **self.further()}
            with (self.notes / "starts").open("a") as file:
                file.write(json.dumps(note) + "\\n")
            time.sleep(seconds)
            while held and self.held():
                time.sleep(0.05)

        def further(self):
            return {}

        def held(self):
            try:
                free = int((self.notes / "hold").read_text())
                return len((self.notes / "starts").read_text().splitlines()) >= free
            except FileNotFoundError:
                return False

        def act(self, observation):
            return self.rng.choice(observation["exits"].nonzero()[0])
'''


def witness(notes, target="witness.Witness"):
    """The overrides that enter it."""
    return [
        f"+agents.mine._target_={target}",
        f"+agents.mine.settings.notes={notes}",
        "+agents.mine.untracked=[notes]",
    ]


def starts(notes):
    path = notes / "starts"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def wait_until(condition, driver, seconds=180, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert driver.poll() is None, driver.communicate()
        assert time.monotonic() < deadline
        time.sleep(pause)


def under_uv(folder):
    """The words before a command that give it the parent by which Ray knows `uv run`."""
    (folder / "run").write_text('"$@"; exit')
    return ["bash", "-c", 'exec -a uv sh run "$@"', "-"]


def plain_environment(home):
    """The environment of a user who has switched nothing off."""
    ours = re.compile("RAY_|MLFLOW_|DO_NOT|PYTEST|CI$")
    kept = {name: value for name, value in os.environ.items() if not ours.match(name)}
    return kept | {"HOME": str(home)}


def launch(words, environment, prefix=()):
    """It leads a process group, as a command in a terminal does."""
    return subprocess.Popen(
        [*prefix, *LAUNCH, *words],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def survivors(folder, among=None):
    """The processes that still work in the folder after ten seconds, however they were orphaned."""
    deadline = time.monotonic() + 10
    while True:
        left = [
            process.info["cmdline"]
            for process in psutil.process_iter(["cwd", "cmdline"])
            if process.info["cwd"] == str(folder) and process.pid != os.getpid()
            if among is None or process.pid in among
        ]
        if not left or time.monotonic() > deadline:
            return left
        time.sleep(0.1)


def program(name):
    """The path of a program that a slow test needs. Without it, the test fails."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert path, f"this test needs {name}: install the Debian package {PACKAGES.get(name, name)}"
    return path


def unshared(kind, script):
    """The words before a command that run it in a new namespace, through a shell `script`."""
    program({"net": "ip", "mount": "mount"}[kind])
    prefix = [program("unshare"), "--map-root-user", f"--{kind}"]
    tried = subprocess.run([*prefix, "true"], capture_output=True, text=True)
    assert not tried.returncode, f"this test needs user and {kind} namespaces: {tried.stderr}"
    return [*prefix, "sh", "-c", script, "-"]


def cut_off():
    """A network of loopback alone: a stray call is seen, but stays in."""
    return unshared("net", 'ip link set lo up && exec "$@"')


def statuses(home, stage=None):
    from mlflow import MlflowClient  # Only after conftest.py has switched its telemetry off.

    client = MlflowClient(f"sqlite:///{home}/runs/mlflow.db")
    ids = [experiment.experiment_id for experiment in client.search_experiments()]
    return [run.info.status for run in client.search_runs(ids, stage and f"tags.stage = '{stage}'")]


def scores(study):
    """All that a study measured, in an order of its own and without the times."""
    order = ["env", "agent", "seed", "world", "condition"]
    return [
        table.sort_values(order, kind="stable").drop(columns=drop).to_csv(index=False)
        for table, drop in ((study.results, ["cpu_seconds"]), (study.probes, []))
    ]
