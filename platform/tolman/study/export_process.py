"""Makes a new study's exports on a second core, while the driver writes its tables and report.

Run as a program, this module is that process. It only gives `export` a head start: the driver calls
that afterwards all the same, and so meets any error itself.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cloudpickle

from tolman.core.cell import Finished
from tolman.core.garbage import seldom_collected
from tolman.core.identity import present_id
from tolman.storage.files import remove_partial
from tolman.study.exports import export


@contextmanager
def exporting_alongside(finished: Finished, folder: Path) -> Iterator[None]:
    """The process ends with the block. The caller must hold the folder's lock."""
    with tempfile.TemporaryFile() as request:
        cloudpickle.dump(([cell for cell in finished if cell[0].stage == "test"], folder), request)
        request.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=request,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    try:
        yield
        process.wait()
    finally:
        process.kill()
        process.wait()
        remove_partial(folder)


@seldom_collected()
def _serve() -> None:
    finished, folder = pickle.load(sys.stdin.buffer)
    parts = {repr(part): part for job, _ in finished for part in (job.cell.test, job.cell.family)}
    # After an edit, only the driver still has the code that the cells ran.
    if all(present_id(part) == part.source for part in parts.values()):
        export(finished, folder)


if __name__ == "__main__":
    _serve()
    os._exit(0)  # Unloading would keep the driver waiting.
