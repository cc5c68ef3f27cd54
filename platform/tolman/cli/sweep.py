"""`tolman run -m`: many studies, summed up in one table and one plot."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console

from tolman.cli.printing import plain_console, print_table
from tolman.cli.run import execute
from tolman.cli.sweep_jobs import Ending, Sources, run_jobs
from tolman.config.app import App, Job
from tolman.core.cell import hash_of
from tolman.errors import InputError
from tolman.planning.plan import Plan
from tolman.report.sweep import Sweep, as_text, label, write_sweep
from tolman.storage.folder import read_study
from tolman.tracking.sweep import SweepRun, in_one_experiment


def sweep(app: App, sources: Sources, jobs: Sequence[Job], plans: Sequence[Plan]) -> bool:
    """Run the jobs' checked plans, print and write the answer, and say whether all succeeded."""
    console, labels = plain_console(), [label(job.swept) for job in jobs]
    if not any(map(_is_kept, plans)):
        for plan, name in zip(plans, labels, strict=True):
            execute(plan, name)
        return True

    plans = in_one_experiment(plans)
    own = hash_of([[name, plan.id] for name, plan in zip(labels, plans, strict=True)])[:12]
    folder = plans[0].output_dir / "sweeps" / own
    asked = [Path(path).expanduser().absolute() for path in [app.settings.sweep.dir] if path]
    values = {
        key: ",".join(dict.fromkeys(as_text(job.swept[key]) for job in jobs))
        for key in jobs[0].swept
    }
    with SweepRun(own, plans, labels, values, partial(console.print, style="yellow")) as run:
        logs = next(iter(asked), folder.with_name(f"{own}-jobs"))
        endings = run_jobs(app, sources, jobs, plans, logs, console)
        answer, faults = _collect(jobs, plans, endings)
        if answer.studies:
            for place in (folder, *asked):
                write_sweep(answer, place)
            _print_answer(answer, console)
            run.complete(folder, *answer.shown, succeeded=not faults)
    for notice in dict.fromkeys(notice for plan in plans for notice in plan.notices):
        console.print(notice, style="yellow")
    for fault in faults:
        console.print(fault, style="bold red")
    if answer.studies:
        table = next(iter(asked), folder) / "sweep.csv"
        console.print(f"\nSweep: {table}\nBeside it: sweep.png and sweep.pdf")
    return not faults


def _is_kept(plan: Plan) -> bool:
    return not (plan.config.dry_run or plan.config.cell)


def _collect(
    jobs: Sequence[Job], plans: Sequence[Plan], endings: Sequence[Ending]
) -> tuple[Sweep, list[str]]:
    """The studies that were written, and what went wrong. Raises what ended the whole sweep."""
    if any(ending.kind == "interrupted" for ending in endings):
        raise KeyboardInterrupt
    if all(ending.kind == "refused" for ending in endings):
        raise InputError(endings[0].message)
    finished, faults = [], []
    for job, plan, ending in zip(jobs, plans, endings, strict=True):
        name = label(job.swept) or plan.id
        if ending.kind != "done":
            faults.append(f"{name} gave no study: {ending.message}")
        elif _is_kept(plan):
            finished.append((job.swept, study := read_study(plan.folder)))
            if not study.succeeded:
                faults.append(f"{name}: a cell or a check failed. See {study.report}")
    return Sweep(finished), faults


def _print_answer(answer: Sweep, console: Console) -> None:
    console.print("\nSweep", style="bold")
    print_table(console, *answer.shown)
    for note in answer.footnotes:
        console.print(note, style="dim")
