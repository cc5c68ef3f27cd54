"""`tolman run -m`: many studies, summed up in one table and one plot."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from tolman.cli.printing import plain_console, print_table
from tolman.cli.run import execute
from tolman.cli.sweep_jobs import Sources, run_jobs
from tolman.config.app import App, Job
from tolman.core.cell import hash_of
from tolman.errors import InputError
from tolman.planning.plan import Plan
from tolman.report.sweep import Sweep, label, write_sweep
from tolman.storage.folder import read_study


def sweep(app: App, sources: Sources, studies: Sequence[tuple[Job, Plan]]) -> bool:
    """Run the checked plans, print and write the answer, and return whether all succeeded."""
    console, labels = plain_console(), [label(job.swept) for job, _ in studies]
    plans = [plan for _, plan in studies]
    kept = [not (plan.config.dry_run or plan.config.cell) for plan in plans]
    if not any(kept):
        for plan, name in zip(plans, labels, strict=True):
            execute(plan, name)
        return True

    identity = hash_of([[name, plan.id] for name, plan in zip(labels, plans, strict=True)])[:12]
    default = plans[0].output_dir / "sweeps" / identity
    folder = Path(app.settings.sweep.dir or default).expanduser().absolute()
    endings = run_jobs(app, sources, studies, labels, folder, console)
    if any(ending.kind == "interrupted" for ending in endings):
        raise KeyboardInterrupt
    if all(ending.kind == "refused" for ending in endings):
        raise InputError(endings[0].message)

    finished, faults = [], []
    for (job, plan), name, ending, is_kept in zip(studies, labels, endings, kept, strict=True):
        if ending.kind != "done":
            faults.append(f"{name or plan.id} gave no study: {ending.message}")
        elif is_kept:
            finished.append((job.swept, study := read_study(plan.folder)))
            if not study.succeeded:
                faults.append(f"{name or plan.id}: a cell or a check failed. See {study.report}")
    if finished:
        write_sweep(answer := Sweep(finished), folder)
        _print_answer(answer, console)
    for notice in dict.fromkeys(notice for plan in plans for notice in plan.notices):
        console.print(notice, style="yellow")
    for fault in faults:
        console.print(fault, style="bold red")
    if finished:
        console.print(f"\nSweep: {folder / 'sweep.csv'}\nBeside it: sweep.png and sweep.pdf")
    return not faults


def _print_answer(answer: Sweep, console: Console) -> None:
    console.print("\nSweep", style="bold")
    print_table(console, *answer.shown)
    for note in answer.footnotes:
        console.print(note, style="dim")
