"""Runs cells as Ray Tune trials, on workers that are reused."""

import io
import os
import pickle
import tempfile
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

import ray
from ray import tune

from tolman.core.cell import Job, Outcome
from tolman.core.env_vars import variables
from tolman.core.snapshot import Snapshot
from tolman.execution.executor import Placement, Receiver
from tolman.execution.logs import logger_levels
from tolman.execution.on_ray.session import Session
from tolman.execution.on_ray.trials import (
    BATCH,
    RETRIES,
    Collector,
    Trials,
    cells_of,
    with_snapshot,
)
from tolman.execution.process import POLL_SECONDS, Supervisor

AUTOSCALED_CPUS = 128
"""The least size assumed of an autoscaling cluster."""

_SUPERVISOR = Supervisor()
"""One for each Ray worker, kept from trial to trial."""


class TuneExecutor:
    """The `Executor` for Ray. Each call of `run` is one `Tuner.fit()`."""

    def __init__(self, placement: Placement, session: Session) -> None:
        self.placement, self.session = placement, session

    @property
    def cpus(self) -> float:
        return float(ray.cluster_resources().get("CPU", 1))

    def run(self, queue: deque[Job], receive: Receiver) -> None:
        cpus = max(self.cpus, AUTOSCALED_CPUS if self.placement.can_grow else 0)
        if self.placement.address:
            receive = partial(_with_advice, receive)
        trials = Trials(queue, cpus, self.session.shipment)
        collector = Collector(trials, receive)
        # They may be secrets, so they go through the object store: Ray logs a `runtime_env`.
        environment = {n: os.environ[n] for n in self.placement.variables if n in os.environ}
        environment |= {"HOME": self.session.home} if self.session.home else {}
        snapshots = {c.source: c.snapshot for c in self.placement.components if c.snapshot}
        trainable = tune.with_parameters(
            _run_trial,
            environment=environment,
            timeout=self.placement.timeout,
            levels=logger_levels(),
            snapshots=snapshots,
        )
        # With a searcher other than its own, Tune would start one worker at a time.
        pending = variables({"TUNE_MAX_PENDING_TRIALS_PG": str(max(200, int(cpus)))})
        with pending, tempfile.TemporaryDirectory(prefix="tolman-tune-") as scratch:
            tune.Tuner(
                tune.with_resources(
                    trainable, lambda config: tune.PlacementGroupFactory([config[BATCH].resources])
                ),
                tune_config=tune.TuneConfig(
                    search_alg=trials,
                    num_samples=-1,
                    reuse_actors=True,
                    trial_dirname_creator=lambda trial: trial.trial_id,
                ),
                run_config=tune.RunConfig(
                    storage_path=scratch,
                    verbose=0,
                    callbacks=[collector],
                    stop=collector,
                    failure_config=tune.FailureConfig(max_failures=RETRIES),
                ),
            ).fit()
        if collector.error:
            raise collector.error


def _with_advice(receive: Receiver, job: Job, outcome: Outcome) -> None:
    if outcome.error and "FileNotFoundError" in outcome.error:
        advice = "A cluster's workers get only the files that are named in depends_on"
        outcome = replace(outcome, error=f"{outcome.error.rstrip()}. {advice}")
    receive(job, outcome)


def _run_trial(
    config: dict[str, Any],
    environment: dict[str, str],
    timeout: float,
    levels: dict[str, int],
    snapshots: dict[str, Snapshot],
) -> None:
    """The trainable: run one trial's cells, and report each outcome with its log records."""
    os.environ.update(environment)
    outcomes: dict[str, tuple[Outcome, bytes]] = {}
    reported = time.monotonic()

    def report() -> None:
        nonlocal reported
        if outcomes:
            tune.report({"outcomes": io.BytesIO(pickle.dumps(outcomes))})
            outcomes.clear()
            reported = time.monotonic()

    checkpoints = pickle.loads(config[BATCH].checkpoints)
    for key, cell in cells_of(config).items():
        whole = with_snapshot(cell, snapshots.get(cell.agent.source))
        if checkpoints[key]:
            whole = replace(whole, checkpoint=ray.get(checkpoints[key]))
        outcomes[key] = _SUPERVISOR.run(whole, timeout, levels, on_poll=report)
        if time.monotonic() - reported > POLL_SECONDS:  # Quicker cells go back together.
            report()
    report()
