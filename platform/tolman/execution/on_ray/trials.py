"""Hands Tune its trials as jobs are queued, and passes their outcomes back."""

import json
import math
import pickle
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

import ray
from ray import cloudpickle, tune
from ray.tune.search import Searcher

from tolman.core.cell import Cell, Job, Outcome, Stretch
from tolman.core.snapshot import Snapshot
from tolman.execution.executor import Receiver
from tolman.execution.logs import emit
from tolman.execution.on_ray.nodes import ray_resources
from tolman.execution.shipping import Shipment

BATCHES_PER_CPU = 8
"""For each agent: enough that workers finish together, few enough that trials cost little."""

TRIAL_SECONDS = 0.05
"""Of work in a trial, at least, for each CPU. Then Tune need start only 20 trials a second."""

RETRIES = 5
"""Of a trial that lost its worker or its node. Nothing that an agent does ends a trial."""

BATCH = "tolman.batch"
"""The one key of a trial's config that is no hyperparameter."""


@dataclass(frozen=True)
class Batch:
    """A trial's cells by their keys, pickled so that Tune copies them cheaply, and their needs.

    `checkpoints` is a pickle too: each cell's reference into Ray's object store, or None.
    """

    cells: bytes = field(repr=False)
    resources: dict[str, float]
    checkpoints: bytes = field(repr=False)


def cells_of(config: dict[str, Any]) -> dict[str, Cell]:
    """A trial's cells, whose agents get the hyperparameters in its config."""
    hyperparameters = {name: value for name, value in config.items() if name != BATCH}
    return {
        key: _with_settings(cell, cell.agent.settings | hyperparameters)
        for key, cell in pickle.loads(config[BATCH].cells).items()
    }


def with_snapshot(cell: Cell, snapshot: Snapshot | None) -> Cell:
    return replace(cell, agent=replace(cell.agent, snapshot=snapshot))


