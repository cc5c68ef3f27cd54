"""What the writer does with a store, called in this process."""

import shutil
from dataclasses import replace

import pytest
from mlflow import MlflowClient
from mlflow.artifacts import load_text
from mlflow.entities import ViewType

from tolman.tracking.client import Client
from tolman.tracking.runs import Address, End, Run, View

PARENT = Run("parent", {"stage": "study"}, {"seeds": "1"})
STARTED = Run("child", {"stage": "test", "seed": "0"}, {"depth": "1"})
SCORED = replace(STARTED, metrics=[("score", 0.5, 0)], status="FINISHED", seconds=7)
WHOLE = replace(SCORED, later_metrics=[("loss", 1 / step, step) for step in range(1, 901)])


@pytest.fixture
def address(home, tracked):
    return Address(None, home / "runs", "t2_detour", "abc")


def children(client, view=ViewType.ACTIVE_ONLY):
    return client.mlflow.search_runs([client.experiment], "tags.stage = 'test'", view)


def test_a_child_grows_and_is_replaced_only_if_it_was_wrong(address):
    Client(address, PARENT).write(STARTED)
    (client := Client(address, PARENT)).close(End("KILLED"))
    assert [run.info.status for run in children(client)] == ["KILLED"]
    for run in (STARTED, SCORED, WHOLE, STARTED, SCORED):
        Client(address, PARENT).write(run)
    (child,) = children(client, ViewType.ALL)
    assert (child.info.status, child.info.end_time - child.info.start_time) == ("FINISHED", 7000)
    assert (child.data.params, child.data.metrics) == (
        {"depth": "1"},
        {"score": 0.5, "loss": 1 / 900},
    )

    Client(address, PARENT).write(replace(SCORED, metrics=[("score", 0.25, 0)]))
    assert [run.data.metrics for run in children(client)] == [{"score": 0.25}]


@pytest.mark.parametrize(
    ("method", "calls"),
    [("create_run", 1), ("create_run", 2), *(("log_batch", n) for n in (1, 2, 3, 4))],
)
def test_a_lost_answer_leaves_no_run_doubled_or_half_written(address, monkeypatch, method, calls):
    real, count = getattr(MlflowClient, method), iter(range(1, 99))

    def unanswered(*arguments, **named):
        answer = real(*arguments, **named)
        if next(count) == calls:
            real(*arguments, **named)  # MLflow's client tries again.
            raise TimeoutError
        return answer

    def write():
        client = Client(address, PARENT)
        client.write(SCORED)
        client.write(WHOLE)
        return client

    monkeypatch.setattr(MlflowClient, method, unanswered)
    with pytest.raises(TimeoutError):
        write()
    client = write()
    found = client.mlflow.search_runs([client.experiment])
    assert sorted(str(run.data.params) for run in found) == [str(WHOLE.params), str(PARENT.params)]
    (child,) = children(client)
    assert child.info.status == "FINISHED"
    assert len(client.mlflow.get_metric_history(child.info.run_id, "loss")) == 900


def test_a_deleted_experiment_keeps_its_runs_deleted(address):
    old = Client(replace(address, id="old"), PARENT)
    old.mlflow.delete_experiment(old.experiment)
    new = Client(address, PARENT)
    found = new.mlflow.search_runs([old.experiment, new.experiment])
    assert [run.data.tags["study"] for run in found] == ["abc"]
    assert new.mlflow.get_experiment(new.experiment).name == "t2_detour"


def test_only_our_oldest_views_make_room(address, monkeypatch):
    monkeypatch.setattr("tolman.tracking.client.MAX_VIEWS", 2)
    client = Client(address, PARENT)
    client.mlflow.set_experiment_tag(client.experiment, "mlflow.sharedViewState.theirs", "deflate;")
    for study in "abc":
        client.save([View(study, "agents", {})])
    tags = client.mlflow.get_experiment(client.experiment).tags
    views = {name.rpartition(".")[2] for name in tags if "View" in name}
    assert views == {"theirs", "b-agents", "c-agents"}


def note(address):
    client = Client(address, PARENT)
    client.mlflow.log_text(client.parent.info.run_id, address.id, "note.txt")
    return client


def test_artifacts_follow_an_output_dir_that_has_been_moved(home, address):
    note(address)
    moved = (home / "runs").rename(home / "moved here")
    client = note(replace(address, output_dir=moved, id="new"))
    found = client.mlflow.search_runs([client.experiment])
    assert {load_text(f"{run.info.artifact_uri}/note.txt") for run in found} == {"abc", "new"}
    assert list(home.iterdir()) == [moved]


def test_in_a_shared_database_each_study_keeps_its_files(home, empty_store):
    uri = f"sqlite:///{shutil.copy(empty_store, home)}"
    for name in ("first", "second"):
        note(Address(uri, home / name, "t2_detour", name))
    notes = home.glob("*/mlartifacts/*/artifacts/note.txt")
    assert {path.parents[3].name: path.read_text() for path in notes} == {
        "first": "first",
        "second": "second",
    }
