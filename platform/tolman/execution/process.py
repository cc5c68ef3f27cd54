"""Runs cells in a child process, so that the parent survives a crash and can stop a hang.

Run as a program, this module is that child.
"""

import faulthandler
import fcntl
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import IO

from tolman.core.cell import Cell, Outcome
from tolman.execution.logs import Recorder
from tolman.execution.worker import execute, out_of_time

MAX_KILLS = 3
"""A cell fails once this many of its processes have been killed from outside."""

POLL_SECONDS = 0.25
"""Seconds between checks on a running cell."""

_STDERR_BYTES = 8000


class Supervisor:
    """Keeps one child, with the libraries that it has loaded, until it crashes or hangs."""

    def __init__(self) -> None:
        self.child: _Child | None = None

    def run(
        self, cell: Cell, timeout: float, levels: dict[str, int], on_poll: Callable[[], object]
    ) -> tuple[Outcome, bytes]:
        """Run a cell with these logger levels, calling `on_poll` every `POLL_SECONDS`.

        Returns:
            Its outcome, and its log records in the form that `logs.emit` takes.
        """
        started = time.perf_counter()
        for _ in range(MAX_KILLS):
            if cell.isolate:
                self.close()
            child = self.child = self.child or _Child()
            try:
                outcome = child.run((cell, levels), timeout, on_poll)
            except BaseException:
                child.kill()
                self.child = None
                raise
            status = child.process.poll()
            if cell.isolate or status is not None:
                self.close()
            if outcome is None and status not in (-signal.SIGKILL, -signal.SIGTERM):
                how = signal.Signals(-status).name if status and status < 0 else f"status {status}"
                outcome = Outcome(error=f"{child.stderr_tail}its process ended with {how}")
            if outcome is not None:
                break
        else:
            error = f"its process was killed {MAX_KILLS} times, as for lack of memory"
            outcome = Outcome(error=error)
        return replace(outcome, seconds=time.perf_counter() - started), child.logs

    def close(self) -> None:
        if self.child:
            child, self.child = self.child, None
            child.close()


class _Child:
    """A child with its own process group, so that any simulator an agent starts ends with it."""

    def __init__(self) -> None:
        self.connection, child_end = multiprocessing.Pipe()
        self.stderr, self.log_file = _shared_file(), _shared_file()
        self.stderr_tail, self.logs = "", b""
        descriptors = [child_end.fileno(), self.log_file.fileno()]
        with child_end:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, *map(str, descriptors)],
                stdin=subprocess.PIPE,
                stderr=self.stderr,
                pass_fds=descriptors,
                start_new_session=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def run(self, request: object, timeout: float, on_poll: Callable[[], object]) -> Outcome | None:
        """Return the cell's outcome, or None if the process ended first."""
        self.logs = b""
        try:
            self.connection.send(request)
            self.connection.recv()  # It has started.
            deadline = time.monotonic() + timeout
            while not self.connection.poll(POLL_SECONDS):
                if self.process.poll() is not None:  # A process that it forked holds the pipe open.
                    raise EOFError
                if time.monotonic() > deadline:
                    raise TimeoutError
                on_poll()
            outcome: Outcome = self.connection.recv()
        except TimeoutError:
            self.stderr.truncate(0)
            self.process.send_signal(signal.SIGUSR1)
            time.sleep(POLL_SECONDS)
            self.kill()
            return out_of_time(timeout, self.stderr_tail)
        except (EOFError, ConnectionError):
            self.close()
            return None
        self._take_output()
        return outcome

    def close(self) -> None:
        self.connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
        finally:
            self.kill()

    def kill(self) -> None:
        if self.stderr.closed:
            return
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process, self.connection, self.stderr, self.log_file:
            self._take_output()

    def _take_output(self) -> None:
        self.stderr.seek(max(0, self.stderr.seek(0, os.SEEK_END) - _STDERR_BYTES))
        self.stderr_tail = self.stderr.read().decode(errors="replace")
        self.stderr.truncate(0)
        self.log_file.seek(0)
        self.logs += self.log_file.read()
        self.log_file.truncate(0)


def _shared_file() -> IO[bytes]:
    """A file that the child appends to and the parent empties. `tempfile` ignores mode "a"."""
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
    return file


def _serve(connection: Connection, recorder: Recorder) -> None:
    # Standard input closes when the parent ends, however it ends. A shell waits for that, since a
    # thread could not act while compiled code holds the GIL.
    subprocess.Popen(["sh", "-c", "read -r _; kill -s KILL 0"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(connection.fileno(), False)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    with suppress(EOFError):
        while True:
            cell, levels = connection.recv()
            recorder.start_cell(levels)
            connection.send(None)
            connection.send(execute(cell))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), Recorder(int(sys.argv[2])))
