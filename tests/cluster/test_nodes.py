"""Studies on a real cluster: a head and its nodes, which cannot see the driver's folders."""

import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import tolman
from launches import ROOT, WITNESS, launch, scores, starts, under_uv, unshared, wait_until, witness

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("nodes"),
    pytest.mark.usefixtures("blank_figures"),
]

SMALL = ["experiment=c2_memory", "agents=[]", "profile=smoke"]
PASSWORD = "opensesame"
MAP = """
    #############
    #a....#.....#
    #.###.#.###.#
    #.#...#...#.#
    #.#.#####.#.#
    #...........#
    ###.#.#.###.#
    #...#.#....a#
    #############
"""
TRAVELLER = """
    import os, subprocess
    from pathlib import Path

    from parts.bias import BIAS
    from witness import Witness

    class Traveller(Witness):
        def further(self):
            subprocess.run("weights/check", check=True)
            seen = [path for path in {hidden} if os.path.exists(path)]
            return {{"seen": seen, "gpus": os.environ.get("CUDA_VISIBLE_DEVICES")}}

        def act(self, observation):
            exits = observation["exits"].nonzero()[0]
            habit = self.rng.random() < BIAS + float(Path("weights/bias.txt").read_text())
            return exits[0] if habit else self.rng.choice(exits)
"""


class Nodes:
    def __init__(self, folder):
        self.driver, self.notes, home = (folder / name for name in ("driver", "notes", "home"))
        for path in (self.driver / "tmp", self.notes, home):
            path.mkdir(parents=True)
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.environment = os.environ | {
            "HOME": str(home),
            "RAY_TMPDIR": str(folder),  # A driver reaches its own node through a socket here.
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_AUTH_MODE": "token",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        ours = [ROOT / name for name in ("platform", "experiments", "agents", "envs", "conf")]
        mounts = [f"mount -t tmpfs none {shlex.quote(str(path))}" for path in (self.driver, *ours)]
        hide = " && ".join([*mounts, 'exec "$@"'])
        self.process = subprocess.Popen(
            [*unshared("mount", hide), sys.executable, Path(__file__).with_name("nodes.py")],
            cwd=home,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self._ready().split()[1]

    def tell(self, order):
        print(order, file=self.process.stdin, flush=True)
        self._ready()

    def launch(self, *words, **variables):
        """Start a driver, as under `uv run`."""
        environment = self.environment | {"TMPDIR": str(self.driver / "tmp")} | variables
        return launch([*words, f"cluster.address={self.address}"], environment, under_uv(Path()))

    def refusal(self, *words, **variables):
        driver = self.launch(*SMALL, *words, **variables)
        (error,) = driver.communicate()[1].splitlines()
        assert driver.returncode == 2, error
        return error

    def _ready(self):
        return next(line for line in self.process.stdout if line.startswith("ready"))


@pytest.fixture(scope="module")
def nodes():
    with tempfile.TemporaryDirectory() as folder:  # The path of a socket must be short.
        nodes = Nodes(Path(folder))
        try:
            yield nodes
        finally:
            nodes.process.communicate()


@pytest.fixture
def home(nodes, monkeypatch):
    folder = Path(tempfile.mkdtemp(prefix="café work", dir=nodes.driver))
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name in ("witness", "traveller", "parts", "parts.bias"):
        sys.modules.pop(name, None)


def test_another_ray_is_named(nodes, home):
    nodes.tell("claim_version 2.0.0")
    try:
        assert "Ray: 2.0.0" in nodes.refusal()
    finally:
        nodes.tell("claim_version own")


def test_a_wrong_token_is_named(nodes, home):
    assert "RAY_AUTH_TOKEN" in nodes.refusal(RAY_AUTH_TOKEN=secrets.token_hex(32))


def test_a_library_of_another_version_is_named(nodes, home, write):
    write("site-packages/simulator.py", "")
    write("site-packages/simulator-1.2.dist-info/METADATA", "Name: simulator\nVersion: 1.2")
    write("witness.py", WITNESS + "\n    import simulator")
    path = os.pathsep.join([str(home / "site-packages"), os.environ.get("PYTHONPATH", "")])
    error = nodes.refusal(*witness(nodes.notes), PYTHONPATH=path)
    assert "has simulator missing (here: 1.2)" in error


def test_a_cell_that_fits_no_node_is_refused(nodes, home):
    error = nodes.refusal("agents=[q_learning]", "agents.q_learning.resources.cpus=64")
    assert "asks for 64, but no node has more than 1" in error
    assert "cluster.can_grow" in error


@pytest.mark.parametrize("address", ["127.0.0.1:{port}", "ray://127.0.0.1:{port}", "127.0.0.1"])
def test_an_address_without_a_head_is_refused(command, address):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address.format(port=unused.getsockname()[1])
        result = command("run", *SMALL, f"cluster.address={address}")
    assert result.status == 2
    assert f"cannot join Ray at {address}" in result.err


def test_scores_are_one_machines_though_nodes_join_and_are_killed(nodes, home, write, inline):
    hidden = [str(write("maps/maze.txt", MAP)), str(ROOT / "platform/tolman")]
    write("witness.py", WITNESS)
    write("traveller.py", TRAVELLER.format(hidden=hidden))
    write("parts/bias.py", "BIAS = 0.1")
    write("weights/bias.txt", "0.2")
    write("weights/check", "#!/bin/sh").chmod(0o755)
    words = [
        *("experiment=t1_latent", "profile=smoke", "seeds=6", "agents=[]"),
        *("envs=[drawn]", f"envs.drawn.settings.path={hidden[0]}"),
        *witness(nodes.notes, "traveller.Traveller"),
        "+agents.mine.depends_on=[weights]",
        "+agents.mine.resources={gpus:1,memory_gb:0.5}",
    ]
    (nodes.notes / "hold").write_text("7")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        tracking = f"tracking.uri=http://ada:{PASSWORD}@127.0.0.1:{unused.getsockname()[1]}"
    driver = nodes.launch(*words, tracking, "cluster.can_grow=true")
    wait_until(lambda: list(home.glob("runs/cells/*/*.json")), driver)
    nodes.tell("add_gpu_nodes 2")  # Until now, none could take the traveller's cells.

    def held():
        return {note["pid"] for note in starts(nodes.notes) if note["held"]}

    wait_until(lambda: len(held()) == 2, driver)
    first, second = held()
    psutil.Process(first).parent().send_signal(signal.SIGKILL)
    nodes.tell(f"kill_node {second}")
    (nodes.notes / "hold").unlink()
    out, err = driver.communicate()
    assert (driver.returncode, err) == (0, ""), out

    notes = starts(nodes.notes)
    there = tolman.load(next(home.glob("runs/t1_latent/*")))
    here = tolman.run([*words, *inline, "output_dir=here"])
    assert there.manifest["id"] == here.manifest["id"]
    assert scores(there) == scores(here)
    assert {note["gpus"] for note in notes} == {"0"}
    logs = [path for path in nodes.notes.parent.glob("ray/*/logs/**/*") if path.is_file()]
    assert logs
    assert not any(PASSWORD in path.read_text("latin-1") for path in logs)

    assert [note["seen"] for note in notes] == [[]] * len(notes)
    assert starts(nodes.notes)[-1]["seen"] == hidden
