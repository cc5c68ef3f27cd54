"""The jobs of a sweep, as Hydra's launcher runs them: here, or in other processes."""

import json
import math
import os
import shutil
import signal
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Literal, NamedTuple

import psutil
from rich.console import Console

from tolman.cli.printing import plain_console
from tolman.cli.run import execute
from tolman.config.app import App, Job, Launcher
from tolman.config.files import PRIMARY, merged
from tolman.config.overrides import as_overrides
from tolman.core.env_vars import variables
from tolman.errors import InputError, masked
from tolman.planning.plan import Plan
from tolman.planning.preflight import local_cpus
from tolman.planning.request import plan_in
from tolman.report.sweep import label
from tolman.storage.files import read_json, write_atomically

_OVERRIDES = "TOLMAN_SWEEP_OVERRIDES"
"""Takes the command line to other processes. It may hold a password, which no file may."""


class Ending(NamedTuple):
    """How a job ended. One that is `done` has written its study, whose cells may have failed."""

    kind: Literal["done", "refused", "failed", "interrupted"]
    message: str = ""


@dataclass(frozen=True)
class Sources:
    """The user's config folder and primary config, from which a job can be planned again."""

    config_dir: Path | None
    primary: str | None


def run_jobs(
    app: App,
    sources: Sources,
    jobs: Sequence[Job],
    plans: Sequence[Plan],
    folder: Path,
    console: Console,
) -> list[Ending]:
    """Launch every study, and wait for them. Hydra keeps its own files in `folder`."""
    labels = [label(job.swept) for job in jobs]
    launcher = app.launcher(len(jobs), local_cpus())
    if launcher.kind in ("local", "slurm"):
        console.print(f"Each study prints to a log of its own, under {folder / '.submitit'}")
    work: Callable[[int], object]
    if launcher.kind == "basic":
        work = lambda number: execute(plans[number], labels[number])  # noqa: E731
    else:
        points, ids = [job.point for job in jobs], [plan.id for plan in plans]
        further = list(map(_further, plans, shares_of_cpus(plans, launcher, console)))
        work = _Elsewhere(sources, app.now, points, labels, ids, further)

    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".launch-", dir=folder))
    files = [scratch / f"{number}.json" for number in range(len(jobs))]
    lost = Ending("failed", "its job ended without a word")
    try:
        with _local_jobs(), variables({_OVERRIDES: json.dumps([*app.overrides, *app.own])}):
            try:
                app.launch(partial(_attempt, work, scratch), jobs, launcher, folder, scratch)
            except RuntimeError as error:  # The launcher lost a job, and starts no other.
                lost = Ending("failed", masked(f"the launcher gave up: {error}"))
        return [Ending(*read_json(file)) if file.exists() else lost for file in files]
    finally:
        if launcher.kind != "slurm" or all(map(Path.exists, files)):  # A queue may still need it.
            shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # Unless it holds logs.
            folder.rmdir()


@dataclass(frozen=True)
class _Elsewhere:
    """Plans a study again in another process, and runs it.

    Launchers pickle this to files. So it holds no plan, whose password or sealed criteria they
    would keep for good.
    """

    sources: Sources
    now: datetime
    points: Sequence[tuple[str, ...]]
    labels: Sequence[str]
    ids: Sequence[str]
    further: Sequence[Sequence[str]]

    def __call__(self, number: int) -> None:
        with merged(self.sources.config_dir, self.sources.primary) as folder:
            name = self.sources.primary or PRIMARY
            app = App(json.loads(os.environ[_OVERRIDES]), folder, name, self.now)
            overrides = app.job_at(self.points[number]).overrides
            plan = plan_in(folder, [*overrides, *self.further[number]], name, self.now)
        if plan.id != self.ids[number]:
            raise InputError(
                "its config, code or input files have changed since the sweep began. If a setting "
                "names a place that the agent writes to, list it under `untracked`"
            )
        execute(plan, self.labels[number], plain_console(shared=True))


def _further(plan: Plan, cpus: int | None) -> list[str]:
    """The overrides for what the sweep has decided, beyond its command line."""
    values = {"cluster.cpus": cpus, "tracking.experiment": plan.config.tracking.experiment}
    return list(as_overrides({key: value for key, value in values.items() if value}))


def _attempt(work: Callable[[int], object], scratch: Path, number: int) -> None:
    """Run a job, and write down how it ended: `hydra.main` returns nothing."""
    ending = Ending("interrupted")
    try:
        with _time_limit():
            work(number)
        ending = Ending("done")
    except InputError as error:
        ending = Ending("refused", str(error))
    except OSError as error:
        ending = Ending("failed", masked(str(error)))
    except Exception:
        ending = Ending("failed", masked(traceback.format_exc()))
    finally:
        write_atomically(scratch / f"{number}.json", json.dumps(ending))


@contextmanager
def _time_limit() -> Iterator[None]:
    """Raise TimeoutError when submitit ends a job at its time limit.

    Its signal's handler raises an error that would pass for the agent's or, in Ray, for Ctrl-C.
    """
    theirs, timed_out = signal.getsignal(signal.SIGUSR2), False
    if not callable(theirs):
        yield
        return

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal timed_out
        try:
            theirs(number, frame)
        except RuntimeError:
            timed_out = True
            raise KeyboardInterrupt from None

    signal.signal(signal.SIGUSR2, handle)
    try:
        yield
    except KeyboardInterrupt:
        if timed_out:
            advice = "The same command resumes, and hydra.launcher.timeout_min gives it longer"
            raise TimeoutError(f"its job ran out of time. {advice}") from None
        raise
    finally:
        signal.signal(signal.SIGUSR2, theirs)


def shares_of_cpus(plans: Sequence[Plan], launcher: Launcher, console: Console) -> list[int | None]:
    """The CPUs of each study that would otherwise start a Ray with all of this machine's."""
    shares: list[int | None] = []
    for plan in plans:
        cluster = plan.config.cluster
        takes_all = launcher.at_once > 1 and not (cluster.inline or cluster.address or cluster.cpus)
        least = math.ceil(max(spec.config.resources.cpus for spec in plan.specs.values()))
        shares.append(max(least, local_cpus() // launcher.at_once) if takes_all else None)
    if given := [share for share in shares if share]:
        console.print(
            f"{launcher.at_once} studies run at once, each on {max(given)} of this machine's "
            f"{local_cpus()} CPUs. cluster.cpus sets another share."
        )
    return shares


@contextmanager
def _local_jobs() -> Iterator[None]:
    """Wait for the processes of submitit's local jobs, or interrupt them. It would leave them."""

    def running() -> Iterator[psutil.Process]:
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                if "submitit.local._local" in child.cmdline():
                    yield child

    try:
        yield
        psutil.wait_procs(list(running()))
    except KeyboardInterrupt:
        # Each of these watches the process that runs the study, and ends quietly after it.
        watchers = list(running())
        _interrupt([task for watcher in watchers for task in watcher.children()])
        _interrupt(psutil.wait_procs(watchers, timeout=20)[1])
        raise


def _interrupt(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGINT)
