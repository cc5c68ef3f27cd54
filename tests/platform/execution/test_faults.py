"""Signals, crashes, hangs and a full disk lose no finished cell, and change no score."""

import json
import os
import random
import shutil
import signal
import time
from collections import Counter

import pytest

import tolman
from launches import (
    WITNESS,
    launch,
    program,
    scores,
    starts,
    statuses,
    survivors,
    unshared,
    wait_until,
    witness,
)
from tolman.cli.interrupts import interruptible
from tolman_experiments.seeds import Seeds

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_figures")]

SMALL = ["experiment=c2_memory", "agents=[]", "worlds=1", "test.settings.trials=10"]
UNRULY = """
    import ctypes, os, signal, subprocess
    from tolman_agents.random import RandomAgent

    class Exits(RandomAgent):
        def act(self, observation):
            os._exit(3)

    class Crashes(RandomAgent):
        def act(self, observation):
            ctypes.string_at(0)

    class Swells(RandomAgent):
        def act(self, observation):
            os.kill(os.getpid(), signal.SIGKILL)  # As Linux does when memory is full.

    class Hangs(RandomAgent):
        def act(self, observation):
            while True:
                try:
                    sum(range(1000))
                except Exception:
                    pass

    class Litters(RandomAgent):
        def learn(self, episodes):
            subprocess.Popen(["sleep", "600"])
"""


@pytest.fixture
def words(write, tmp_path):
    write("witness.py", WITNESS)
    return [*SMALL, *witness(tmp_path)]


def stored(home):
    return {path: path.stat().st_mtime_ns for path in home.glob("runs/cells/*/*.json")}


def stored_seeds(home):
    """The seeds that the witness was given in its stored cells."""
    cells = [json.loads(path.read_text())["cell"] for path in stored(home)]
    own = [cell for cell in cells if cell["agent"]["target"] == "witness.Witness"]
    return {Seeds(**cell["seeds"]).integer("agent") for cell in own}


def the_study(home):
    (path,) = home.glob("runs/*/*/manifest.json")
    return tolman.load(path.parent)


@pytest.mark.parametrize(
    ("send", "number", "cluster"),
    [
        (os.killpg, signal.SIGINT, "local"),
        (os.kill, signal.SIGTERM, "inline"),
        (os.killpg, signal.SIGHUP, "inline"),
    ],
    ids=["Ctrl-C", "SIGTERM", "SIGHUP"],
)
def test_an_interrupted_study_leaves_nothing_running_and_resumes(
    words, home, user, tracked, tmp_path, send, number, cluster
):
    (tmp_path / "hold").write_text("3")
    driver = launch([*words, f"cluster={cluster}"], user, ["env", "--default-signal=INT,HUP"])
    wait_until(lambda: len(starts(tmp_path)) > 3 and stored_seeds(home), driver)
    send(driver.pid, number)
    assert driver.communicate()[1].splitlines() == [
        "Interrupted. Finished cells are kept: the same command resumes."
    ]
    assert driver.returncode == 130
    assert survivors(home) == []
    assert statuses(home, "study") == ["KILLED"]
    assert "RUNNING" not in statuses(home)

    kept = stored(home)
    (tmp_path / "hold").unlink()
    assert len(tolman.run([*words, "cluster=inline"]).results) == 15
    assert kept.items() <= stored(home).items()
    assert set(statuses(home)) == {"FINISHED"}


def test_after_sigkill_at_random_moments_only_cells_in_flight_are_repeated(
    words, home, user, tracked, inline, tmp_path
):
    words = [*words, "seeds=14", "+agents.mine.settings.seconds=0.3"]
    moments = random.Random(0)
    for cluster, workers in (("cluster.cpus=2", 2), ("cluster=inline", 1)):
        safe, before = stored_seeds(home), len(starts(tmp_path))
        driver = launch([*words, cluster], user)
        enough = before + moments.randint(2, 4)
        wait_until(lambda n=enough: len(starts(tmp_path)) >= n, driver)
        time.sleep(moments.uniform(0, 0.4))
        driver.kill()
        driver.communicate()
        assert survivors(home, among={note["pid"] for note in starts(tmp_path)}) == []
        ran = Counter(note["seed"] for note in starts(tmp_path)[before:])
        assert safe.isdisjoint(ran)
        assert set(ran.values()) == {1}
        assert len(ran.keys() - stored_seeds(home)) <= workers

    deadline = time.monotonic() + 120
    while statuses(home, "study") != ["KILLED"]:  # The writer outlives its driver, and says so.
        assert time.monotonic() < deadline
        time.sleep(0.2)

    driver = launch([*words, "cluster=inline"], user)
    wait_until(lambda: statuses(home, "agent"), driver)  # While it reports and mirrors.
    driver.kill()
    driver.communicate()

    before = starts(tmp_path)
    resumed = tolman.run([*words, "cluster=inline"])
    assert starts(tmp_path) == before
    assert statuses(home) == ["FINISHED"] * (1 + 3 + 3 * 14)
    undisturbed = tolman.run([*words[:-1], *inline, "output_dir=undisturbed"])
    assert scores(resumed) == scores(undisturbed)


