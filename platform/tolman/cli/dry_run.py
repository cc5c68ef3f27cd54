"""`dry_run=true`: the cells of a study, how many are stored, and the likely cost."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import cycle, islice
from operator import attrgetter

from rich.console import Console

from tolman.cli.printing import duration, print_table
from tolman.core.cell import Cell, Job, Stretch
from tolman.core.constructors import arms_of
from tolman.core.manifest import Usage
from tolman.errors import InputError
from tolman.execution.worker import run_here
from tolman.planning.plan import Plan
from tolman.planning.sizes import recorded_steps
from tolman.report.usage import usage_table
from tolman.storage.cells import Store
from tolman.storage.folder import read_manifests, read_study
from tolman.study.published import Published
from tolman.study.stages import planned_jobs
from tolman_agents.base import ContractError, Incidental, add_counts
from tolman_experiments.runner.cell import needed_phases, practice_steps

START_UP = 25
"""Seconds for Ray and MLflow to start, and for the workers to load their libraries."""

OVERHEAD = 0.1
"""Seconds of overhead per cell."""

SAMPLES = 3
"""Of each kind of cell, so many are rehearsed to estimate what an agent would use."""

_task = attrgetter("experiment", "env", "agent")
_shape = attrgetter("stage", "experiment", "env", "variant")
"""Jobs that are alike in these take about the same number of steps."""


def print_plan(plan: Plan, console: Console) -> None:
    store, jobs = Store(plan.output_dir), planned_jobs(plan, published := Published(plan))
    local = [job for job in jobs if not published.get(job)]
    to_run = [job for job in local if job.agent in plan.reruns or not store.get(job.cell)]
    timed, cells = _measured_paces(plan), [j for j in to_run if not isinstance(j.cell, Stretch)]
    steps = {key: _training_steps(job.cell) for key, job in {_shape(j): j for j in cells}.items()}
    paces = {
        _task(job): timed.get(_task(job), plan.spec(job.experiment, job.agent).config.pace)
        for job in to_run
    }
    tested = [job for job in to_run if not job.stage.startswith("home")]
    unknown = {job.agent for job in tested if paces[_task(job)] is None}
    guessed = {job.agent for job in tested if paces[_task(job)] and _task(job) not in timed}

    def seconds_of(job: Job) -> float:
        if isinstance(job.cell, Stretch):
            pace = timed.get((*_task(job), "pretraining"), paces[_task(job)])
            return OVERHEAD + (pace or 0) * job.cell.steps / 1000
        return OVERHEAD + (paces[_task(job)] or 0) * steps[_shape(job)] / 1000

    stages = ["pretrain"] if any(isinstance(job.cell, Stretch) for job in jobs) else []
    stages += ["search", "home", "test"]
    rows, work = [], 0.0
    for name in plan.agents:
        own = [job.stage.removeprefix("home_") for job in jobs if job.agent == name]
        left = [job for job in to_run if job.agent == name]
        seconds = sum(map(seconds_of, left))
        work += seconds
        here = sum(job.agent == name for job in local)
        taken = [len(own) - here] if plan.takes_published else []
        counts = [*map(own.count, stages), *taken, here - len(left)]
        rows.append([name, *map(str, counts), "?" if name in unknown else duration(seconds)])
    console.print(f"{plan.config.experiment}, profile {plan.config.profile}: {plan.folder}")
    sources = ["published", "stored"] if plan.takes_published else ["stored"]
    print_table(console, ["agent", *stages, *sources, "CPU time left"], rows)
    if plan.takes_published:
        console.print(published.summary(jobs))

    likely = f"Likely time on {plan.cpus} CPUs: {duration(work / plan.cpus + START_UP)}."
    left_to_do = likely if to_run else "Only the report is left to write."
    console.print(f"{len(jobs)} cells, {len(local) - len(to_run)} stored. {left_to_do}")
    if undecided := _undecided(jobs, to_run):
        console.print(
            f"That counts on the test cells of {', '.join(sorted(undecided))}. If their tuning "
            "picks another winner, those must be run too."
        )
    if unknown:
        console.print(f"That leaves out {', '.join(sorted(unknown))}.")
    if guessed:
        console.print(
            f"It takes the usual pace of {', '.join(sorted(guessed))}, in small worlds of "
            "symbols. Pixels or large worlds can take many times as long."
        )
    if untimed := {
        job.agent
        for job in tested
        if isinstance(job.cell, Stretch) and (*_task(job), "pretraining") not in timed
    }:
        console.print(
            f"The pre-training of {', '.join(sorted(untimed))} is not yet timed, and may be slower "
            "than its cells. A study with one stretch times it."
        )
    usage = list(_estimated_usage(plan, to_run))
    served = {entry["agent"] for entry in usage}  # Their time is a server's, and costs money.
    if (unknown | guessed) - served:
        console.print("One run with profile=smoke times them in these worlds.")
    if usage:
        console.print("The time leaves out the wait for each reply.")
        console.print("\nEstimated usage left, if all episodes and replies run to their limits")
        print_table(console, *usage_table(usage))


def _undecided(jobs: list[Job], to_run: list[Job]) -> set[str]:
    """The agents that have test cells already, but whose search may yet choose another winner."""
    left, tuned = {job.id for job in to_run}, {_task(j) for j in to_run if j.stage == "search"}
    return {j.agent for j in jobs if j.stage == "test" and j.id not in left and _task(j) in tuned}


def _estimated_usage(plan: Plan, jobs: list[Job]) -> Iterator[Usage]:
    """Rehearse a few cells of each agent that takes a `Workspace`, which then uses no service."""
    alike: dict[tuple[str, ...], dict[Hashable, list[Job]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        if plan.spec(job.experiment, job.agent).marked(Incidental.WORKSPACE):
            alike[_task(job)][_shape(job)].append(job)
    for (experiment, env, agent), shapes in alike.items():
        totals: dict[str, int] = {}
        for own in shapes.values():
            samples = [_rehearsed(job) for job in own[:SAMPLES]]
            for counts in islice(cycle(samples), len(own)):
                add_counts(totals, counts)
        yield {"experiment": experiment, "env": env, "agent": agent, "counts": totals}


def _rehearsed(job: Job) -> dict[str, int]:
    """What the agent tallies in this cell. Raises `InputError` if it refuses the cell."""
    try:
        record = run_here(job.cell)
    except ContractError as error:
        raise InputError(f"agents.{job.agent}, in {job.experiment}: {error}") from None
    totals: dict[str, int] = {}
    for arm in record.arms.values():
        add_counts(totals, arm.counts)
        add_counts(totals, arm.probe_counts)
    return totals


def _measured_paces(plan: Plan) -> dict[Hashable, float]:
    """CPU seconds per 1,000 steps of each task, from the latest study here that had it."""
    paces: dict[Hashable, float] = {}
    for folder, manifest in list(read_manifests(plan.output_dir).items())[-10:]:
        for e in (entry for entry in manifest.get("pretraining", ()) if entry["steps"]):
            task = e["experiment"], e["env"], e["agent"], "pretraining"
            paces[task] = 1000 * e["cpu_seconds"] / e["steps"]
        with suppress(InputError):
            tasks = read_study(folder).results.groupby(["experiment", "env", "agent"])
            totals = tasks[["cpu_seconds", "steps"]].sum()
            paces |= (1000 * totals.cpu_seconds / totals.steps)[totals.steps > 0].to_dict()
    return paces


def _training_steps(cell: Cell) -> int:
    """The replayed and practice steps of the cell's agent. Probes are not counted."""
    return sum(
        recorded_steps(arm) + practice_steps(arm)
        for name, arm in arms_of(cell).items()
        if not arm.reference and needed_phases(name, arm, cell.conditions, cell.curves)
    )
