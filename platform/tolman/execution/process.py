"""Cells in a child process, so that its owner outlives a crash and can stop a hang.

As a program, this module is that child.
"""

import faulthandler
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
from typing import Any

from tolman.core.cell import Cell, Outcome
from tolman.execution.worker import execute, out_of_time

KILLS = 3
"""A cell fails once this many of its processes have been killed from outside."""

PULSE = 0.25
"""Seconds between looks at a cell that is running."""

_LAST_WORDS = 8000  # bytes


class Supervisor:
    """Keeps one child, and with it the libraries that it has loaded, for as long as it is well."""

    def __init__(self) -> None:
        self.child: _Child | None = None

    def run(
        self, cell: Cell, timeout: float, meanwhile: Callable[[], None] = lambda: None
    ) -> Outcome:
        """`meanwhile` is called every `PULSE` while the cell runs."""
        started = time.perf_counter()
        for _ in range(KILLS):
            if cell.isolate:
                self.close()
            child = self.child = self.child or _Child()
            try:
                outcome = child.run(cell, timeout, meanwhile)
            except BaseException:
                child.kill()
                self.child = None
                raise
            status = child.process.poll()
            if cell.isolate or status is not None:
                self.close()
            if outcome is not None:
                break
            if status not in (-signal.SIGKILL, -signal.SIGTERM):
                outcome = Outcome(error=f"{child.said}its process ended with {_named(status)}")
                break
        else:
            outcome = Outcome(error=f"its process was killed {KILLS} times, as for lack of memory")
        return replace(outcome, seconds=time.perf_counter() - started)

    def close(self) -> None:
        if self.child:
            child, self.child = self.child, None
            child.close()


class _Child:
    """It leads a process group, which ends with it: so does any simulator that an agent started."""

    def __init__(self) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self.stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.said = ""
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stderr=self.stderr,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )

    def run(self, cell: Cell, timeout: float, meanwhile: Callable[[], None]) -> Outcome | None:
        """None if the process ended first."""
        try:
            self.connection.send(cell)
            self.connection.recv()  # It has started.
            outcome: Outcome = self._answer(time.monotonic() + timeout, meanwhile)
        except TimeoutError:
            self.stderr.truncate(0)
            self.process.send_signal(signal.SIGUSR1)
            time.sleep(PULSE)
            self.kill()
            return out_of_time(timeout, self.said)
        except (EOFError, ConnectionError):
            self.close()
            return None
        self.stderr.truncate(0)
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
        with self.process, self.connection, self.stderr:
            self.stderr.seek(max(0, self.stderr.seek(0, os.SEEK_END) - _LAST_WORDS))
            self.said = self.stderr.read().decode(errors="replace")

    def _answer(self, deadline: float, meanwhile: Callable[[], None]) -> Any:
        while not self.connection.poll(PULSE):
            if self.process.poll() is not None:  # A process that it forked holds the pipe open.
                raise EOFError
            if time.monotonic() > deadline:
                raise TimeoutError
            meanwhile()
        return self.connection.recv()


def _named(status: int | None) -> str:
    return signal.Signals(-status).name if status and status < 0 else f"status {status}"


def _serve(connection: Connection) -> None:
    # Standard input closes when the owner ends, however it ends. A shell waits for that, since a
    # thread could not act while compiled code holds the interpreter's lock.
    subprocess.Popen(["sh", "-c", "read -r _; kill -s KILL 0"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(connection.fileno(), False)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    with suppress(EOFError):
        while True:
            cell = connection.recv()
            connection.send(None)
            connection.send(execute(cell))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