class Trials(Searcher):
    """The searcher that Tune sees, so that one `fit()` serves every agent's search.

    Each tuning candidate in the queue becomes one trial, with its hyperparameters as the config.
    Other jobs go in batches. `waiting` has each trial's jobs that are still without an outcome.
    """

    def __init__(self, queue: deque[Job], cpus: float, shipment: Shipment) -> None:
        super().__init__()
        self.queue, self.cpus, self.shipment = queue, cpus, shipment
        self.ready: deque[list[Job]] = deque()
        self.waiting: dict[str, dict[str, Job]] = {}
        self.uploaded: dict[str, Any] = {}
        self.timed: dict[Hashable, tuple[int, float]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its searcher, for a restore that never happens.

    def suggest(self, trial_id: str) -> Any:
        self.ready += _batches(self.queue, self.cpus)
        self.queue.clear()
        if not self.ready:  # An outcome may yet bring further jobs.
            return None if self.waiting else Searcher.FINISHED
        jobs, hyperparameters = self._next_batch(), {}
        self.waiting[trial_id] = {job.cell.key: job for job in jobs}
        cells = {job.cell.key: self.shipment.cell(job.cell) for job in jobs}
        if any(job.cell.agent.snapshot for job in jobs):  # It reaches each worker only once.
            cells = {key: with_snapshot(cell, None) for key, cell in cells.items()}
        if jobs[0].stage == "search":
            hyperparameters = json.loads(json.dumps(cells[jobs[0].cell.key].agent.settings))
            cells = {key: _with_settings(cell, {}) for key, cell in cells.items()}
        references = {job.cell.key: self._uploaded(job) for job in jobs}
        # Only Ray's own pickle of a reference says who holds the object.
        checkpoints = cloudpickle.dumps(references)  # type: ignore[no-untyped-call]
        return hyperparameters | {
            BATCH: Batch(pickle.dumps(cells), _resources(jobs[0]), checkpoints)
        }

    def time(self, job: Job, outcome: Outcome) -> None:
        count, total = self.timed.get(_kind(job), (0, 0.0))
        self.timed[_kind(job)] = count + 1, total + outcome.seconds

    def _next_batch(self) -> list[Job]:
        """Quick batches are joined, since many workers would finish them faster than Tune can."""
        jobs = self.ready.popleft()
        room = TRIAL_SECONDS * self.cpus - self._seconds(jobs)
        while self.ready and _resources(self.ready[0][0]) == _resources(jobs[0]):
            if (room := room - self._seconds(self.ready[0])) < 0:
                break
            jobs += self.ready.popleft()
        return jobs

    def _seconds(self, batch: list[Job]) -> float:
        """Infinite if it is not yet known, or the batch needs a trial of its own."""
        if (job := batch[0]).stage == "search" or isinstance(job.cell, Stretch):
            return math.inf
        count, total = self.timed.get(_kind(job), (1, math.inf))
        return len(batch) * total / count

    def _uploaded(self, job: Job) -> Any:
        """A reference to the checkpoint that the job starts from, which is uploaded only once."""
        if not (stretch := job.cell.previous):
            return None
        if stretch.key not in self.uploaded:
            self.uploaded[stretch.key] = ray.put(job.read_checkpoint())
        return self.uploaded[stretch.key]

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The `Collector` sees to it, since it is also told why a trial failed."""

    def save(self, checkpoint_path: str) -> None:
        """A study resumes from its store, and not from Tune."""


class Collector(tune.Callback, tune.Stopper):
    """Passes outcomes on as they arrive.

    Tune swallows an error in a callback, such as a full disk. So this keeps it in `error`, and
    stops all trials.
    """

    error: Exception | None = None

    def __init__(self, trials: Trials, receive: Receiver) -> None:
        self.waiting, self.time, self.receive = trials.waiting, trials.time, receive

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, for a restore that never happens.

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if pickled := result["outcomes"].getvalue():
            result["outcomes"].truncate(0)  # Tune keeps every result, and it may hold a checkpoint.
            self._deliver(trial.trial_id, pickle.loads(pickled))

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        """Fail the cells for which no outcome came back."""
        cause = f"{error}\n" if (error := trial.get_error()) else ""
        lost = Outcome(error=f"{cause}its worker was lost {RETRIES + 1} times"), b""
        self._deliver(trial.trial_id, dict.fromkeys(self.waiting[trial.trial_id], lost))
        del self.waiting[trial.trial_id]

    on_trial_error = on_trial_complete

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self.stop_all()

    def stop_all(self) -> bool:
        return self.error is not None

    def _deliver(self, trial_id: str, outcomes: dict[str, tuple[Outcome, bytes]]) -> None:
        try:
            for key, (outcome, logs) in outcomes.items() if self.error is None else ():
                if job := self.waiting[trial_id].pop(key, None):  # A retry reports cells again.
                    self.time(job, outcome)
                    self.receive(job, outcome)
                    emit(logs)
        except Exception as error:
            self.error = error


def _batches(jobs: Sequence[Job], cpus: float) -> list[list[Job]]:
    """Batches of one agent each, the agents in turn, so that the cost of each is soon known."""
    alike: dict[Hashable, list[Job]] = defaultdict(list)
    for job in jobs:
        candidate = (job.experiment, job.env, job.candidate) if job.stage == "search" else None
        alike[job.kind, candidate, *_resources(job).items()].append(job)
    by_agent: dict[str, list[list[Job]]] = defaultdict(list)
    for own in alike.values():
        size = math.ceil(len(own) / (1 if own[0].stage == "search" else BATCHES_PER_CPU * cpus))
        size = 1 if isinstance(own[0].cell, Stretch) else size
        by_agent[own[0].agent] += [own[start : start + size] for start in range(0, len(own), size)]
    return [batch for turn in zip_longest(*by_agent.values()) for batch in turn if batch]


def _kind(job: Job) -> Hashable:
    """Jobs that are alike in this take about as long."""
    return job.kind, job.stage, job.experiment, job.env, job.variant


def _resources(job: Job) -> dict[str, float]:
    return ray_resources({"cpus": job.cell.cpus, "gpus": job.cell.gpus, "memory_gb": job.memory_gb})


def _with_settings(cell: Cell, settings: dict[str, Any]) -> Cell:
    return replace(cell, agent=replace(cell.agent, settings=settings))
