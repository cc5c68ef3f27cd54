"""`cell=ID`: runs one cell in this process, for debugging. Errors propagate; nothing is stored."""

import difflib

from rich.console import Console

from tolman.errors import InputError
from tolman.execution.worker import run_here
from tolman.planning.plan import Plan
from tolman.storage.cells import Store
from tolman.storage.folder import read_manifests
from tolman.study.pretraining import Stretches, with_checkpoint
from tolman.study.tuning import replayed


def run_one_cell(plan: Plan, name: str, console: Console) -> None:
    jobs = {job.id: job for job in plan.home_jobs()}
    for tuning in replayed(plan):
        jobs |= {job.id: job for job in tuning.jobs}
        for number in {0, *(job.candidate for job in tuning.jobs)}:
            jobs |= {job.id: job for job in tuning.test_jobs(number)}
    jobs |= {job.id: job for job in Stretches().add(jobs.values())}
    if name not in jobs:
        nearest = difflib.get_close_matches(name, jobs, n=1, cutoff=0)[0]
        raise InputError(f"cell: this study has no '{name}'. Did you mean '{nearest}'?")
    if plan.registration and jobs[name].stage == "test":
        already_run = {m["commitment"] for m in read_manifests(plan.output_dir).values()}
        if plan.registration.commitment not in already_run:
            raise InputError(
                "cell: a registered test world stays unseen until its study has been run. "
                "Debug without prereg, with split=dev"
            )
    record = run_here(with_checkpoint(jobs[name].cell, Store(plan.output_dir)))
    if not record.scores:
        console.print(f"pre-training: {sum(arm.steps for arm in record.arms.values()):,} steps")
    for score in record.scores:
        measures = ", ".join(f"{measure} {value:.4g}" for measure, value in score.measures.items())
        console.print(f"{' '.join(filter(None, (score.variant, score.condition)))}: {measures}")
