"""The calls to MLflow. Nothing else imports it."""

import json
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as StoredRun

from tolman.core.imports import file_hash
from tolman.storage.films import REPLAY_FOLDER, REPLAY_PAGE
from tolman.tracking.private_api import move_artifacts
from tolman.tracking.runs import (
    EXPERIMENT_ID,
    FOR_TRAINING,
    RUN_ID,
    Address,
    End,
    Point,
    Progress,
    Run,
    View,
    identity,
    short_hash,
    view_path,
)
from tolman.tracking.uris import default_uri, is_server

STUDY, DIGEST, PARENT, NOTE = "study", "tolman.digest", "mlflow.parentRunId", "mlflow.note.content"

_KIND = {"mlflow.experimentKind": "custom_model_development"}
"""Without this tag, the UI opens the experiment on its pages for language models."""

_VIEW = "mlflow.sharedViewState."
_OUR_VIEW = re.compile(rf"{_VIEW}\w+-(agents|seeds|candidates)")
MAX_VIEWS = 90
"""Of ours in one experiment, whose tags MLflow reads for every run that it makes."""

_ONE_REQUEST = 800
"""Metrics that surely fit in one request, with a run's parameters and tags."""


class Store:
    """A tracking store."""

    def __init__(self, uri: str | None, output_dir: Path) -> None:
        self.uri, self.artifacts = uri or default_uri(output_dir), output_dir / "mlartifacts"
        self.lock = FileLock(output_dir / ".locks" / "tracking")
        with self.lock:  # Two processes that create one SQLite store at once crash one of them.
            self.mlflow = MlflowClient(self.uri)
            if uri is None:
                self._update_locations()

    def pages(self, address: Address) -> dict[str, str]:
        """Return the UI's paths to a study or sweep by their titles, the most telling first."""
        query = f"tags.{STUDY} = '{address.id}' and tags.stage = "
        stages = ("'study'", "'sweep'")
        if not (found := [r for s in stages for r in self.search(address.experiment, query + s)]):
            return {}
        info, pages = found[0].info, {}
        saved = self.mlflow.get_experiment(info.experiment_id).tags
        if f"{_VIEW}{address.id}-agents" in saved and info.status != "RUNNING":
            path = partial(view_path, info.experiment_id, address.id, "agents")
            pages = {"The agents": path(), "Their charts and curves": path(charts=True)}
        own = f"#/experiments/{info.experiment_id}/runs/{info.run_id}?{FOR_TRAINING}"
        return pages | {f"The {found[0].data.tags['stage']}": own}

    def search(self, experiment: str, query: str) -> list[StoredRun]:
        if (named := self.mlflow.get_experiment_by_name(experiment)) is None:
            return []
        page = self.mlflow.search_runs([named.experiment_id], query)
        found = list(page)
        while page.token:
            page = self.mlflow.search_runs([named.experiment_id], query, page_token=page.token)
            found += page
        return found

    def experiment(self, name: str) -> str:
        """Return the id of the experiment, which is created if there is none."""
        with self.lock:
            if found := self.mlflow.get_experiment_by_name(name):
                if found.lifecycle_stage != "deleted":
                    return str(found.experiment_id)
                # It keeps its name but refuses runs, and restoring it revives all that it had.
                self.mlflow.restore_experiment(found.experiment_id)
                aside = f"{name} (deleted, {found.experiment_id})"
                self.mlflow.rename_experiment(found.experiment_id, aside)
                self.mlflow.delete_experiment(found.experiment_id)
            # A server keeps its own artifacts. A database would put them in ./mlruns.
            location = None if is_server(self.uri) else self.artifacts.as_uri()
            return self.mlflow.create_experiment(name, location, _KIND)

    def keep_files_here(self, run: StoredRun) -> None:
        """In a database, a run's files would go to the output_dir of the experiment's first."""
        old = run.info.artifact_uri.rpartition(f"/{run.info.run_id}/")[0]
        if self._is_elsewhere(old) and not is_server(self.uri):
            move_artifacts(self.uri, old, self.artifacts.as_uri(), run.info.run_id)

    def _is_elsewhere(self, location: str) -> bool:
        """Whether it is the artifacts' folder of another output_dir."""
        ours = location.startswith("file:") and location.endswith("/mlartifacts")
        return ours and location != self.artifacts.as_uri()

    def _update_locations(self) -> None:
        """MLflow keeps absolute paths to artifacts, which go stale when `output_dir` is moved."""
        experiments = self.mlflow.search_experiments(ViewType.ALL, max_results=50_000)
        for old in {experiment.artifact_location for experiment in experiments}:
            if self._is_elsewhere(old):
                move_artifacts(self.uri, old, self.artifacts.as_uri())


