import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import urlopen

import psutil
import pytest
from mlflow import MlflowClient
from playwright.sync_api import sync_playwright

import tolman
from launches import program
from tolman.tracking.uris import without_credentials

pytestmark = pytest.mark.usefixtures("blank_figures")

STUDY = [
    *("experiment=t2_detour", "envs=[landmark_grid]", "agents=[q_learning]", "worlds=1"),
    *("search.candidates=2", "search.cells=1", "cluster=inline"),
]


def runs(client):
    experiment = client.get_experiment_by_name("t2_detour").experiment_id
    return {run.info.run_name: run for run in client.search_runs([experiment])}


@pytest.mark.slow
def test_mlflow_mirrors_the_study_once(home, empty_store):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = f"tracking.uri=http://127.0.0.1:{unused.getsockname()[1]}"
        assert tolman.run([*STUDY, down]).succeeded
    assert not (home / "runs/mlflow.db").exists()

    study = tolman.run(STUDY)
    client = MlflowClient(f"sqlite:///{home}/runs/mlflow.db")
    found = runs(client)
    parent = found[f"t2_detour quick test {study.manifest['id']}"]
    assert len(found) == 1 + 2 + 3 + 3 * 5
    assert {run.info.status for run in found.values()} == {"FINISHED"}
    assert "report.html" in {file.path for file in client.list_artifacts(parent.info.run_id)}

    assert parent.data.tags["verdict.t2_detour.landmark_grid.q_learning.main"] == "fail"

    child = found["oracle seed 3 · t2_detour landmark_grid"]
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert child.data.metrics["score"] == 1
    curve = client.get_metric_history(child.info.run_id, "recovery")
    assert len({point.step for point in curve}) == len(curve) > 5

    tolman.run(STUDY)
    again = runs(client)
    assert {n: r.to_dictionary() for n, r in again.items()} == {
        n: r.to_dictionary() for n, r in found.items()
    }

    for path in home.glob("runs/mlflow.db*"):  # The writer still has it open.
        path.unlink()
    shutil.copy(empty_store, home / "runs/mlflow.db")
    tolman.run(STUDY)
    assert runs(MlflowClient(f"sqlite:///{home}/runs/./mlflow.db")).keys() == found.keys()
    assert [path.name for path in home.iterdir()] == ["runs"]


def test_a_password_reaches_no_file_and_no_message(command, home):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        uri = f"tracking.uri=http://ada:s3cret@127.0.0.1:{unused.getsockname()[1]}"
        result = command("run", *STUDY, "agents=[]", uri)
    assert result.status == 0
    assert "cannot use MLflow at http://***@127.0.0.1" in result.out
    files = [path.read_text("latin-1") for path in home.rglob("*") if path.is_file()]
    assert not any("s3cret" in text for text in [result.out, result.err, *files])


@pytest.mark.parametrize(
    "uri",
    ["postgresql://ada:s3cret@db/x", "postgresql://db/x?password=s3cret", "https://s3cret@host"],
)
def test_credentials_are_struck_out(uri):
    assert without_credentials(uri, uri) == uri.replace("ada:", "").replace("s3cret", "***")


@pytest.mark.parametrize(
    "word",
    [
        "tracking=http://ada:s3cret@host",
        "tracking.uri=http://ada:s3cret@host,http://other",
        "tracking.uri=[http://ada:s3cret@host]",
        "tracking.uri={postgresql://db/x?password=s3cret",
        "http://ada:s3cret@host",
    ],
)
def test_a_refusal_does_not_repeat_a_password(command, word):
    result = command("run", *STUDY, word)
    assert result.status == 2
    assert "***" in result.err
    assert "s3cret" not in result.err


def check_in_a_browser(study, table, charts):
    """The saved view, whose form is MLflow's own, gives the table and the charts of the study."""
    scores = study.summary.query("condition == 'main' and measure == 'score'")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 2000, "height": 1400})
        page.set_default_timeout(120_000)
        page.goto(table)
        page.get_by_text("learning_rate=").wait_for()
        for row in scores.itertuples():
            name = page.locator(".ag-row", has=page.get_by_role("link", name=row.agent))
            line = page.locator(f".ag-row[row-index='{name.first.get_attribute('row-index')}']")
            result = f"{row.mean:.2f} ~[{row.low:.2f}, {row.high:.2f}] {row.verdict}"
            assert result.strip() in " ".join(line.all_inner_texts())
        page.goto("about:blank")
        page.goto(charts)
        page.locator(".scatterlayer .trace").nth(2).wait_for(state="attached")
        first = page.locator(".js-plotly-plot").first
        assert sorted(first.evaluate("plot => plot.data[0].x")) == pytest.approx(
            sorted(scores["mean"])
        )
        browser.close()


@pytest.mark.slow
def test_the_ui_shows_the_agents_of_a_study_that_has_been_moved(home, tracked):
    study = tolman.run(STUDY)
    study = tolman.load((home / "runs").rename("moved") / study.path.relative_to(home / "runs"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    code = "import sys; from tolman.cli import main; sys.exit(main())"
    server = subprocess.Popen(
        [sys.executable, "-c", code, "ui", study.path, "--port", str(port)],
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        while True:
            assert server.poll() is None
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.5)
        parent = runs(MlflowClient(f"http://127.0.0.1:{port}"))[
            f"t2_detour quick test {study.manifest['id']}"
        ]
        table, charts, own = (server.stdout.readline().split()[-1] for _ in range(3))
        assert f"/runs/{parent.info.run_id}" in own
        check_in_a_browser(study, table, charts)
        for name in (
            "report.html",
            "exploration.jsonl.gz",
            "figures/t2_detour-on-landmark_grid-paths.pdf",
        ):
            with urlopen(
                f"http://127.0.0.1:{port}/get-artifact?run_uuid={parent.info.run_id}&path={name}"
            ) as served:
                assert served.read() == (study.path / name).read_bytes()
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.wait()
