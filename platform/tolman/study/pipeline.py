"""A study from end to end: stages, audit, tables, report, tracking."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from rich.console import Console

from tolman.analysis.audit import FEWEST_SEEDS, audit
from tolman.analysis.comparisons import compare
from tolman.analysis.summary import summarise
from tolman.analysis.tables import tabulate
from tolman.cli.dry_run import print_plan
from tolman.cli.one_cell import run_one_cell
from tolman.cli.printing import plain_console
from tolman.cli.results import print_study
from tolman.config.schema import as_plain
from tolman.planning.plan import Plan
from tolman.report.files import write_report
from tolman.storage.files import remove_partial
from tolman.storage.folder import Study, check_format, read_study, write_study
from tolman.study.exports import export_exploration
from tolman.study.manifest import manifest
from tolman.study.stages import run_stages
from tolman.tracking.mirror import Mirror


def execute(plan: Plan) -> Study | None:
    """Run the study; or, as its config says, only print its plan or run one of its cells."""
    if plan.config.audited and plan.config.seeds < FEWEST_SEEDS and not plan.config.cell:
        plain_console().print(
            f"With fewer than {FEWEST_SEEDS} seeds the audit will fail, and withhold every "
            "verdict. For scores alone, add audited=false.",
            style="yellow",
        )
    if plan.config.dry_run:
        print_plan(plan, plain_console())
    elif plan.config.cell:
        run_one_cell(plan, plan.config.cell, plain_console())
    else:
        return run_study(plan)
    return None


def run_study(plan: Plan) -> Study:
    console, config = plain_console(), plan.config
    envs = dict.fromkeys(pairing.env for pairing in plan.pairings)
    console.print(
        f"{config.experiment} on {', '.join(envs)}: {len(plan.agents)} agents, "
        f"{config.seeds} × {config.worlds} cells, profile {config.profile}, study {plan.id}"
    )
    with _locked(plan, console), Mirror(plan, console) as mirror:
        check_format(plan.folder)
        remove_partial(plan.folder)
        finished = run_stages(plan, console, before_work=mirror.mark_running)
        tables = tabulate(finished)
        checks = audit(plan, finished)
        tables["summary"] = summarise(plan, finished, tables["results"], checks)
        tables["comparisons"] = compare(tables["results"], tables["summary"], as_plain(config))
        export_exploration(finished, plan.folder)
        write_study(plan.folder, manifest(plan, finished), checks.as_json(), tables)
        study = read_study(plan.folder)
        write_report(study, study.path)
        mirror.record(study)
    print_study(study, console)
    return study


@contextmanager
def _locked(plan: Plan, console: Console) -> Iterator[None]:
    """A second launch of the same study waits for the first, and then finds its cells stored."""
    lock = FileLock(plan.output_dir / ".locks" / plan.id)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        console.print("Another process is running this study. Waiting for it.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
