"""Carries log records from a cell's process to the driver's `logging`, and quiets libraries."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

MAX_RECORDS = 100
"""For each cell and top-level logger name, so that a library cannot crowd out the agent."""

MAX_CHARACTERS = 10_000
"""Of one message, with its traceback."""

_FIELDS = ("name", "levelno", "levelname", "pathname", "filename", "module", "lineno", "funcName")


def logger_levels() -> dict[str, int]:
    """Return the level of each logger in this process that has its own."""
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {log.name: log.level for log in loggers if isinstance(log, logging.Logger) and log.level}


class Recorder:
    """Appends this process's log records to a file as JSON lines, where they survive a crash.

    It is a record factory and not a handler, which would turn an agent's `basicConfig` off and
    miss the loggers that do not propagate.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor, self.make_record = descriptor, logging.getLogRecordFactory()
        self.counts: Counter[str] = Counter()
        logging.setLogRecordFactory(self)

    def start_cell(self, levels: dict[str, int]) -> None:
        self.counts.clear()
        for name, level in levels.items() - logger_levels().items():
            logging.getLogger(name).setLevel(level)

    def __call__(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record = self.make_record(*args, **kwargs)
        with suppress(Exception):  # As in `logging` itself, a malformed call does not raise.
            package = record.name.partition(".")[0]
            self.counts[package] += 1
            if package != "ray" and self.counts[package] <= MAX_RECORDS:
                text = logging.Formatter().format(record)[:MAX_CHARACTERS]
                if self.counts[package] == MAX_RECORDS:
                    text += f" (this cell's further records from {package} are dropped)"
                fields = {name: getattr(record, name) for name in _FIELDS} | {"msg": text}
                os.write(self.descriptor, f"{json.dumps(fields)}\n".encode())
        return record


def emit(lines: bytes) -> None:
    """Hand what a `Recorder` wrote to this process's loggers, whose levels and filters apply."""
    for line in lines.splitlines():
        with suppress(json.JSONDecodeError):  # A kill or a full disk may have cut it short.
            record = logging.makeLogRecord(json.loads(line))
            if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                logger.handle(record)


@contextmanager
def quiet(*names: str) -> Iterator[None]:
    """Silence these libraries' loggers, and afterwards restore their levels and handlers."""
    with ExitStack() as stack:
        for logger in map(logging.getLogger, names):
            stack.callback(logger.setLevel, logger.level)
            for handler in logger.handlers:  # `ray.init` removes them.
                stack.callback(logger.addHandler, handler)
            logger.setLevel(logging.CRITICAL + 1)
        yield
