"""cluster/slurm.sh among stand-ins."""

import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from launches import program
from tolman.planning.request import make_plan

CLUSTER = Path(__file__).parents[2] / "cluster"


def planned(line):
    """The config of a `tolman run`, and the output_dir that it names, which is not here."""
    command, verb, *overrides = shlex.split(line)
    assert (command, verb) == ("tolman", "run")
    output_dir = dict(override.split("=", 1) for override in overrides)["output_dir"]
    return make_plan([*overrides, "output_dir=runs"]).config, output_dir


STAND_INS = {
    "hostname": "echo 127.0.0.1 ::1",
    "scontrol": "",
    "srun": 'while [[ $1 == --* ]]; do shift; done; exec "$@"',
    "ray": """
        echo "$RAY_AUTH_MODE $RAY_AUTH_TOKEN" >>tokens
        while [[ -e slow-start ]]; do sleep 0.02; done
        exit "${RAY_STATUS:-0}"
    """,
    "tolman": """
        [[ -z $STATUS ]] || exit "$STATUS"
        trap 'sleep 0.1; echo stopped >>calls; exit "${STATUS_ON_TERM:-130}"' TERM
        echo working >>calls
        while true; do sleep 0.02; done
    """,
}


class Job:
    """slurm.sh on three nodes, among stand-ins that note how they are called."""

    def __init__(self, folder, variables):
        self.folder = folder
        environment = {
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "SLURM_JOB_ID": "42",
            "SLURM_JOB_NUM_NODES": "3",
            "SLURMD_NODENAME": "first",
        }
        (folder / "calls").write_text("")
        self.process = subprocess.Popen(
            [CLUSTER / "slurm.sh", "experiment=t2_detour", "output_dir=my runs"],
            cwd=folder,
            env=environment | {name: str(value) for name, value in variables.items()},
            start_new_session=True,
        )

    def calls(self, start=""):
        lines = (self.folder / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(start)]

    def reach(self, call):
        deadline = time.monotonic() + 30
        while not self.calls(call):
            assert time.monotonic() < deadline, self.calls()
            time.sleep(0.02)

    def end(self, *signals):
        for number in signals:
            self.process.send_signal(number)
        return self.process.wait(30)


@pytest.fixture
def submit(tmp_path):
    """Its tests are slow ones, since the script needs a recent bash and GNU coreutils."""
    program("bash")
    program("timeout")
    (tmp_path / "bin").mkdir()
    for name, body in STAND_INS.items():
        path = tmp_path / "bin" / name
        path.write_text(f'#!/usr/bin/env bash\necho "{name} ${{*@Q}}" >>calls\n{body}\n')
        path.chmod(0o755)
    jobs = []

    def submit(**variables):
        jobs.append(Job(tmp_path, variables))
        return jobs[-1]

    yield submit
    for job in jobs:
        with suppress(ProcessLookupError):
            os.killpg(job.process.pid, signal.SIGKILL)


@pytest.mark.slow
def test_near_its_time_limit_a_job_requeues_and_then_runs_the_same_command(submit, home):
    first = submit()
    first.reach("working")
    first.reach("ray 'start' '--address=127.0.0.1:6379'")
    assert first.end(signal.SIGUSR1) == 130
    assert first.calls()[-2:] == ["stopped", "scontrol 'requeue' '42'"]
    assert "'--nodes=2' '--ntasks=2' '--exclude=first'" in first.calls("srun")[0]
    (line,) = first.calls("tolman")
    config, output_dir = planned(line)
    assert (config.cluster.address, output_dir) == ("127.0.0.1:6379", "my runs")

    second = submit(SLURM_RESTART_COUNT=1, STATUS=0)
    assert second.end() == 0
    assert second.calls("tolman") == [line]


def test_slurm_is_asked_for_the_signal_and_the_requeue_that_the_script_relies_on():
    header = (CLUSTER / "slurm.sh").read_text().partition("\nset ")[0]
    for option in ("--signal=B:USR1@", "--requeue", "--open-mode=append"):
        assert f"\n#SBATCH {option}" in header


@pytest.mark.slow
def test_the_nodes_share_a_token_that_is_on_no_command_line(submit, tmp_path):
    job = submit()
    job.reach("working")
    while len(tokens := (tmp_path / "tokens").read_text().splitlines()) < 2:
        job.reach("ray 'start' '--address")
    head, worker = tokens
    assert head == worker
    assert re.fullmatch("token [0-9a-f]{64}", head)
    assert head.split()[1] not in "".join(job.calls())


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, 1, 2, 130])
def test_a_study_that_ends_by_itself_is_not_requeued(submit, status):
    job = submit(STATUS=status, SLURM_JOB_NUM_NODES=1)
    assert job.end() == status
    assert job.calls("scontrol") == job.calls("srun") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("signals", "variables", "status"),
    [
        pytest.param([signal.SIGTERM], {}, 130, id="cancelled or preempted"),
        pytest.param([signal.SIGTERM, signal.SIGUSR1], {}, 130, id="cancelled near the limit"),
        pytest.param([signal.SIGUSR1], {"STATUS_ON_TERM": 0}, 0, id="done just in time"),
        pytest.param([signal.SIGUSR1], {"STATUS_ON_TERM": 2}, 2, id="bad input"),
        pytest.param([signal.SIGUSR1], {"SLURM_RESTART_COUNT": 20}, 130, id="too often"),
    ],
)
def test_a_signal_stops_the_driver_without_a_requeue(submit, signals, variables, status):
    job = submit(**variables)
    job.reach("working")
    assert job.end(*signals) == status
    assert job.calls("stopped")
    assert not job.calls("scontrol")


@pytest.mark.slow
def test_a_time_limit_that_comes_while_ray_starts_is_not_missed(submit, tmp_path):
    (tmp_path / "slow-start").touch()
    job = submit()
    job.reach("ray")
    job.process.send_signal(signal.SIGUSR1)
    (tmp_path / "slow-start").unlink()
    assert job.end() == 130
    assert job.calls("scontrol")
    assert not job.calls("tolman")


@pytest.mark.slow
def test_no_study_starts_without_a_head(submit):
    job = submit(RAY_STATUS=1)
    assert job.end() == 1
    assert job.calls("tolman") == job.calls("scontrol") == []
