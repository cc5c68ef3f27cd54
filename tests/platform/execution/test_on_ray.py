"""The command as users run it: real Ray, RLlib and MLflow, in a process of its own."""

import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import tolman
from launches import LAUNCH, cut_off, statuses

MINE = "+agents.mine._target_=my_module.MyAgent"
MODULE = """
    import os, pathlib
    from tolman import Agent

    class MyAgent(Agent):
        def act(self, observation):
            pathlib.Path("home seen").write_text(os.environ["HOME"])
            return self.rng.integers(4)
"""


def test_the_main_job_on_loopback_only(write, home, user, inline, tmp_path):
    write("my_module.py", MODULE)
    study_words = ["experiment=t2_detour", "profile=smoke", MINE]
    trace = tmp_path / "trace"
    watch = ["strace", "-fqq", "--seccomp-bpf", "-e", "connect,bind,sendto", "-o", trace]
    watch = watch if shutil.which("strace") else []
    done = subprocess.run(
        [*cut_off(), *watch, *LAUNCH, *study_words], env=user, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert not re.search(r"(?i)\bray\b|pid=|trial|warning", done.stdout)

    study = tolman.load(next(home.glob("runs/t2_detour/*")))
    results = study.results.groupby("agent")
    assert set(results.groups) >= {"random", "q_learning", "dqn", "recurrent", "cscg", "mine"}
    assert results.score.mean()["oracle"] == results.score.mean()["cscg"] == 1
    assert results.updates.min()[["dqn", "recurrent"]].min() > 0
    assert set(statuses(home)) == {"FINISHED"}
    assert (home / "home seen").read_text() == user["HOME"]
    assert not [path for path in Path(user["HOME"]).rglob("*") if "ray" in path.name]

    here = tolman.run([*study_words, *inline, "agents=[cscg,dqn]", "output_dir=inline"]).probes
    there = study.probes[study.probes.agent.isin(here.agent)]
    pd.testing.assert_frame_equal(
        *(t.sort_values("agent", kind="stable", ignore_index=True) for t in (here, there))
    )

    if not watch:
        pytest.skip("all else passed, but strace is needed to see the sockets")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text()))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