@pytest.mark.usefixtures("no_mlflow")
def test_on_one_cpu_crashes_and_a_hang_fail_alone_and_leave_no_process(
    write, home, user, tracked, inline
):
    write("unruly.py", UNRULY)
    names = ("Exits", "Crashes", "Swells", "Hangs", "Litters")
    unruly = [f"+agents.{name}._target_=unruly.{name}" for name in names]
    words = [*SMALL, "profile=smoke", "seeds=1"]
    one_cpu = [program("taskset"), "--cpu-list", str(min(os.sched_getaffinity(0)))]
    driver = launch([*words, "agents=[q_learning]", *unruly, "timeout=5"], user, one_cpu)
    out, err = driver.communicate()
    assert (driver.returncode, err) == (1, "")
    assert "raylet" not in out
    assert survivors(home) == []

    study = the_study(home)
    errors = {failure["agent"]: failure["error"] for failure in study.failures}
    assert errors.keys() == {"Exits", "Crashes", "Swells", "Hangs"}
    assert errors["Exits"].endswith("ended with status 3")
    assert errors["Crashes"].endswith("ended with SIGSEGV")
    assert "killed 3 times, as for lack of memory" in errors["Swells"]
    assert "stopped after 5 s" in errors["Hangs"]
    assert all("unruly.py" in errors[name] for name in ("Crashes", "Hangs"))

    twin = "+agents.Litters._target_=tolman_agents.random.RandomAgent"
    calm = tolman.run([*words, *inline, twin, "agents=[q_learning]", "output_dir=calm"])
    assert scores(study) == scores(calm)


@pytest.mark.usefixtures("no_mlflow")
def test_the_order_of_agents_changes_no_score(home, inline):
    forth, back = (
        tolman.run([*SMALL, *inline, "profile=smoke", f"agents=[{order}]", f"output_dir={n}"])
        for n, order in enumerate(["q_learning,dqn,cml", "cml,dqn,q_learning"])
    )
    assert list(forth.results.agent) != list(back.results.agent)
    assert scores(forth) == scores(back)


@pytest.mark.usefixtures("no_mlflow")
def test_a_hang_is_stopped_inline_too(write, inline):
    write("unruly.py", UNRULY)
    hangs = "+agents.mine._target_=unruly.Hangs"
    (failure,) = tolman.run([*SMALL, *inline, "seeds=1", hangs, "timeout=1"]).failures
    assert 'unruly.py", line' in failure["error"]
    assert "stopped after 1 s" in failure["error"]


def test_a_full_disk_ends_the_study_and_loses_no_finished_cell(words, home, user, tracked, inline):
    script = 'mount -t tmpfs -o size=32k none runs/cells && "$@"; status=$?; cp -a runs/cells kept'
    (home / "runs/cells").mkdir()
    driver = launch(words, user, unshared("mount", f"{script}; exit $status"))
    (error,) = driver.communicate()[1].splitlines()
    assert driver.returncode == 1
    assert "No space left on device" in error
    assert statuses(home, "study") == ["FAILED"]
    assert not list(home.glob("runs/*/*/manifest.json"))

    shutil.copytree(home / "kept", home / "runs/cells", dirs_exist_ok=True)
    kept = stored(home)
    assert 0 < len(kept) == len(list(home.glob("kept/*/*"))) < 15
    resumed = tolman.run([*words, "cluster=inline"])
    assert kept.items() <= stored(home).items()
    assert set(statuses(home)) == {"FINISHED"}
    assert scores(resumed) == scores(tolman.run([*words, *inline, "output_dir=roomy"]))


def test_two_launches_at_once_on_a_new_folder_are_both_recorded(words, home, user):
    drivers = [launch([*words, "cluster=inline", f"seeds={n}"], user) for n in (5, 6)]
    printed = [driver.communicate() for driver in drivers]
    assert [driver.returncode for driver in drivers] == [0, 0], printed
    assert "MLflow" not in str(printed)
    assert len(list(home.glob("runs/*/*/manifest.json"))) == 2
    assert statuses(home) == ["FINISHED"] * (1 + 3 + 3 * 5 + 1 + 3 + 3 * 6)


def test_an_interrupt_that_lands_in_a_finaliser_is_not_lost():
    class Unlucky:
        def __del__(self):
            raise KeyboardInterrupt

    def work():
        Unlucky()
        for _ in range(1000):
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), interruptible():
        work()
