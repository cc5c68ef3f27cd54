"""Runs cells as Ray Tune trials, a batch to a trial, on workers that are reused."""

import math
import os
import pickle
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial

from tolman.core.cell import Cell, Job, Outcome
from tolman.execution.executor import Placement, Receiver
from tolman.execution.on_ray.nodes import needs
from tolman.execution.on_ray.session import Session
from tolman.execution.process import PULSE, Supervisor

BATCHES_PER_CPU = 8
"""For each agent: enough that workers finish together, few enough that trials cost little."""

GROWN_CPUS = 128
"""What a cluster that can grow is taken to reach at least, when cells are put into batches."""

RETRIES = 5
"""Of a trial that lost its worker or its node. Nothing that an agent does ends a trial."""

_SUPERVISOR = Supervisor()
"""A worker's own, kept from trial to trial."""


class TuneExecutor:
    def __init__(self, placement: Placement, session: Session) -> None:
        self.placement, self.session = placement, session

    @property
    def cpus(self) -> float:
        return float(ray.cluster_resources().get("CPU", 1))

    def run(self, jobs: Sequence[Job], receive: Receiver) -> None:
        batches = _batches(jobs, max(self.cpus, GROWN_CPUS * self.placement.can_grow))
        if self.placement.address:
            receive = partial(_with_advice, receive)
        collector = _Collector({job.cell.key: job for job in jobs}, receive)
        bundles = [_bundle(batch[0]) for batch in batches]
        packed = [  # A trial unpacks only its own.
            pickle.dumps({job.cell.key: self.session.shipment.cell(job.cell) for job in batch})
            for batch in batches
        ]
        trainable = tune.with_parameters(
            _run_batch, batches=packed, home=self.session.home, timeout=self.placement.timeout
        )
        with tempfile.TemporaryDirectory(prefix="tolman-tune-") as scratch:
            tune.Tuner(
                tune.with_resources(
                    trainable, lambda config: tune.PlacementGroupFactory([bundles[config["batch"]]])
                ),
                param_space={"batch": tune.grid_search(range(len(batches)))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(
                    storage_path=scratch,
                    verbose=0,
                    callbacks=[collector],
                    stop=collector.stopper,
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                ),
            ).fit()
        collector.finish()


def _bundle(job: Job) -> dict[str, float]:
    return needs({"cpus": job.cell.cpus, "gpus": job.cell.gpus, "memory_gb": job.memory_gb})


def _with_advice(receive: Receiver, job: Job, outcome: Outcome) -> None:
    if outcome.error and "FileNotFoundError" in outcome.error:
        advice = "A cluster's workers get only the files that are named in depends_on"
        outcome = replace(outcome, error=f"{outcome.error.rstrip()}. {advice}")
    receive(job, outcome)


def _run_batch(
    config: dict[str, int], batches: list[bytes], home: str | None, timeout: float
) -> None:
    if home is not None:
        os.environ["HOME"] = home
    outcomes: dict[str, Outcome] = {}
    reported = time.monotonic()

    def report() -> None:
        nonlocal reported
        if outcomes:
            tune.report({"outcomes": pickle.dumps(outcomes)})  # As bytes, which Tune leaves alone.
            outcomes.clear()
            reported = time.monotonic()

    cells: dict[str, Cell] = pickle.loads(batches[config["batch"]])
    for key, cell in cells.items():
        outcomes[key] = _SUPERVISOR.run(cell, timeout, meanwhile=report)
        if time.monotonic() - reported > PULSE:  # Quicker cells go back together.
            report()
    report()


def _batches(jobs: Sequence[Job], cpus: float) -> list[list[Job]]:
    """Batches of one agent each, the agents in turn, so that the cost of each is soon known."""
    by_agent = defaultdict(list)
    for job in jobs:
        by_agent[job.agent, *_bundle(job).items()].append(job)
    queues = []
    for own in by_agent.values():
        size = math.ceil(len(own) / (BATCHES_PER_CPU * cpus))
        queues.append([own[start : start + size] for start in range(0, len(own), size)])
    return [batch for turn in zip_longest(*queues) for batch in turn if batch]


class _Collector(tune.Callback):
    """Hands outcomes over as they arrive. Tune would swallow an error in that, so it is kept."""

    def __init__(self, waiting: dict[str, Job], receive: Receiver) -> None:
        self.waiting, self.receive = waiting, receive
        self.stopper = _Stopper()
        self.cause = ""

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, for a restore that never happens.

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        try:
            for key, outcome in pickle.loads(result["outcomes"]).items():
                if job := self.waiting.pop(key, None):  # A retried trial repeats itself.
                    self.receive(job, outcome)
        except Exception as error:
            self.stopper.error = error

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.cause = str(trial.get_error() or "")

    def finish(self) -> None:
        if self.stopper.error:
            raise self.stopper.error
        lost = Outcome(error=f"{self.cause}\nits worker was lost {RETRIES + 1} times".lstrip())
        for job in self.waiting.values():
            self.receive(job, lost)


class _Stopper(tune.Stopper):
    error: Exception | None = None

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self.stop_all()

    def stop_all(self) -> bool:
        return self.error is not None
