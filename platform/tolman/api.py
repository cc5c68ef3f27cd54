"""Running and opening studies from Python. Heavy imports wait until the input has been checked."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tolman.storage.folder import Study


def run(
    overrides: Sequence[str], *, config_dir: str | PathLike[str] | None = None
) -> "Study | None":
    """Run a study, as in `run(["experiment=t2_detour", "seeds=10"])`, or resume it.

    Bad input raises `InputError` before any work. A failed cell or audit check does not raise:
    see the study's `failures` and `audit`. With `dry_run` or `cell` there is no study to return.
    """
    from tolman.planning.request import make_plan

    if isinstance(overrides, str):
        raise TypeError('overrides must be a list of strings, such as ["experiment=t2_detour"]')
    plan = make_plan(overrides, Path(config_dir) if config_dir else None)

    from tolman.study.pipeline import execute

    return execute(plan)


def load(path: str | PathLike[str]) -> "Study":
    """Open the folder of a study, with its tables as pandas frames."""
    from tolman.storage.folder import read_study

    return read_study(Path(path))
