"""A study's folder: writing it, and opening it again."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolman.errors import InputError
from tolman.storage.files import write_atomically

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
TABLES = ("results", "summary", "search", "probes", "curves", "comparisons")

_TEXT = (
    "experiment",
    "env",
    "variant",
    "agent",
    "condition",
    "measure",
    "verdict",
    "phase",
    "other_agent",
    "other_condition",
)
_FORMULA = re.compile(r"^(?=['=+\-@\t\r])")
"""Where a spreadsheet would take text for a formula. An apostrophe goes there, and is read off."""

_NUMBERS = re.compile(r"\[\n[\d\s,.\[\]-]*\d[\s\]]*\]")
"""A list of numbers in indented JSON, which reads better on one line."""


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """A finished study. The frames are its CSV files."""

    path: Path
    manifest: dict[str, Any]
    audit: dict[str, Any]
    results: pd.DataFrame
    summary: pd.DataFrame
    search: pd.DataFrame
    probes: pd.DataFrame
    curves: pd.DataFrame
    comparisons: pd.DataFrame

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The cells that gave no result, each with its error."""
        return list(self.manifest["failures"])

    @property
    def succeeded(self) -> bool:
        """No cell failed, and no audit check that the study is held to."""
        return not self.failures and (
            self.audit["passed"] or not self.manifest["config"]["audited"]
        )


def write_study(
    path: Path, manifest: dict[str, Any], audit: dict[str, Any], tables: Mapping[str, pd.DataFrame]
) -> None:
    for name in TABLES:
        table = tables[name].copy()
        for column in table.select_dtypes(exclude="number"):
            table[column] = table[column].map(_escaped)
        write_atomically(path / f"{name}.csv", table.to_csv(index=False, lineterminator="\n"))
    # The manifest is last: a folder that has one is whole.
    for name, content in (("audit", audit), ("manifest", manifest)):
        text = json.dumps(content, indent=2, ensure_ascii=False)
        text = _NUMBERS.sub(lambda found: " ".join(found[0].split()), text)
        write_atomically(path / f"{name}.json", text + "\n")


def read_study(path: Path) -> Study:
    if not (path / "manifest.json").is_file():
        inside = [m.parent for depth in ("*", "*/*") for m in path.glob(f"{depth}/manifest.json")]
        hint = f" Studies inside it: {', '.join(map(str, inside[:5]))}" if inside else ""
        raise InputError(f"{path} is not a study's folder: it has no manifest.json.{hint}")
    check_format(path)
    try:
        manifest = json.loads((path / "manifest.json").read_bytes())
        if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
            raise ValueError("its manifest.json has no format_version")
        audit = json.loads((path / "audit.json").read_bytes())
        return Study(path, manifest, audit, *(_read_table(path / f"{name}.csv") for name in TABLES))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"cannot open the study in {path}: {error}") from None


def check_format(path: Path) -> None:
    """Refuse a study of a later release, which must be neither misread nor written over."""
    try:
        found = json.loads((path / "manifest.json").read_bytes())["format_version"]
        newer = found > FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        return
    if newer:
        raise InputError(
            f"the study in {path} has format {found}, and this Tolman reads up to {FORMAT}. "
            "Upgrade Tolman to open it"
        )


def _escaped(value: object) -> object:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value


def _read_table(path: Path) -> pd.DataFrame:
    import pandas as pd  # Only once the folder has proved to be a study.

    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(_TEXT, str),
        keep_default_na=False,  # An agent may be called "None".
        na_values=[""],
        low_memory=False,  # Or each chunk of a long column would take a type of its own.
    )
    if table.empty:
        return table.astype({column: str if column in _TEXT else float for column in table})
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].fillna("").astype(str).str.removeprefix("'")
    return table
