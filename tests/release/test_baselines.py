"""The published cells are those that this release would compute."""

import lzma
import random
import re
from dataclasses import replace
from functools import cache
from statistics import fmean

import pytest

from tolman.core.cell import hash_of
from tolman.core.imports import library_versions
from tolman.execution.worker import execute
from tolman.planning.request import make_plan
from tolman.storage.published import FOLDER, portable, read
from tolman.study.packing import thinned
from tolman.study.published import Worlds
from tolman.study.stages import planned_jobs

STUDIES = sorted(path.name for path in FOLDER.iterdir())

SAMPLES = {"battery": (6, 3)}
"""The cells that are run again, of agents without torch and with it. Other studies give one."""
MOST_SECONDS = 2
"""Of a sampled cell's agent. HALMA and Conan give none: their worlds alone take longer."""


@cache
def shipped(name):
    """The study's published cells, and the jobs that it has today, each by the same hash."""
    files = [read(path) for path in sorted((FOLDER / name).iterdir())]
    entries = {hash_of(entry.cell): entry for _, own in files for entry in own}
    plan = make_plan([*files[0][0], "baselines=published", "dry_run=true"])
    return entries, {hash_of(portable(job.cell)): job for job in planned_jobs(plan)}


def mend(name):
    return f"run `python docs/results.py {name}`, and commit what it writes"


def test_they_stay_under_five_megabytes():
    assert 0 < sum(path.stat().st_size for path in FOLDER.glob("*/*")) < 5_000_000


@pytest.mark.slow
def test_none_names_a_folder_of_its_machine():
    for path in FOLDER.glob("*/*"):
        assert not re.search(rb'[" ]/\w+/', lzma.decompress(path.read_bytes())), path


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_they_are_exactly_the_cells_that_their_study_has_today(home, name):
    entries, jobs = shipped(name)
    stale = {entries[key].cell["agent"]["target"] for key in entries.keys() - jobs.keys()}
    missing = {jobs[key].agent for key in jobs.keys() - entries.keys()}
    assert not stale | missing, f"a version or a setting has changed: {mend(name)}"


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n in STUDIES if not n.startswith(("halma", "conan"))])
def test_a_sample_is_computed_again(home, name):
    """Agents without torch must give the same records.

    Networks round otherwise on each kind of processor, and then act otherwise. They must have had
    the same worlds and steps, and about the same mastery.
    """
    entries, jobs = shipped(name)
    exact, networks = [], []
    wanted = dict(zip((False, True), SAMPLES.get(name, (1, 0)), strict=True))
    random.Random(0).shuffle(keys := sorted(entries.keys() & jobs.keys()))
    for key in keys[:300]:
        job, theirs = jobs[key], entries[key].outcome
        if job.cell.pretraining or not is_quick(theirs):
            continue
        sample = networks if (has_torch := uses_torch(job.cell.agent.module)) else exact
        if len(sample) < wanted[has_torch]:
            assert Worlds().digest(job.cell) == entries[key].world, f"{job.id}: {mend(name)}"
            sample.append((job, execute(job.cell), theirs))

    assert len(exact) == wanted[False]
    for job, ours, theirs in exact:
        assert behaviour(job, ours, theirs) == behaviour(job, theirs, theirs), job.id
    for job, ours, theirs in networks:
        assert given(ours) == given(theirs), job.id
    if networks:
        gaps = [learned(job, ours) - learned(job, theirs) for job, ours, theirs in networks]
        assert abs(fmean(gaps)) <= 0.4  # One cell of the three may fail outright.


@cache
def uses_torch(module):
    return "torch" in library_versions([module])


def learned(job, outcome):
    """The home tests of habit and of memory have only a score."""
    return outcome.measure("score" if job.stage == "home" else "mastery")


def is_quick(outcome):
    record = outcome.record
    return record and sum(arm.cpu_seconds for arm in record.arms.values()) < MOST_SECONDS


def behaviour(job, outcome, theirs):
    """Its record, thinned as theirs is, without times and the measures of representations."""
    filmed = any(p.actions for arm in theirs.record.arms.values() for p in arm.probes)
    record = thinned(job.cell, outcome, filmed_seeds=job.cell.seeds.seed + filmed).record
    arms = {n: replace(arm, cpu_seconds=0, representation=None) for n, arm in record.arms.items()}
    return repr(replace(record, arms=arms))  # In which NaN equals itself.


def given(outcome):
    """What no agent's actions decide: each phase's budget and recordings, and the layouts."""
    return {
        name: (arm.fingerprints, [replace(p, used=0) if p.is_episode else p for p in arm.phases])
        for name, arm in outcome.record.arms.items()
    }
