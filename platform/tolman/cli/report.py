"""`tolman report`: from studies' folders and play files alone."""

from collections.abc import Sequence
from pathlib import Path

from tolman.core.garbage import seldom_collected
from tolman.errors import InputError
from tolman.storage.folder import read_study

_OF_A_STUDY = {"manifest.json", "audit.json"}


@seldom_collected()
def report(paths: Sequence[Path], output: Path | None) -> None:
    given = {path: _play_files(path) for path in (path.resolve() for path in paths)}
    studies = [read_study(path) for path, files in given.items() if not files]
    files = list(dict.fromkeys(file for own in given.values() for file in own))
    alone = len(studies) == 1 and not files
    folder = output or (studies[0].path if alone else Path("report"))
    if (folder / "manifest.json").exists() and not (alone and folder.resolve() == studies[0].path):
        raise InputError(f"--output: {folder} holds a study, whose own report would be lost")

    from tolman.analysis.cohorts import read_cohorts
    from tolman.analysis.joining import join
    from tolman.analysis.people import groups_of, with_people
    from tolman.report import people
    from tolman.report.files import write_report
    from tolman.report.replay.files import write_replay
    from tolman.report.scoreboard import title_of

    cohorts = read_cohorts(files)
    if not studies:
        commands = "".join(f"\n  {line}" for line in dict.fromkeys(c.command for c in cohorts))
        raise InputError(
            "people are reported beside a study, so name its folder too. These commands give "
            f"agents the people's tasks, and with 'agents=[]' only the two bounds:{commands}"
        )
    study = studies[0] if len(studies) == 1 else join(studies)
    study = with_people(study, cohorts) if cohorts else study
    write_report(study, folder)
    write_replay(studies, folder)
    tables = people.write_tables(study, folder)
    for group in (group for group in groups_of(study) if group.cohort.size):
        print(f"{title_of(group.pairing)}: {people.census(group.cohort)}")
    for notice in people.notices(study):
        print(notice)
    print(f"Report: {folder.absolute() / 'report.html'}")
    print(f"Beside it: {', '.join(['replay.html', *tables, 'table.tex'])} and figures/")


def _play_files(path: Path) -> list[Path]:
    """The file itself, those in a game's folder, or those of all games. None if it has studies."""
    found = [path] if path.is_file() else [*path.glob("*.json"), *path.glob("*/*.json")]
    if any(file.name in _OF_A_STUDY for file in found) or any(path.glob("*/*/manifest.json")):
        return []
    return sorted(f for f in found if f.suffix == ".json" and not f.name.startswith("."))
