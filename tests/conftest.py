import gc
import os
import shutil
import sys
import textwrap
from dataclasses import dataclass

import pytest
from hypothesis import settings

from launches import plain_environment
from tolman.cli import main
from tolman.tracking.tracker import Tracker

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["OMP_NUM_THREADS"] = "1"  # The suite runs on two processes already.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # With so many libraries loaded, collections took a fifteenth of the time.


def pytest_collection_finish():
    gc.freeze()


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user's working directory, whose modules are forgotten after the test."""
    folder = tmp_path / "café work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


@pytest.fixture
def write(home):
    def write(name, text):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
        return path

    return write


@pytest.fixture
def command(home, capsys):
    """The `tolman` command, in this process."""

    def command(*words):
        status = main(list(words))
        return Finished(status, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def inline(tmp_path_factory, empty_store):
    """Overrides for a study without Ray. They share one MLflow store, which is slow to create."""
    store = shutil.copy(empty_store, tmp_path_factory.mktemp("tracking"))
    return ["cluster=inline", f"tracking.uri=sqlite:///{store}"]


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("empty") / "mlflow.db"
    MlflowClient(f"sqlite:///{path}")
    return path


@pytest.fixture
def tracked(home, empty_store):
    """An MLflow store in the default place, without the seconds that it takes to create one."""
    (home / "runs").mkdir()
    shutil.copy(empty_store, home / "runs/mlflow.db")


@pytest.fixture
def no_mlflow(monkeypatch):
    """Studies in this process describe their runs, but no writer stores them."""
    monkeypatch.setattr(Tracker, "__enter__", lambda tracker: tracker)
    for name in ("send", "check", "finish"):
        monkeypatch.setattr(Tracker, name, lambda *given: None)


@pytest.fixture
def blank_figures(monkeypatch):
    """Reports in this process make their figures, but save them blank: drawing takes seconds."""
    from matplotlib.figure import Figure

    save = Figure.savefig
    monkeypatch.setattr(Figure, "get_layout_engine", lambda _: None)
    monkeypatch.setattr(Figure, "savefig", lambda _, *given, **more: save(Figure(), *given, **more))


@pytest.fixture
def user(tmp_path):
    """The environment of a user who has switched nothing off."""
    (tmp_path / "user").mkdir()
    return plain_environment(tmp_path / "user")
