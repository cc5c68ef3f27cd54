"""The driver's end of tracking. It hands runs to the writer, and waits only at the very end."""

import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

from tolman.tracking import writer
from tolman.tracking.addresses import note_address
from tolman.tracking.runs import Address, End, Progress, Run, Start, View
from tolman.tracking.uris import database_file, default_uri, without_credentials

OPEN_SECONDS = 5.0
"""How long a study waits, before its first cell, to hear whether a remote store takes it."""
LOAD_SECONDS = 30.0
"""How long the writer may take to load MLflow before those seconds count."""
END_SECONDS = 60.0
"""How long it waits at its end. The writer then goes on alone."""

_DEFAULTS = {
    # MLflow's own make each call to a server that is down take four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}
_ALWAYS = {"MLFLOW_DISABLE_TELEMETRY": "true"}


class _Writer:
    """The writer's process. It is kept for the next study, since it takes seconds to load."""

    def __init__(self) -> None:
        self.connection, own_end = multiprocessing.Pipe()
        self.owner = os.getpid()
        self.inodes: dict[Path, int | None] = {}
        with own_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", writer.__name__, str(own_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[own_end.fileno()],
                cwd="/",
                start_new_session=True,  # Ctrl-C must leave it time to mark the runs.
                env=os.environ | _ALWAYS | {"PYTHONPATH": os.pathsep.join(map(_whole, sys.path))},
            )

    def can_serve(self, database: Path | None) -> bool:
        """MLflow keeps a SQLite file open, and would not notice that it has been replaced."""
        replaced = database in self.inodes and self.inodes[database] != _inode(database)
        return self.owner == os.getpid() and self.process.poll() is None and not replaced


_idle: list[_Writer] = []


class Tracker(AbstractContextManager["Tracker"]):
    """A parent run, which exists from the start of the block. No failure of MLflow raises.

    Call `finish` last. If the block ends without that, the runs end as killed or failed.

    Args:
        address: Where the parent is. `tolman ui` opens a folder whose name is its id.
        parent: Its name, parameters and tags. Its `stage` is "study" or "sweep".
        warn: Is told once if the store cannot be used.
        members: Studies whose parent runs are nested under this one, as each appears.
    """

    def __init__(
        self,
        address: Address,
        parent: Run,
        warn: Callable[[str], None],
        members: Sequence[Address] = (),
    ) -> None:
        variables = _DEFAULTS | dict(os.environ) | _ALWAYS
        self.start = Start(address, parent, tuple(members), variables, Path.cwd())
        self.address, self.warn = address, warn
        self.database = database_file(address.uri or default_uri(address.output_dir))
        self.heard: set[str] = set()
        self.ended = self.warned = False

    def __enter__(self) -> Self:
        note_address(self.address)
        while _idle and not _idle[-1].can_serve(self.database):
            _idle.pop().connection.close()
        self.writer = _idle.pop() if _idle else _Writer()
        self.send(self.start)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if not self.ended:
            self.finish(End("KILLED" if kind is KeyboardInterrupt else "FAILED"))

    def send(self, message: Start | Run | Progress | View | End) -> None:
        """Pass on the latest state of a child, a view or the parent's progress."""
        with suppress(OSError):  # The writer has died, which is heard next.
            self.writer.connection.send(message)
        self._listen(writer.ENDED, 0)

    def check(self) -> None:
        """Give a remote store a moment to refuse, so that the advice comes before any work."""
        if self.database is None and self._listen(writer.LOADED, LOAD_SECONDS):
            self._listen(writer.OPENED, OPEN_SECONDS)

    def finish(self, end: End) -> None:
        """End the runs, and wait until the store has them."""
        self.ended, done = True, False
        try:
            self.send(end)
            self._listen(writer.LOADED, LOAD_SECONDS)
            done = self._listen(writer.ENDED, END_SECONDS if end.folder else END_SECONDS / 4)
        finally:
            if done:
                if self.database:
                    self.writer.inodes[self.database] = _inode(self.database)
                _idle.append(self.writer)
            else:
                self.writer.connection.close()
        if end.folder:
            note_address(self.address)
        if not done and not self.warned:
            pid = self.writer.process.pid
            self.warn(
                f"MLflow is slow. Results are kept, and process {pid} goes on mirroring them."
            )

    def _listen(self, awaited: str, seconds: float) -> bool:
        """Take the writer's replies for at most so long. Return whether `awaited` has come."""
        deadline, connection = time.monotonic() + seconds, self.writer.connection
        try:
            while awaited not in self.heard and connection.poll(deadline - time.monotonic()):
                if (reply := connection.recv()) in (writer.LOADED, writer.OPENED, writer.ENDED):
                    self.heard.add(reply)
                else:
                    self._fail(reply)
        except (EOFError, OSError):
            self._fail("its writer has ended\nResults are kept. The same command mirrors them.")
        return awaited in self.heard

    def _fail(self, reason: str) -> None:
        if not self.warned:
            self.warned, uri = True, self.address.uri
            message = f"Warning: cannot use MLflow at {uri or self.database}: {reason}"
            self.warn(without_credentials(message, uri or ""))


def _whole(folder: str) -> str:
    return str(Path(folder).absolute())


def _inode(path: Path | None) -> int | None:
    return path.stat().st_ino if path and path.exists() else None
