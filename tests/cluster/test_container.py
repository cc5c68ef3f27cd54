"""A container's limits, as the files through which Linux shows them."""

import subprocess
import sys

import pytest

from launches import unshared

PROGRAM = """
import os
from tolman.planning.preflight import local_cpus

os.cpu_count, os.sched_getaffinity = lambda: 64, lambda pid: set(range(64))
print(local_cpus())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        pytest.param("echo 200000 100000 >cpu.max", 2, id="cgroup v2"),
        pytest.param(
            "mkdir cpu; echo 50000 >cpu/cpu.cfs_quota_us; echo 100000 >cpu/cpu.cfs_period_us",
            1,
            id="half a CPU in cgroup v1",
        ),
    ],
)
def test_a_study_keeps_to_its_containers_quota_on_a_host_of_64_cores(files, cpus):
    container = f'mount -t tmpfs none /sys/fs/cgroup && (cd /sys/fs/cgroup; {files}) && exec "$@"'
    command = [*unshared("mount", container), sys.executable, "-c", PROGRAM]
    assert int(subprocess.check_output(command)) == cpus
