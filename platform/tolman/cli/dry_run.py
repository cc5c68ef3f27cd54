"""`dry_run=true`: the cells of a study, how many are stored, and the likely time."""

from collections.abc import Hashable
from contextlib import suppress
from datetime import timedelta

from rich.console import Console

from tolman.cli.printing import print_table
from tolman.core.cell import Cell, Job
from tolman.core.constructors import arms_of
from tolman.errors import InputError
from tolman.planning.plan import Plan
from tolman.planning.preflight import local_cpus
from tolman.storage.cells import Store
from tolman.storage.folder import read_manifests, read_study
from tolman.study.stages import first_jobs, second_jobs
from tolman_experiments.phases import Practice, Probe, Replay

START_UP = 25
"""Seconds for Ray and MLflow to start, and for the workers to load their libraries."""

SETTING_UP = 0.1
"""Seconds that a cell takes beside its agent's work."""


def print_plan(plan: Plan, console: Console) -> None:
    store, first = Store(plan.output_dir), first_jobs(plan)
    finished = [(job, found) for job in first if (found := store.get(job.cell))]
    jobs = first + second_jobs(plan, finished)
    to_run = [job for job in jobs if job.agent in plan.config.rerun or not store.get(job.cell)]
    timed, steps = _timed(plan), _steps(to_run)
    usual = {name: a.pace for name, a in plan.config.agents.items() if a.pace is not None}
    paces = {_task(j): timed.get(_task(j), usual.get(j.agent)) for j in to_run}
    tested = [job for job in to_run if job.stage != "home"]
    unknown = {job.agent for job in tested if paces[_task(job)] is None}
    guessed = {job.agent for job in tested if paces[_task(job)] and _task(job) not in timed}

    rows, work = [], 0.0
    for name in plan.agents:
        own: list[str] = [job.stage for job in jobs if job.agent == name]
        left = [job for job in to_run if job.agent == name]
        seconds = sum(SETTING_UP + (paces[_task(j)] or 0) * steps[_shape(j)] / 1000 for j in left)
        work += seconds
        counts = [*map(own.count, ("search", "home", "test")), len(own) - len(left)]
        rows.append([name, *map(str, counts), "?" if name in unknown else _clock(seconds)])
    console.print(f"{plan.config.experiment}, profile {plan.config.profile}: {plan.folder}")
    print_table(console, ["agent", "search", "home", "test", "stored", "CPU time left"], rows)

    cluster = plan.config.cluster
    cpus = 1 if cluster.inline else cluster.cpus or local_cpus()
    likely = f"Likely time on {cpus} CPUs: {_clock(work / cpus + START_UP)}."
    left_to_do = likely if to_run else "Only the report is left to write."
    console.print(f"{len(jobs)} cells, {len(jobs) - len(to_run)} stored. {left_to_do}")
    if unknown:
        console.print(f"That leaves out {', '.join(sorted(unknown))}.")
    if guessed:
        console.print(
            f"It takes the usual pace of {', '.join(sorted(guessed))}, in small worlds of "
            "symbols. Pixels or large worlds can take many times as long."
        )
    if unknown or guessed:
        console.print("One run with profile=smoke times them in these worlds.")


def _timed(plan: Plan) -> dict[Hashable, float]:
    """CPU seconds per 1,000 steps of each task, from the latest study here that had it."""
    paces: dict[Hashable, float] = {}
    for folder in list(read_manifests(plan.output_dir))[-10:]:
        with suppress(InputError):
            tasks = read_study(folder).results.groupby(["experiment", "env", "agent"])
            totals = tasks[["cpu_seconds", "steps"]].sum()
            paces |= (1000 * totals.cpu_seconds / totals.steps)[totals.steps > 0].to_dict()
    return paces


def _task(job: Job) -> Hashable:
    return job.experiment, job.env, job.agent


def _shape(job: Job) -> tuple[str, ...]:
    return job.stage, job.experiment, job.env, job.variant


def _steps(jobs: list[Job]) -> dict[tuple[str, ...], int]:
    return {shape: _experience(job.cell) for shape, job in {_shape(j): j for j in jobs}.items()}


def _experience(cell: Cell) -> int:
    """The steps that the cell's own agent is shown or takes outside probes."""
    steps = 0
    for name, arm in arms_of(cell).items():
        probed = {phase.condition or name for phase in arm.phases if isinstance(phase, Probe)}
        for phase in arm.phases if probed & set(cell.conditions) and not arm.reference else ():
            if isinstance(phase, Replay):
                steps += sum(len(recording.episode) for recording in phase.recordings)
            elif isinstance(phase, Practice):
                steps += phase.steps
    return steps


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
