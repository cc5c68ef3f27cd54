"""Stored results are only comparable between releases while a seed gives the same world."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium

from cells import arms, phases
from tolman_experiments.phases import Probe, Replay


def fingerprints():
    found = {}
    for name in ("AliasedGrid", "LandmarkGrid", "GrowingMaze", "Relational", "Series"):
        env = gymnasium.make(f"tolman/{name}-v0", render_mode="ansi")
        env.reset(seed=7)
        found[name] = f"{env.unwrapped.fingerprint} {short(env.render())}"
    for test in ("t1_latent", "t2_detour", "t3_shortcut", "t4_transfer", "t5_transitive"):
        arm = arms(test, "relational" if test == "t5_transitive" else "aliased_grid", 7)["main"]
        episodes = [recording.episode for recording in phases(arm, Replay)[0].recordings]
        seen = [[column.tolist() for column in e.observations.values()] for e in episodes]
        found[test] = short(json.dumps([seen, [probe.lead_in for probe in phases(arm, Probe)]]))
    return found


def short(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def test_seeds_give_the_stored_worlds_in_another_process():
    here = Path(__file__)
    path = os.pathsep.join([str(here.parents[1]), *sys.path])
    env = os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "random"}
    printed = subprocess.check_output([sys.executable, here], env=env)
    assert json.loads(printed) == json.loads(here.with_name("fingerprints.json").read_text())


if __name__ == "__main__":
    print(json.dumps(fingerprints(), indent=2))
