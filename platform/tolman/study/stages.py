"""The two stages of a study: search on development cells, then test the frozen winners."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

from rich.console import Console

from tolman.cli.progress import StudyProgress
from tolman.core.cell import Finished, Job, Outcome
from tolman.execution.executor import Executor, executor
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman.search import candidates as search
from tolman.storage.cells import Store


def run_stages(plan: Plan, console: Console, before_work: Callable[[], None]) -> Finished:
    """Every job of the study, with its outcome. `before_work` is called if a cell has to be run."""
    first = first_jobs(plan)
    cells = Counter(job.agent for job in first + second_jobs(plan, []))
    with ExitStack() as stack:
        progress = stack.enter_context(StudyProgress(console, cells))
        work = Work(plan, progress, stack, before_work)
        progress.stage("Searching")
        finished = work.finish(first)
        progress.stage("Testing")
        return finished + work.finish(second_jobs(plan, finished))


def first_jobs(plan: Plan) -> list[Job]:
    """The search, and the home tests."""
    return [
        job
        for pairing, name, tried in entries(plan)
        for job in plan.search_jobs(pairing, name, tried)
    ] + plan.home_jobs()


def second_jobs(plan: Plan, finished: Finished) -> list[Job]:
    """The test cells of the candidates that have won so far."""
    searched = defaultdict(list)
    for job, outcome in finished:
        if job.stage == "search":
            searched[job.experiment, job.env, job.agent].append((job, outcome))
    jobs = []
    for pairing, name, tried in entries(plan):
        best = search.winner(searched[pairing.experiment, pairing.env, name])
        jobs += plan.test_jobs(pairing, name, best, tried[best] if tried else {})
    return jobs


def entries(plan: Plan) -> Iterator[tuple[Pairing, str, list[dict[str, Any]]]]:
    """Each pairing with each agent, and that agent's candidates."""
    count = plan.config.search.candidates
    tried = {name: search.candidates(spec, count) for name, spec in plan.agents.items()}
    return (
        (pairing, name, tried[name]) for pairing in plan.pairings for name in plan.entered(pairing)
    )


class Work:
    """Takes cells from the store where it can, and starts an executor only for the rest."""

    def __init__(
        self, plan: Plan, progress: StudyProgress, stack: ExitStack, before_work: Callable[[], None]
    ) -> None:
        self.plan, self.progress, self.stack, self.before_work = plan, progress, stack, before_work
        self.store = Store(plan.output_dir)
        self.outcomes: dict[str, Outcome] = {}

    @cached_property
    def executor(self) -> Executor:
        started = self.stack.enter_context(executor(self.plan))
        self.before_work()
        return started

    def finish(self, jobs: Sequence[Job]) -> Finished:
        waiting: dict[str, list[Job]] = defaultdict(list)
        for job in jobs:
            key = job.cell.key
            forced = job.agent in self.plan.config.rerun
            if key not in self.outcomes and not forced and (stored := self.store.get(job.cell)):
                self.outcomes[key] = stored
            if key in self.outcomes:
                self.progress.advance(job.agent)
            else:
                waiting[key].append(job)

        if damaged := len(self.store.damaged):
            self.progress.console.print(f"Damaged cell files: {damaged}. They are run again.")
            self.store.damaged.clear()

        def receive(done: Job, outcome: Outcome) -> None:
            same = waiting[done.cell.key]
            if any(job.stage != "search" for job in same):
                outcome = replace(outcome, diverged=False)  # Only a candidate may be merely spent.
            self.store.put(done.cell, outcome)
            self.outcomes[done.cell.key] = outcome
            for job in same:
                self.progress.advance(job.agent, outcome.seconds)

        if waiting:
            self.progress.workers = self.executor.cpus
            self.executor.run([same[0] for same in waiting.values()], receive)
        return [(job, self.outcomes[job.cell.key]) for job in jobs]
