"""Runs cells one by one in the calling process."""

import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tolman.core.cell import Cell, Job, Outcome
from tolman.execution.executor import Receiver
from tolman.execution.process import Supervisor
from tolman.execution.worker import execute, out_of_time


class Inline:
    cpus = 1.0

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout

    def run(self, jobs: Sequence[Job], receive: Receiver) -> None:
        for job in jobs:
            receive(job, self._run(job.cell))

    def _run(self, cell: Cell) -> Outcome:
        if cell.isolate:
            return Supervisor().run(cell, self.timeout)
        try:
            with _alarm(self.timeout):
                return execute(cell)
        except _Alarm as alarm:
            return out_of_time(self.timeout, "".join(traceback.format_tb(alarm.__traceback__)[:-1]))


class _Alarm(BaseException):
    """No `Exception`, so that an agent's own handlers let it pass."""


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Only the main thread gets signals, and an alarm that the caller has set is left to ring."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getitimer(signal.ITIMER_REAL)[0]
    ):
        yield
        return

    def ring(*ignored: object) -> None:
        raise _Alarm

    usual = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8), 1)  # Again, should it be caught.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
