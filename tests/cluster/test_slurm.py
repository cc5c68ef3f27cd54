"""cluster/slurm.sh and Hydra's submitit_slurm, on a real Slurm."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import tolman
from cluster.slurm_site import Site
from launches import WITNESS, launch, scores, starts, statuses, wait_until, witness

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slurm")]

SMALL = ["experiment=c2_memory", "agents=[]", "profile=smoke"]
LODGER = """
    import os
    import socket

    from witness import Witness

    class Lodger(Witness):
        def __init__(self, observation_space, action_space, seed, notes: str, seconds=0.0):
            self.seconds = seconds
            super().__init__(observation_space, action_space, seed, notes, seconds)

        def further(self):
            return {
                "node": socket.gethostname(),
                "home": os.environ["HOME"],
                "token": os.environ.get("RAY_AUTH_TOKEN"),
                "seconds": self.seconds,
            }
"""


@pytest.fixture(scope="module")
def site():
    with tempfile.TemporaryDirectory() as folder:  # The path of a socket must be short.
        site = Site(Path(folder))
        try:
            yield site
        finally:
            site.process.communicate()


@pytest.fixture
def home(site, monkeypatch):
    folder = Path(tempfile.mkdtemp(prefix="café work", dir=site.folder))
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    site.run("scancel", "--me")
    for name in ("witness", "lodger"):
        sys.modules.pop(name, None)
    assert site.stray_calls() == 0


@pytest.fixture
def study(home, write):
    write("witness.py", WITNESS)
    write("lodger.py", LODGER)
    (home / "notes").mkdir()
    return [*SMALL, *witness(home / "notes", "lodger.Lodger")]


def stored(home):
    return {path: path.stat().st_mtime_ns for path in home.glob("runs/cells/*/*.json")}


def test_a_study_on_two_nodes_resumes_after_scancel_and_at_its_time_limit(
    site, home, study, tracked, inline, blank_figures
):
    notes, words = home / "notes", [*study, "seeds=8"]

    def submit_and_hold():
        """A job that has stored some more of the agent's cells, and is stuck on both nodes."""
        before = len(starts(notes))
        (notes / "hold").write_text(str(before + 2))
        job = site.submit(*words)
        job.reach(lambda: len({n["node"] for n in starts(notes)[before:] if n["held"]}) == 2)
        finished = sum(not note["held"] for note in starts(notes))
        job.reach(lambda: sum("Lodger" in path.read_text() for path in stored(home)) == finished)
        return job

    job = submit_and_hold()
    kept = stored(home)
    token = starts(notes)[0]["token"]
    assert len(token) == 64
    assert not any(token in line for line in site.command_lines())
    site.run("scancel", job.number)
    assert job.end()[0] == "CANCELLED"
    assert "Traceback" not in job.log

    job = submit_and_hold()
    kept = stored(home) | kept
    job.update("TimeLimit=3")  # So the signal is due, and Slurm sends it within half a minute.
    job.reach(lambda: job["Restarts"] == "1" and job["JobState"] == "PENDING")
    (notes / "hold").unlink()
    job.update("TimeLimit=60", "StartTime=now")  # A requeued job would wait for two minutes.
    assert job.end() == ("COMPLETED", 0), job.log
    assert job.log.count("Ray is up on node[1-2]") == 2
    assert "Traceback" not in job.log
    assert "error" not in job.log.rpartition("Ray is up")[2]
    assert site.leftovers() == []
    assert "RUNNING" not in statuses(home)

    assert kept.items() < stored(home).items()
    finished = Counter(note["seed"] for note in starts(notes) if not note["held"])
    assert list(finished.values()) == [1] * 8
    held = Counter(note["node"] for note in starts(notes) if note["held"])
    assert held == {"node1": 2, "node2": 2}  # One a run, for Slurm gave each node one CPU.
    assert {note["home"] for note in starts(notes)} == {site.environment["HOME"]}

    (folder,) = home.glob("runs/c2_memory/*")
    there = tolman.load(folder)
    assert there.manifest["config"]["timeout"] == 30 * 60
    assert scores(there) == scores(tolman.run([*words, *inline, "output_dir=here"]))


