"""`tolman reproduce`: each published result beside the reproduced one."""

from collections.abc import Sequence

from tolman.analysis import reproductions
from tolman.analysis.reproductions import Finding
from tolman.cli.printing import plain_console, print_table
from tolman.errors import InputError, suggest
from tolman.planning.request import built_in_agents


def reproduce(names: Sequence[str], *, quick: bool, record: bool) -> bool:
    """Print the findings of these models, or of all, and say whether each was met."""
    models = {name: agent for name, agent in built_in_agents().items() if agent.reproduction}
    for name in names:
        if name not in models:
            raise InputError(f"there is no published model '{name}'. {suggest(name, models)}")

    from tolman.execution.worker import threads

    console, missed = plain_console(), []
    for name in names or models:
        with console.status(f"Reproducing {name}"), threads(1):
            findings = list(reproductions.rerun(models[name], quick=quick))
        console.print(f"\n{name}", style="bold")
        header = ["check", "published", "ours", "tolerance", "source", "result"]
        print_table(console, header, [_row(finding) for finding in findings])
        if not findings or not all(finding["met"] for finding in findings):
            missed.append(name)
        if record:
            reproductions.keep(models[name], findings)
    console.print(f"\nMissed by {', '.join(missed)}." if missed else "\nEvery check was met.")
    return not missed


def _row(finding: Finding) -> list[str]:
    tolerance = finding["tolerance"]
    return [
        finding["claim"],
        _value(finding["published"]),
        _value(finding["ours"]),
        " to ".join(map(_value, tolerance)) if tolerance else "the same",
        "{citation} ({basis})".format(**finding["source"]),
        "ok" if finding["met"] else "MISSED",
    ]


def _value(value: float | str) -> str:
    return value if isinstance(value, str) else f"{float(f'{value:.4g}'):g}"
