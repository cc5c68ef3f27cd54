"""A study from end to end: stages, audit, tables, report, tracking."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

from filelock import FileLock, Timeout

from tolman.analysis.animals import beside_animals
from tolman.analysis.audit import audit
from tolman.analysis.comparisons import compare
from tolman.analysis.failures import failures_table
from tolman.analysis.representations import representations_table
from tolman.analysis.summary import summarise
from tolman.analysis.tables import tabulate
from tolman.analysis.thresholds import thresholds
from tolman.config.schema import as_plain
from tolman.core.cell import Finished
from tolman.core.garbage import seldom_collected
from tolman.planning.plan import Plan
from tolman.report.files import write_report
from tolman.report.replay.files import write_replay
from tolman.storage.cells import Store
from tolman.storage.files import remove_partial
from tolman.storage.films import FILMS
from tolman.storage.folder import Study, check_format, read_study, write_study
from tolman.study.export_process import exporting_alongside
from tolman.study.exports import export
from tolman.study.manifest import make_manifest
from tolman.study.scheduler import Progress, Scheduler
from tolman.study.stages import run_stages
from tolman.tracking.mirror import Mirror


def run_study(plan: Plan, progress: Progress) -> Study:
    warn = partial(progress.note, warning=True)
    with _lock(plan, progress), Mirror(plan, warn) as mirror:
        check_format(plan.folder)
        remove_partial(plan.folder)
        scheduler = Scheduler(plan, progress, mirror.before_work, mirror.on_outcome)
        finished = run_stages(plan, progress, scheduler)
        progress.stage("Reporting")
        with seldom_collected():
            with _head_start(plan, finished):
                study = _write_results(plan, finished)
                mirror.add_agents(study)
                write_report(study, study.path)
            if not plan.sealed:
                export(finished, plan.folder)
            write_replay([study], study.path)
        mirror.complete(study)
    return study


def _write_results(plan: Plan, finished: Finished) -> Study:
    tables, checks = tabulate(finished, sealed=plan.sealed), audit(plan, finished)
    tables["summary"] = summarise(plan, finished, tables["results"], checks)
    tables["comparisons"] = compare(tables, as_plain(plan.config))
    tables["thresholds"] = thresholds(plan, tables["summary"])
    tables["failed_probes"] = failures_table(finished, sealed=plan.sealed)
    tables["animals"] = beside_animals(plan, tables)
    tables["representations"] = representations_table(finished, sealed=plan.sealed)
    for snapshot in plan.snapshots.values():
        Store(plan.output_dir).put_snapshot(snapshot)
    manifest = make_manifest(plan, finished, {name: len(t) for name, t in tables.items()})
    write_study(plan.folder, manifest, checks.as_json(), tables)
    return read_study(plan.folder)


def _head_start(plan: Plan, finished: Finished) -> AbstractContextManager[None]:
    """For the exports, if there are any to make and a core is free."""
    if plan.cpus == 1 or plan.sealed or (plan.folder / FILMS).exists():
        return nullcontext()
    return exporting_alongside(finished, plan.folder)


def _lock(plan: Plan, progress: Progress) -> AbstractContextManager[object]:
    """A second launch of the same study waits for the first, and then finds its cells stored."""
    lock = FileLock(plan.output_dir / ".locks" / plan.id)
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        progress.note("Another process is running this study. Waiting for it.")
        return lock.acquire()
