"""Every time that a registration's test worlds were met, whether or not the study then finished."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Entry(NamedTuple):
    """A study met one test cell. `scores` is their hash, or empty before the cell has ended."""

    study: str
    cell: str
    scores: str


class Ledger:
    """A file of JSON lines, which is only ever appended to."""

    def __init__(self, output_dir: Path, commitment: str) -> None:
        self.path = output_dir / "registrations" / f"{commitment}.jsonl"

    def append(self, entry: Entry) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(f"\n{json.dumps(entry)}")  # A line that a kill cut short spoils no other.
            file.flush()
            os.fsync(file.fileno())

    def entries(self) -> list[Entry]:
        found = []
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, TypeError):
                found.append(Entry(*json.loads(line)))
        return found
