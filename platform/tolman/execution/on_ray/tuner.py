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

from tolman.core.cell import Job, Outcome
from tolman.execution.executor import Placement, Receiver
from tolman.execution.logs import emit, logger_levels
from tolman.execution.on_ray.nodes import ray_resources
from tolman.execution.on_ray.session import Session
from tolman.execution.process import POLL_SECONDS, Supervisor

BATCHES_PER_CPU = 8
"""For each agent: enough that workers finish together, few enough that trials cost little."""

AUTOSCALED_CPUS = 128
"""The least size assumed of an autoscaling cluster, when cells are put into batches."""

RETRIES = 5
"""Of a trial that lost its worker or its node. Nothing that an agent does ends a trial."""

_SUPERVISOR = Supervisor()
"""One for each Ray worker, kept from trial to trial."""


class TuneExecutor:
    """The `Executor` for Ray. Each call of `run` is one `Tuner.fit()`."""

    def __init__(self, placement: Placement, session: Session) -> None:
        self.placement, self.session = placement, session

    @property
    def cpus(self) -> float:
        return float(ray.cluster_resources().get("CPU", 1))

    def run(self, jobs: Sequence[Job], receive: Receiver) -> None:
        batches = _batches(jobs, max(self.cpus, AUTOSCALED_CPUS if self.placement.can_grow else 0))
        if self.placement.address:
            receive = partial(_with_advice, receive)
        collector = _Collector({job.cell.key: job for job in jobs}, receive)
        groups = [tune.PlacementGroupFactory([_bundle(batch[0])]) for batch in batches]
        packed = [  # A trial unpacks only its own.
            pickle.dumps({job.cell.key: self.session.shipment.cell(job.cell) for job in batch})
            for batch in batches
        ]
        home, timeout = self.session.home, self.placement.timeout
        trainable = tune.with_parameters(
            _run_batch, batches=packed, home=home, timeout=timeout, levels=logger_levels()
        )
        with tempfile.TemporaryDirectory(prefix="tolman-tune-") as scratch:
            results = tune.Tuner(
                tune.with_resources(trainable, lambda config: groups[config["batch"]]),
                param_space={"batch": tune.grid_search(range(len(batches)))},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(
                    storage_path=scratch,
                    verbose=0,
                    callbacks=[collector],
                    stop=collector,
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                ),
            ).fit()
            collector.finish(results.errors)


def _bundle(job: Job) -> dict[str, float]:
    return ray_resources({"cpus": job.cell.cpus, "gpus": job.cell.gpus, "memory_gb": job.memory_gb})


def _with_advice(receive: Receiver, job: Job, outcome: Outcome) -> None:
    if outcome.error and "FileNotFoundError" in outcome.error:
        advice = "A cluster's workers get only the files that are named in depends_on"
        outcome = replace(outcome, error=f"{outcome.error.rstrip()}. {advice}")
    receive(job, outcome)


def _run_batch(
    config: dict[str, int],
    batches: list[bytes],
    home: str | None,
    timeout: float,
    levels: dict[str, int],
) -> None:
    """The trainable: run one batch's cells, and report each outcome with its log records."""
    if home is not None:
        os.environ["HOME"] = home
    outcomes: dict[str, tuple[Outcome, bytes]] = {}
    reported = time.monotonic()

    def report() -> None:
        nonlocal reported
        if outcomes:
            tune.report({"outcomes": pickle.dumps(outcomes)})  # As bytes, which Tune leaves alone.
            outcomes.clear()
            reported = time.monotonic()

    for key, cell in pickle.loads(batches[config["batch"]]).items():
        outcomes[key] = _SUPERVISOR.run(cell, timeout, levels, on_poll=report)
        if time.monotonic() - reported > POLL_SECONDS:  # Quicker cells go back together.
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


class _Collector(tune.Callback, tune.Stopper):
    """Passes outcomes on as they arrive.

    Tune swallows an error in a callback, such as a full disk. So this keeps the error, stops all
    trials, and raises it from `finish`.
    """

    error: Exception | None = None

    def __init__(self, waiting: dict[str, Job], receive: Receiver) -> None:
        self.waiting, self.receive = waiting, receive

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, for a restore that never happens.

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        try:
            for key, (outcome, logs) in pickle.loads(result["outcomes"]).items():
                if job := self.waiting.pop(key, None):  # A retried trial reports cells again.
                    self.receive(job, outcome)
                    emit(logs)
        except Exception as error:
            self.error = error

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self.stop_all()

    def stop_all(self) -> bool:
        return self.error is not None

    def finish(self, trial_errors: Sequence[Exception]) -> None:
        """Fail the cells for which no outcome came back."""
        if self.error:
            raise self.error
        cause = f"{trial_errors[-1]}\n" if trial_errors else ""
        for job in self.waiting.values():
            self.receive(job, Outcome(error=f"{cause}its worker was lost {RETRIES + 1} times"))
