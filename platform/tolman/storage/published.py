"""The cells that come with a release: a folder for each reference study, in `baselines/`.

Each file is xz of JSON lines, and has every agent's cells of one task: a test in one family of
worlds. Its first line has the format, the study's overrides and the machines that ran the cells.
"""

import json
import lzma
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from tolman.core.cell import Cell, Job, Outcome, hash_of
from tolman.errors import InputError
from tolman.storage.files import write_atomically

FORMAT = 1
FOLDER = Path(__file__).with_name("baselines")

_SUFFIX = ".jsonl.xz"
_OUTCOME = TypeAdapter(Outcome)
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 6 | lzma.PRESET_EXTREME, "lc": 4, "pb": 0}]
"""These suit text, and take a few percent off."""

Description = dict[str, Any]


def portable(cell: Cell) -> Description:
    """Its description, without what tells one installation from another.

    That is the versions of libraries, the number of threads, and `isolate`. Code is then known by
    its released version, or else by a hash that no published cell has.
    """

    def without_libraries(fields: dict[str, Any]) -> dict[str, Any]:
        code = fields.keys() & {"runner", "source", "explorer_source"}
        return fields | {name: fields[name].partition(".")[0] for name in code}

    return {
        name: without_libraries(value) if isinstance(value, dict) else value
        for name, value in without_libraries(cell.description).items()
        if name not in ("cpus", "isolate")
    }


@dataclass(frozen=True)
class Entry:
    """A published cell. `world` is the digest of its script, where it was run."""

    cell: Description
    world: str
    machine: dict[str, str]
    line: bytes

    @property
    def outcome(self) -> Outcome:
        stored = _OUTCOME.validate_python(json.loads(self.line)["outcome"])
        return replace(stored, published=self.machine)


class Archive:
    """Finds published cells. A file is unpacked only once its task is asked for."""

    def __init__(self) -> None:
        self._tasks: dict[str, dict[str, Entry]] = {}

    def of_task(self, cell: Description) -> dict[str, Entry]:
        """The cells that share this one's task, by the hash of their descriptions."""
        if (task := _task(cell)) not in self._tasks:
            entries = (entry for path in self._files[task] for entry in read(path)[1])
            self._tasks[task] = {hash_of(entry.cell): entry for entry in entries}
        return self._tasks[task]

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        files = defaultdict(list)
        for path in sorted(FOLDER.glob(f"*/*{_SUFFIX}"), reverse=True):
            files[path.name.removesuffix(_SUFFIX).rpartition(".")[2]].append(path)
        return files


def read(path: Path) -> tuple[list[str], list[Entry]]:
    """Return the overrides of the file's study, and its cells. Raises `InputError` if damaged."""
    try:
        first, *lines = lzma.decompress(path.read_bytes()).splitlines()
        if (header := json.loads(first))["format"] != FORMAT:
            raise ValueError(f"it has format {header['format']}, and this Tolman reads {FORMAT}")
        entries = []
        for line in lines:  # Parsed, all of a battery's outcomes would fill a gigabyte.
            own = json.loads(line)
            machine = header["machines"][own["machine"]]
            entries.append(Entry(own["cell"], own["world"], machine, line))
    except (lzma.LZMAError, ValueError, KeyError) as error:
        raise InputError(
            f"baselines: {path} cannot be read: {error}. Reinstall Tolman, or use baselines=run"
        ) from None
    return header["study"], entries


def write(name: str, overrides: Sequence[str], cells: Iterable[tuple[Job, Outcome, str]]) -> Path:
    """Replace a study's folder with these jobs' outcomes, each given with its world's digest."""
    by_task: dict[str, dict[str, tuple[Job, Outcome, str]]] = defaultdict(dict)
    for cell in cells:
        by_task[_task(described := portable(cell[0].cell))].setdefault(hash_of(described), cell)
    folder, written = FOLDER / name, set()
    for task, keyed in by_task.items():
        own = sorted(keyed.values(), key=lambda cell: _order(cell[0]))
        job = own[0][0]
        parts = (job.experiment, job.env, job.variant, "test" if job.cell.curves else "dev", task)
        written.add(path := folder / (".".join(filter(None, parts)) + _SUFFIX))
        write_atomically(path, lzma.compress(_text(overrides, own), filters=_FILTERS))
    for path in set(folder.iterdir()) - written:
        path.unlink()
    return folder


def _text(overrides: Sequence[str], cells: list[tuple[Job, Outcome, str]]) -> bytes:
    machines, lines = [], []
    for job, outcome, world in cells:
        fields = {k: v for k, v in vars(outcome).items() if k not in ("checkpoint", "published")}
        if outcome.published not in machines:
            machines.append(outcome.published)
        machine = machines.index(outcome.published)
        lines.append(
            {"cell": portable(job.cell), "world": world, "machine": machine, "outcome": fields}
        )
    header = {"format": FORMAT, "study": list(overrides), "machines": machines}
    texts = (json.dumps(line, separators=(",", ":"), default=vars) for line in (header, *lines))
    return "".join(f"{text}\n" for text in texts).encode()


def _task(cell: Description) -> str:
    """The large cells of tests are kept apart from those of tuning and home tests."""
    return hash_of([cell[name] for name in ("test", "family", "runner", "curves")])[:8]


def _order(job: Job) -> tuple[object, ...]:
    """The cells of one world have much in common, and so are packed side by side."""
    seeds = job.cell.seeds
    return seeds.split, seeds.seed, seeds.world, job.id