class Client:
    """One parent run and its children. Writing the same twice changes nothing.

    After an error, make a new client: it reads what has arrived.
    """

    def __init__(self, address: Address, parent: Run) -> None:
        self.store, self.study = Store(address.uri, address.output_dir), address.id
        self.mlflow, self.experiment = self.store.mlflow, self.store.experiment(address.experiment)
        self.runs: dict[object, StoredRun] = {}
        self.statuses: dict[str, str] = {}  # Those that this client has set, by run id.
        for stored in self.store.search(address.experiment, f"tags.{STUDY} = '{self.study}'"):
            # MLflow repeats a request whose response was lost.
            if self.runs.setdefault(identity(stored.data.tags), stored) is not stored:
                self._discard(stored)
        own = identity(parent.tags)
        self.parent = self.runs.pop(own) if own in self.runs else self._create(parent, {})
        if not self.parent.data.params:
            self._log(self.parent, [], parent.params, {})
        self.store.keep_files_here(self.parent)

    def show(self, progress: Progress) -> None:
        """Mark the parent as running."""
        self._set_status(self.parent, "RUNNING")
        self._describe(progress, {DIGEST: ""})

    def write(self, run: Run) -> None:
        """Bring a child up to date. It is replaced if it holds anything that `run` does not."""
        own, digest = identity(run.tags), run.digest
        if (stored := self.runs.get(own)) and not self._leads_to(stored, run):
            self._discard(stored)
            stored = None
        stored = self.runs[own] = stored or self._create(run, {PARENT: self.parent.info.run_id})
        known = stored.data.tags.get(DIGEST, "")
        if len(digest) > len(known):
            metrics = ([] if known else run.metrics) + run.later_metrics
            self._log(stored, metrics, run.params, run.tags | run.later_tags | {DIGEST: digest})
            if run.name != stored.info.run_name and "winner" in run.later_tags:
                self.mlflow.update_run(stored.info.run_id, name=run.name)
        if digest or not known:
            self._set_status(stored, run.status, stored.info.start_time + int(1000 * run.seconds))

    def save(self, views: Sequence[View]) -> None:
        """Add views to the experiment's menu, in place of our oldest. No run depends on them."""
        tags = self.mlflow.get_experiment(self.experiment).tags
        ours = {k: json.loads(v) for k, v in tags.items() if _OUR_VIEW.fullmatch(k)}
        with suppress(
            MlflowException
        ):  # As where a user may add runs, but not edit the experiment.
            for view in views:
                name, state = f"{_VIEW}{view.study}-{view.name}", json.dumps(view.state)
                if ours.get(name, {}).get("state") != state:
                    title = f"{view.study}: {view.name}"
                    ours[name] = {"name": title, "createdAt": _now(), "state": state}
                    self.mlflow.set_experiment_tag(self.experiment, name, json.dumps(ours[name]))
            for name in sorted(ours, key=lambda name: ours[name]["createdAt"])[:-MAX_VIEWS]:
                self.mlflow.delete_experiment_tag(self.experiment, name)

    def adopt(self, members: Sequence[Address]) -> list[Address]:
        """Nest these studies' parent runs under this one. Return those that have none yet."""
        nested = set()
        for name in {member.experiment for member in members}:
            own = {member.id: member.swept[:200] for member in members if member.experiment == name}
            for stored in self.store.search(name, "tags.stage = 'study'"):
                if (study := stored.data.tags.get(STUDY)) in own:
                    self._log(stored, [], {}, {PARENT: self.parent.info.run_id})
                    if own[study]:
                        self.mlflow.update_run(stored.info.run_id, name=f"{own[study]} {study}")
                    nested.add(study)
        return [member for member in members if member.id not in nested]

    def abandon(self, member: Address) -> None:
        """Mark as killed what still runs of a study that has no writer."""
        query = f"tags.{STUDY} = '{member.id}' and attributes.status = 'RUNNING'"
        for stored in self.store.search(member.experiment, query):
            self._set_status(stored, "KILLED")

    def prune(self, wanted: Collection[object]) -> None:
        """Delete the children that have none of these identities."""
        for own in self.runs.keys() - wanted:
            self._discard(self.runs.pop(own))

    def attach(self, folder: Path, end: End) -> Iterator[Path]:
        """Give the parent its files and description, unless it has them. Yields each file first."""
        files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
        # MLflow shows a page without the files beside it. `tolman report` makes these again.
        replay = {folder / REPLAY_PAGE, folder / REPLAY_FOLDER}
        files = [path for path in files if not replay & {path, path.parent}]
        digest = short_hash([end.description, *map(file_hash, files)])
        if self.parent.data.tags.get(DIGEST) != digest:
            for path in files:
                yield path
                below = path.parent.relative_to(folder).parts
                self.mlflow.log_artifact(self.parent.info.run_id, path, "/".join(below) or None)
            self._describe(Progress(1.0, end.description), end.tags | {DIGEST: digest})

    def close(self, end: End) -> None:
        """End the parent, and the children that still run. A complete parent stays as it ended."""
        if end.folder or self._status(self.parent) == "RUNNING":
            self._set_status(self.parent, end.status)
        for stored in self.runs.values():
            if self._status(stored) == "RUNNING":
                self._set_status(stored, "KILLED")

    def _leads_to(self, stored: StoredRun, run: Run) -> bool:
        known, own = stored.data.tags.get(DIGEST, ""), stored.data
        return (
            own.tags.get(PARENT) == self.parent.info.run_id
            and own.params in ({}, run.params)
            and (known.startswith(run.digest) or run.digest.startswith(known))
            and bool(known or not own.metrics)
        )

    def _create(self, run: Run, tags: dict[str, str]) -> StoredRun:
        started, tags = _now() - int(1000 * run.seconds), {**run.tags, **tags, STUDY: self.study}
        return self.mlflow.create_run(self.experiment, started, tags, run.name)

    def _log(
        self,
        stored: StoredRun,
        points: Sequence[Point],
        params: dict[str, str],
        tags: dict[str, str],
        moment: int | None = None,
    ) -> None:
        """Log what the run lacks. With one timestamp, MLflow ignores points that are sent again."""
        moment = moment or stored.info.start_time
        metrics = [Metric(name, value, moment, step) for name, value, step in points]
        if len(metrics) > _ONE_REQUEST:  # The digest must not arrive before them.
            self.mlflow.log_batch(stored.info.run_id, metrics)
            metrics = []
        new_params = [Param(*item) for item in params.items() - stored.data.params.items()]
        new_tags = [RunTag(*item) for item in tags.items() - stored.data.tags.items()]
        self.mlflow.log_batch(stored.info.run_id, metrics, new_params, new_tags)
        stored.data.params.update(params)
        stored.data.tags.update(tags)

    def _status(self, stored: StoredRun) -> str:
        return self.statuses.get(stored.info.run_id, str(stored.info.status))

    def _set_status(self, stored: StoredRun, status: str, end_time: int | None = None) -> None:
        run_id = stored.info.run_id
        if status != self._status(stored):
            if status == "RUNNING":
                self.mlflow.update_run(run_id, status)
            else:
                self.mlflow.set_terminated(run_id, status, end_time)
            self.statuses[run_id] = status

    def _discard(self, stored: StoredRun) -> None:
        if self._status(stored) == "RUNNING":
            self._set_status(stored, "KILLED")
        self.mlflow.delete_run(stored.info.run_id)

    def _describe(self, progress: Progress, tags: dict[str, str]) -> None:
        """The step of the metric `progress` is the seconds since the parent was made."""
        elapsed = max(0, _now() - self.parent.info.start_time) // 1000
        note = progress.description.replace(EXPERIMENT_ID, self.experiment)
        tags = tags | {NOTE: note.replace(RUN_ID, self.parent.info.run_id)}
        self._log(self.parent, [("progress", progress.share, elapsed)], {}, tags, _now())


def _now() -> int:
    return int(time.time() * 1000)