def test_a_sweep_runs_as_slurm_jobs_and_outlasts_one_that_runs_out_of_time(
    site, home, study, tracked, inline, blank_figures
):
    key = "agents.mine.settings.seconds"
    words = ["-m", *study, "seeds=1", f"+{key}=900,0,0.01"]
    words += ["hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=9"]
    driver = launch(words, site.environment, site.inside())
    wait_until(lambda: any(note["seconds"] == 900 for note in starts(home / "notes")), driver)
    array = site.run("squeue", "--noheader", "--format=%F").split()[0]
    site.run("scancel", "--signal=USR2", f"{array}_0")  # As Slurm does near the limit.
    out, err = driver.communicate(timeout=300)
    assert driver.returncode == 1, out + err
    assert "seconds=900 gave no study: its job ran out of time" in out
    assert {note["node"] for note in starts(home / "notes")} == {"node1", "node2"}

    (path,) = home.glob("runs/sweeps/*/sweep.csv")
    table = pd.read_csv(path)
    assert list(table[key]) == [0] * 3 + [0.01] * 3
    here = tolman.run([*study, *inline, "seeds=1", f"+{key}=0", "output_dir=here"])
    assert scores(tolman.load(home / "runs" / table.study[0])) == scores(here)


STAND_INS = {
    "python": '[[ $SLURMD_NODENAME == "$BROKEN" ]] && echo || echo head:1',
    "tolman": """
        [[ $* != *--cfg* ]] || PATH=${PATH#*:} exec tolman "$@"
        echo "tolman $*"
        [[ -z $STATUS ]] || exit "$STATUS"
        trap 'exit "${STATUS_ON_TERM:-130}"' TERM
        echo working
        while true; do sleep 0.1; done
    """,
}


@pytest.fixture
def submit(site, home, write):
    """For the script's rarer endings, Slurm is real but Ray and the driver are stand-ins."""
    for name, body in STAND_INS.items():
        write(f"bin/{name}", f"#!/usr/bin/env bash\n{body}").chmod(0o755)
    path = f"{home / 'bin'}:{site.environment['PATH']}"
    return lambda *words, **more: site.submit(*SMALL, *words, PATH=path, **more)


@pytest.mark.parametrize(
    ("variables", "status", "said"),
    [
        pytest.param({}, 130, "No cell was stored in this run", id="hung"),
        pytest.param({"TOLMAN_MAX_REQUEUES": "0"}, 130, "after 0 requeues", id="too often"),
        pytest.param({"STATUS_ON_TERM": "0"}, 0, "working", id="done just in time"),
    ],
)
def test_a_job_is_not_requeued_in_vain(site, submit, write, variables, status, said):
    write("runs/cells/00/of-another-study.json", "")
    old = write("my runs/cells/00/of-an-earlier-run.json", "")
    site.run("touch", "--date=1 minute ago", old)
    job = submit("output_dir=my runs", **variables)
    job.reach(lambda: "working" in job.log)
    site.run("touch", "runs/cells/00/of-another-study.json")
    site.run("scancel", "--batch", "--signal=USR1", job.number)
    job.reach(lambda: said in job.log or job["Restarts"] != "0")
    assert job["Restarts"] == "0"
    assert job.end()[1] == status


@pytest.mark.parametrize(("limit", "first"), [("4:00:00", "timeout=7200"), ("UNLIMITED", SMALL[0])])
def test_a_cell_gets_less_time_than_its_job_whose_status_is_the_studys(submit, limit, first):
    job = submit(options=[f"--time={limit}", "--nodes=1"], STATUS="2")
    assert job.end() == ("FAILED", 2)
    assert f"tolman run {first} " in job.log


@pytest.mark.parametrize("node", ["node1", "node2"])
def test_no_study_starts_unless_ray_does_on_every_node(submit, node):
    job = submit(BROKEN=node)
    assert job.end() == ("FAILED", 1)
    assert "Ray did not start" in job.log
    assert "tolman run" not in job.log
