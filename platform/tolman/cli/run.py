"""`tolman run`: a study, its plan alone, or one of its cells."""

from rich.console import Console

from tolman.analysis.audit import FEWEST_SEEDS
from tolman.cli.dry_run import print_plan
from tolman.cli.one_cell import run_one_cell
from tolman.cli.printing import plain_console
from tolman.cli.progress import StudyProgress
from tolman.cli.results import print_study
from tolman.planning.plan import Plan
from tolman.storage.folder import Study
from tolman.study.pipeline import run_study


def execute(plan: Plan, label: str = "", console: Console | None = None) -> Study | None:
    """Run the study and print its results. With `dry_run` or `cell` there is no study.

    `label` tells it from the other studies of a sweep.
    """
    console, config = console or plain_console(), plan.config
    if label:
        console.print(f"\n{label}", style="bold")
    for notice in plan.notices:
        console.print(notice, style="yellow")
    if config.audited and config.seeds < FEWEST_SEEDS and not config.cell:
        console.print(
            f"With fewer than {FEWEST_SEEDS} seeds the audit will fail, and withhold every "
            "verdict. For scores alone, add audited=false.",
            style="yellow",
        )
    if config.rerun != plan.reruns:
        console.print("rerun is ignored: a registered study's first scores stand.", style="yellow")
    if config.baselines == "published" and not plan.takes_published:
        console.print("baselines is ignored: a registered study runs every cell.", style="yellow")
    if config.dry_run:
        print_plan(plan, console)
        return None
    plan.make_workspace()
    if config.cell:
        run_one_cell(plan, config.cell, console)
        return None
    envs = dict.fromkeys(pairing.env for pairing in plan.pairings)
    console.print(
        f"{config.experiment} on {', '.join(envs)}: {len(plan.agents)} agents, "
        f"{config.seeds} × {config.worlds} cells, profile {config.profile}, study {plan.id}"
    )
    with StudyProgress(console, plan.sizes) as progress:
        study = run_study(plan, progress)
    with console:  # In one piece, since other studies may share the terminal.
        print_study(study, console, label)
    return study
