"""Takes cells from the release or the store where it can, and starts an executor for the rest."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Protocol

from tolman.core.cell import Cell, Finished, Job, Outcome, Stretch
from tolman.core.identity import files_hash
from tolman.execution.executor import Executor, Placement, Receiver
from tolman.execution.start import start_executor
from tolman.planning.plan import Plan
from tolman.planning.preflight import local_cpus
from tolman.storage.cells import Store
from tolman.study.history import note_registered
from tolman.study.published import Published

_FAILED = "Its pre-training failed:\n"


class Progress(Protocol):
    """Receives a study's progress."""

    workers: float

    def stage(self, name: str) -> None: ...

    def advance(self, agent: str, seconds: float | None = None) -> None:
        """Count a cell that took `seconds`, or (None) that did not have to be run."""

    def note(self, text: str, *, warning: bool = False) -> None: ...


class Scheduler(ExitStack):
    """Runs jobs, and shuts the executor down on exit. `reused` has the keys found in the store.

    `on_outcome` is called once for each job, as soon as its cell has been run or found.
    """

    def __init__(
        self,
        plan: Plan,
        progress: Progress,
        before_work: Callable[[], None] = lambda: None,
        on_outcome: Receiver = lambda job, outcome: None,
    ) -> None:
        super().__init__()
        self.plan, self.progress, self.before_work = plan, progress, before_work
        self.on_outcome = on_outcome
        self.store, self.published = Store(plan.output_dir), Published(plan)
        self.outcomes: dict[str, Outcome] = {}
        self.reused: set[str] = set()
        self.changed: set[str] = set()
        self.intact: set[str] = set()

    @cached_property
    def executor(self) -> Executor:
        plan, cluster = self.plan, self.plan.config.cluster
        placement = Placement(
            inline=cluster.inline,
            address=cluster.address,
            cpus=cluster.cpus or local_cpus(),
            can_grow=cluster.can_grow,
            timeout=plan.config.timeout,
            resources={key: spec.config.resources.model_dump() for key, spec in plan.specs.items()},
            components=plan.components,
            variables=plan.variables,
        )
        started = self.enter_context(start_executor(placement))
        self.before_work()
        return started

    def run(
        self, jobs: Sequence[Job], then: Callable[[Job, Outcome], Sequence[Job]] = lambda *_: ()
    ) -> Finished:
        """Return the jobs' outcomes. `then` is given each, and returns further jobs to run.

        A job that starts from a stretch of pre-training must be given later than that stretch.
        """
        queue: deque[Job] = deque()
        waiting: dict[str, list[Job]] = {}
        blocked: dict[str, list[Job]] = defaultdict(list)  # By the stretch that they start from.
        ended: deque[tuple[Job, Outcome]] = deque()

        def finish(job: Job, seconds: float | None) -> Sequence[Job]:
            self.progress.advance(job.kind, seconds)
            self.on_outcome(job, outcome := self.outcomes[job.cell.key])
            return then(job, outcome)

        def start(job: Job) -> None:
            """Queue the job, or else the first stretch that it lacks. A failed one fails it."""
            while (before := job.previous) and not self._is_settled(before, waiting):
                blocked[before.cell.key].append(job)
                if before.cell.key in waiting:
                    return
                job, waiting[before.cell.key] = before, []
            if before and not (cause := self.outcomes[before.cell.key]).record:
                ended.append((job, _inherited(cause)))
            elif before:
                queue.append(replace(job, read_checkpoint=partial(self._checkpoint, before.cell)))
            else:
                queue.append(job)

        def submit(new: list[Job]) -> None:
            for job in new:  # The list grows as stored cells bring further jobs.
                if self._is_known(job):
                    new += finish(job, None)
                elif job.cell.key in waiting:
                    waiting[job.cell.key].append(job)
                else:
                    waiting[job.cell.key] = [job]
                    start(job)
            if damaged := len(self.store.damaged):
                self.progress.note(f"Damaged cell files: {damaged}. They are run again.")
                self.store.damaged.clear()

        def settle() -> None:
            while ended:
                done, outcome = ended.popleft()
                self._keep((same := waiting.pop(done.cell.key)) or [done], outcome)
                for job in blocked.pop(done.cell.key, ()):
                    start(job)
                submit([further for job in same for further in finish(job, outcome.seconds)])

        def receive(done: Job, outcome: Outcome) -> None:
            ended.append((done, outcome))
            settle()

        submit(list(jobs))
        settle()
        if queue:
            self.progress.workers = self.executor.cpus
            note_registered(self.plan, next(same[0] for same in waiting.values() if same))
            self.executor.run(queue, receive)
        return [(job, self.outcomes[job.cell.key]) for job in jobs]

    def _is_known(self, job: Job) -> bool:
        """Whether its cell has an outcome already, from this study, the release or the store.

        The release comes before the store, so that no earlier study changes what is published.
        """
        key, forced = job.cell.key, job.agent in self.plan.reruns
        if key not in self.outcomes and (published := self.published.get(job)):
            self.outcomes[key] = published
        if key not in self.outcomes and not forced and (stored := self.store.get(job.cell)):
            self.outcomes[key] = stored
            self.reused.add(key)
        return key in self.outcomes

    def _is_settled(self, stretch: Job, waiting: Container[str]) -> bool:
        """Whether it has failed, or has left a checkpoint that can be read."""
        if (key := stretch.cell.key) in waiting:
            return False
        if key not in self.intact and self.outcomes[key].record:
            if self._checkpoint(stretch.cell) is None:
                return False
            self.intact.add(key)
        return True

    def _checkpoint(self, stretch: Cell) -> bytes | None:
        return self.outcomes[stretch.key].checkpoint or self.store.checkpoint(stretch)

    def _keep(self, jobs: list[Job], outcome: Outcome) -> None:
        """Keep the outcome of the one cell that these jobs share."""
        if any(job.stage in ("home", "test") for job in jobs):
            outcome = replace(outcome, diverged=False)  # Outside tuning, divergence is failure.
        for job in jobs:
            note_registered(self.plan, job, outcome)
        if self._inputs_unchanged(cell := jobs[0].cell):
            self.store.put(cell, outcome)
            outcome = replace(outcome, checkpoint=None)
        self.intact.update([cell.key] if isinstance(cell, Stretch) else ())
        self.outcomes[cell.key] = outcome

    def _inputs_unchanged(self, cell: Cell) -> bool:
        """Whether the cell's input files are still as planned. If not, it must not be stored."""
        inputs = {path: known for part in cell.components for path, known in part.inputs.items()}
        for path in inputs.keys() - self.changed:
            if files_hash([path]) != inputs[path]:
                self.changed.add(path)
                self.progress.note(
                    f"{path} has changed during the study, so cells whose settings name it are no "
                    "longer stored. If it is an output, such as a log, list its setting under "
                    "`untracked`, as in '+agents.mine.untracked=[log_dir]'.",
                    warning=True,
                )
        return self.changed.isdisjoint(inputs)


def _inherited(cause: Outcome) -> Outcome:
    """The outcome of a job whose pre-training failed or diverged."""
    return Outcome(error=_FAILED + str(cause.error).removeprefix(_FAILED), diverged=cause.diverged)
