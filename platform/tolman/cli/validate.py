"""`tolman validate`: how each diagnostic agent did in each test, and what was recorded."""

from rich.console import Console

from tolman.analysis import validity
from tolman.analysis.shortcuts import Finding, Result
from tolman.cli.printing import plain_console, print_table
from tolman.cli.progress import StudyProgress
from tolman.planning.validation import Validation
from tolman.report.numerals import interval, number
from tolman.study.validation import run_validation


def validate(validation: Validation, *, record: bool) -> bool:
    """Print the findings, keep them, and say whether every test is valid."""
    console, output_dir = plain_console(), validation.plan.output_dir
    path = validity.destination(validation, shipped=record)
    with StudyProgress(console, {}) as progress:
        findings = run_validation(validation, progress)
    kept = validity.keep(findings, path, output_dir)
    for finding in findings:
        _print_finding(finding, console)
    faults = [f"{who} on {f.title}: {why}" for f in findings for who, why in f.faults.items()]
    console.print("\n" + ("\n".join(faults) or "Every solver passes, and every impostor fails."))
    if kept:
        console.print(f"Recorded for later studies, in {path}.")
    for doubt in dict.fromkeys(target.doubt for target in validation.targets if target.doubt):
        console.print(f"{'Part of this' if kept else 'This'} vouches for no pass: {doubt}.")
    return not faults


def _print_finding(finding: Finding, console: Console) -> None:
    console.print(f"\n{finding.title}", style="bold")
    criteria = [f"{criterion.name} > {criterion.threshold:g}" for criterion in finding.criteria]
    results = sorted(finding.results, key=lambda r: (r.role == "impostor", -r.mean))
    rows = [_row(result, finding) for result in results]
    print_table(console, ["agent", "role", "score", "cells", *criteria], rows)
    for result in results:
        if result.settings:
            tuned = ", ".join(f"{name}={value}" for name, value in result.settings.items())
            console.print(f"{result.agent} was tuned to {tuned}.", style="dim")
    if not finding.solver:
        console.print("There is no solver here. Only the oracle shows that it can be solved.")
    if finding.target.impaired:
        console.print(
            "Impostors are at their best with perfect senses, so a pass needs that validation too.",
            style="dim",
        )
    if finding.target.lossless:
        console.print("Tuned impostors would repeat it exactly, and were left out.", style="dim")
    if finding.target.split == "test":
        console.print("Its test split is one fixed world, so it was validated there.", style="dim")


def _row(result: Result, finding: Finding) -> list[str]:
    wrong = "WRONG" if result.agent in finding.faults else ""
    score = " ".join(filter(None, [number(result.mean), result.verdict, wrong]))
    found = [result.estimates.get(criterion.name) for criterion in finding.criteria]
    shown = [f"{number(e.mean)} {interval(e.n, e.low, e.high)}" if e else "" for e in found]
    return [result.agent, result.role, score, str(result.cells), *shown]
