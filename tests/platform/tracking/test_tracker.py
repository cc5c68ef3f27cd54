"""The driver's end, with the real writer."""

import socket

import pytest
from mlflow import MlflowClient

from tolman.cli.ui import find_study, pages_of
from tolman.tracking import tracker, writer
from tolman.tracking.client import Client
from tolman.tracking.runs import Address, End, Progress, Run
from tolman.tracking.tracker import Tracker

STUDY = Run("study", {"stage": "study"}, {"seeds": "1"})


def test_a_sweep_nests_its_studies_and_the_ui_opens_it(home, tracked, write):
    sweep, *studies = (Address(None, home / "runs", "t2_detour", n) for n in ("s", "a", "b"))
    for study in studies:
        with Tracker(study, STUDY, pytest.fail) as own:
            own.finish(End("FINISHED"))
    folder = write("runs/sweeps/s/sweep.csv", "score\n").parent
    with Tracker(sweep, Run("sweep", {"stage": "sweep"}, {}), pytest.fail, studies[:1]) as own:
        own.finish(End("FINISHED", folder))
    client = MlflowClient(f"sqlite:///{home}/runs/mlflow.db")
    runs = {run.data.tags["study"]: run for run in client.search_runs(["1"])}
    parents = [runs[name].data.tags.get("mlflow.parentRunId") for name in "ab"]
    assert parents == [runs["s"].info.run_id, None]
    assert [file.path for file in client.list_artifacts(parents[0])] == ["sweep.csv"]
    assert find_study(folder) == find_study(home / "runs") == sweep
    assert parents[0] in pages_of(sweep)["The sweep"]


def test_an_interrupted_sweep_ends_the_studies_that_lost_their_writers(home, tracked):
    sweep, *studies = (Address(None, home / "runs", "t2_detour", n) for n in ("s", "a", "b"))
    for study in studies:
        Client(study, STUDY).write(Run("seed", {"stage": "test"}, {}))
    parent = Run("sweep", {"stage": "sweep"}, {})
    with writer._lock(studies[1]), Tracker(sweep, parent, pytest.fail, studies) as own:
        own.finish(End("KILLED"))
    runs = MlflowClient(f"sqlite:///{home}/runs/mlflow.db").search_runs(["1"])
    statuses = {(run.data.tags["study"], run.info.status) for run in runs}
    assert statuses == {("s", "KILLED"), ("a", "KILLED"), ("b", "RUNNING")}


@pytest.mark.parametrize("timeout", ["1", "600"])
def test_a_store_that_never_answers_holds_nothing_up(home, monkeypatch, timeout):
    """With the user's own timeout it is given up on; with a long one, left to the writer."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", timeout)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(tracker, "OPEN_SECONDS", 0.1)
    warnings = []
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = Address(f"http://127.0.0.1:{silent.getsockname()[1]}", home, "t2_detour", "abc")
        with Tracker(address, STUDY, warnings.append) as own:
            own.check()
            for _ in range(1000):  # Far more than a pipe holds.
                own.send(Progress(0.5, "x" * 1000))
            if timeout == "600":
                monkeypatch.setattr(tracker, "END_SECONDS", 0.1)
            own.finish(End("FINISHED", home))
    (warning,) = warnings
    assert ("timeout=1" if timeout == "1" else "goes on mirroring") in warning
    if timeout == "600":  # The store has now gone, and so does the writer.
        assert own.writer.process.wait(60) == 0
