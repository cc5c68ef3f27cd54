"""A real Slurm in namespaces of its own, and the jobs that are submitted to it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import psutil

from launches import ROOT, plain_environment, program, wait_until


class Site:
    """Two nodes of one CPU each, and a login node. Its user has a long TMPDIR."""

    def __init__(self, folder):
        for name in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "mount", "nsenter"):
            program(name)
        self.folder = folder
        self.environment = plain_environment(folder / "user") | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "SLURM_CONF": str(folder / "slurm.conf"),
            "TMPDIR": str(folder / ("scratch-of-a-job-" * 6)),
        }
        for name in ("HOME", "TMPDIR"):
            Path(self.environment[name]).mkdir()
        namespaces = ["--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        script = Path(__file__).with_suffix(".sh")
        self.process = subprocess.Popen(
            [program("unshare"), *namespaces, script, folder, ROOT, sys.prefix],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout.readline() == "ready\n"
        (self.first,) = psutil.Process(self.process.pid).children()

    def inside(self):
        """The words before a command that run it on the login node, in this working directory."""
        kinds = ["--user", "--net", "--mount", "--pid", "--uts"]
        enter = ["nsenter", f"--target={self.first.pid}", *kinds, "--preserve-credentials"]
        return [*enter, "unshare", "--map-user=daemon", "--map-group=daemon", f"--wd={Path.cwd()}"]

    def run(self, *words, **variables):
        environment = self.environment | variables
        return subprocess.check_output([*self.inside(), *words], env=environment, text=True).strip()

    def submit(self, *words, options=(), **variables):
        script = ROOT / "cluster/slurm.sh"
        return Job(self, self.run("sbatch", "--parsable", *options, script, *words, **variables))

    def command_lines(self):
        inside = {process.pid for process in self.first.children(recursive=True)}
        every = psutil.process_iter(["cmdline"])
        return [" ".join(each.info["cmdline"] or []) for each in every if each.pid in inside]

    def leftovers(self):
        """The Python and Ray processes that still run, and Tolman's files in the nodes' /tmp."""
        running = [line for line in self.command_lines() if re.search("python|ray", line)]
        return running + list(self.folder.glob("node*/tmp/tolman-*"))

    def stray_calls(self):
        """How often the kernel was asked for a route to anywhere but loopback."""
        net = Path(f"/proc/{self.first.pid}/net")
        names, counts = map(str.split, (net / "snmp").read_text().splitlines()[:2])
        return int(counts[names.index("OutNoRoutes")])


class Job:
    def __init__(self, site, number):
        self.site, self.number = site, number

    def __getitem__(self, field):
        shown = self.site.run("scontrol", "show", "job", self.number)
        return re.search(rf"\b{field}=(\S+)", shown)[1]

    @property
    def log(self):
        path = Path(f"tolman-{self.number}.log")
        return path.read_text() if path.exists() else ""

    def update(self, *settings):
        self.site.run("scontrol", "update", f"JobId={self.number}", *settings)

    def reach(self, condition):
        wait_until(condition, self, pause=0.5)

    def end(self):
        """Its state and exit status, once Slurm has cleared it away."""
        wait_until(self.poll, self.site.process, pause=0.5)
        return self["JobState"], int(self["ExitCode"].split(":")[0])

    def poll(self):
        """As a process's, for `wait_until`. So is `communicate`."""
        return self["JobState"] not in ("PENDING", "RUNNING", "COMPLETING") or None

    def communicate(self):
        return self.log
