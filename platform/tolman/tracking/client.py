"""The calls to MLflow. Nothing else imports it."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as StoredRun

from tolman.core.cell import hash_of
from tolman.tracking.private_api import move_artifacts
from tolman.tracking.runs import Point, Run
from tolman.tracking.uris import default_uri

STUDY, DIGEST, PARENT = "study", "tolman.digest", "mlflow.parentRunId"
_KIND = {"mlflow.experimentKind": "custom_model_development"}
"""Without this tag, the UI opens the experiment on its pages for language models."""


class Client:
    """One study's runs in one tracking store."""

    def __init__(self, uri: str | None, output_dir: Path, experiment: str, study: str) -> None:
        self.mlflow = MlflowClient(uri or default_uri(output_dir))
        self.study = study
        if uri is None:
            self._update_locations(output_dir)
        if (found := self.mlflow.get_experiment_by_name(experiment)) is None:
            # A server keeps its own artifacts. A database would put them in ./mlruns.
            served = uri is not None and uri.startswith(("http", "databricks"))
            location = None if served else (output_dir / "mlartifacts").as_uri()
            self.experiment = self.mlflow.create_experiment(experiment, location, _KIND)
        else:
            self.experiment = found.experiment_id
            if found.lifecycle_stage == "deleted":  # It keeps its name, but refuses runs.
                self.mlflow.restore_experiment(self.experiment)

    def parent(self, run: Run) -> StoredRun:
        """Return the study's parent run. Create it if there is none, and delete duplicates."""
        if not (found := self._search("tags.stage = 'study'")):
            return self._create(run, {})
        parent, *duplicates = found
        for duplicate in duplicates:  # MLflow repeats a request whose response was lost.
            self._discard(duplicate)
        if not parent.data.params:  # The server went away between the two calls that make a run.
            self._fill(parent, run)
        return parent

    def page(self) -> str:
        """Return the UI's path to the study's parent run, or else to the experiment's runs."""
        own = [run.info.run_id for run in self._search("tags.stage = 'study'")]
        return "/".join(["/#/experiments", self.experiment, "runs", *own[:1]])

    def replace_children(self, parent: StoredRun, runs: Sequence[Run]) -> None:
        """Keep the children that are right, delete those that are not, and add what is missing."""
        missing = {run.digest: run for run in runs}
        for child in self._search("tags.stage != 'study'"):
            run = missing.get(child.data.tags.get(DIGEST, ""))
            own = child.data.tags.get(PARENT) == parent.info.run_id
            if own and run is not None and run.status == child.info.status:
                del missing[run.digest]
            else:
                self._discard(child)
        for digest, run in missing.items():
            child = self._create(run, {PARENT: parent.info.run_id, DIGEST: digest})
            self.set_status(child, run.status)

    def attach(
        self, run: StoredRun, metrics: list[Point], tags: dict[str, str], folder: Path
    ) -> None:
        """Log the folder's files, the metrics and the tags, unless the run has these files."""
        files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
        digest = hash_of([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])[:16]
        if run.data.tags.get(DIGEST) != digest:
            self.mlflow.log_artifacts(run.info.run_id, str(folder))
            changed = [point for point in metrics if run.data.metrics.get(point[0]) != point[1]]
            labels = [RunTag(*tag) for tag in (tags | {DIGEST: digest}).items()]
            self.mlflow.log_batch(run.info.run_id, _metrics(changed), tags=labels)

    def set_status(self, run: StoredRun, status: str) -> None:
        if status == run.info.status:
            return
        if status == "RUNNING":
            self.mlflow.update_run(run.info.run_id, status)
        else:
            self.mlflow.set_terminated(run.info.run_id, status)

    def _update_locations(self, output_dir: Path) -> None:
        """MLflow keeps absolute paths to artifacts, which go stale when `output_dir` is moved."""
        current = (output_dir / "mlartifacts").as_uri()
        experiments = self.mlflow.search_experiments(ViewType.ALL, max_results=50_000)
        for old in {experiment.artifact_location for experiment in experiments} - {current}:
            if old.startswith("file:") and old.endswith("/mlartifacts"):
                move_artifacts(output_dir / "mlflow.db", old, current)

    def _create(self, run: Run, tags: dict[str, str]) -> StoredRun:
        tags = {**run.tags, **tags, STUDY: self.study}
        stored = self.mlflow.create_run(self.experiment, tags=tags, run_name=run.name)
        self._fill(stored, run)
        return stored

    def _fill(self, stored: StoredRun, run: Run) -> None:
        parameters = [Param(name, value) for name, value in run.params.items()]
        self.mlflow.log_batch(stored.info.run_id, _metrics(run.metrics), parameters)

    def _discard(self, run: StoredRun) -> None:
        self.set_status(run, run.info.status.replace("RUNNING", "KILLED"))
        self.mlflow.delete_run(run.info.run_id)

    def _search(self, condition: str) -> list[StoredRun]:
        query = f"tags.{STUDY} = '{self.study}' and {condition}"
        page = self.mlflow.search_runs([self.experiment], query)
        found = list(page)
        while page.token:
            page = self.mlflow.search_runs([self.experiment], query, page_token=page.token)
            found += page
        return found


def _metrics(points: Sequence[Point]) -> list[Metric]:
    now = int(time.time() * 1000)
    return [Metric(name, value, now, step) for name, value, step in points]
