"""Runs cells one by one: in the calling process, or in a child if they must be kept from it."""

import signal
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tolman.core.cell import Cell, Job, Outcome
from tolman.execution.executor import Receiver
from tolman.execution.logs import emit, logger_levels
from tolman.execution.process import Supervisor
from tolman.execution.worker import execute, out_of_time


class Inline:
    """The `Executor` for `cluster=inline`."""

    cpus = 1.0

    def __init__(self, timeout: float) -> None:
        self.timeout, self.supervisor = timeout, Supervisor()

    def close(self) -> None:
        self.supervisor.close()

    def run(self, queue: deque[Job], receive: Receiver) -> None:
        while queue:
            job = queue.popleft()
            receive(job, self._run(replace(job.cell, checkpoint=job.read_checkpoint())))

    def _run(self, cell: Cell) -> Outcome:
        # A snapshot must find modules as their files have them, and leave the session's alone.
        if cell.isolate or cell.agent.snapshot:
            outcome, logs = self.supervisor.run(cell, self.timeout, logger_levels(), lambda: None)
            emit(logs)
            return outcome
        try:
            with _alarm(self.timeout):
                return execute(cell)
        except _Alarm as alarm:
            return out_of_time(self.timeout, "".join(traceback.format_tb(alarm.__traceback__)[:-1]))


class _Alarm(BaseException):
    """Not an `Exception`, so that an agent's `except Exception` does not catch it."""


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Raise `_Alarm` after `seconds`, except off the main thread or if the caller has an alarm."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getitimer(signal.ITIMER_REAL)[0]
    ):
        yield
        return

    def on_alarm(*ignored: object) -> None:
        raise _Alarm

    previous = signal.signal(signal.SIGALRM, on_alarm)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8), 1)  # Repeats, in case it is caught.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
