"""Keeps Python's garbage collector from slowing the work that makes many lasting objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

THRESHOLD = 50_000
"""New objects between collections. Python's own is 700."""


@contextmanager
def seldom_collected() -> Iterator[None]:
    """For imports, tables and figures. Not for cells, whose garbage may hold large arrays."""
    before = gc.get_threshold()
    gc.set_threshold(THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*before)
