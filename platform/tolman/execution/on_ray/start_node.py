"""A program that is one node of a cluster, for cluster/slurm.sh. It takes `ray start`'s options.

Unlike `ray start`, it asks nothing of the outside world, and takes no port or folder that another
node on this machine could want. It prints the head's address once it is up, or an empty line if it
cannot start, and lasts until SIGTERM or SIGHUP.
"""

import io
import os
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path

import psutil
from ray.scripts.scripts import start

from tolman.execution.on_ray import private_api

_FREE_PORTS = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
_HEAD_OPTIONS = ["--port=0", "--include-dashboard=false", "--num-cpus=0", "--num-gpus=0"]
_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


def own_address() -> str:
    """The address of this machine's name or, if that is loopback as on Debian, of an interface."""
    found = []
    with suppress(socket.gaierror):
        found += socket.gethostbyname_ex(socket.gethostname())[2]
    for interface in psutil.net_if_addrs().values():
        found += [entry.address for entry in interface if entry.family == socket.AF_INET]
    return next((address for address in found if not address.startswith("127.")), "127.0.0.1")


def _start(options: Sequence[str], folder: Path) -> str:
    os.environ |= {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Or its processes aim at a public DNS server.
        "RAY_memory_monitor_refresh_ms": "0",  # It would kill the workers of other cells.
    }
    if "--head" in options:
        # Without this file in its HOME, a head asks the cloud metadata addresses who hosts it.
        # Agents must see their user's HOME, so it runs none.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        os.environ["HOME"] = str(folder)
        options = [*options, *_HEAD_OPTIONS]
    with (
        private_api.known_address(own_address()),
        private_api.no_monitors(),
        redirect_stdout(io.StringIO()),  # Ray's advice on joining and stopping does not hold here.
    ):
        start.main([*options, *_FREE_PORTS, f"--temp-dir={folder}"], standalone_mode=False)
    return (folder / "ray_current_cluster").read_text()


def _stop() -> None:
    for number in _ENDINGS:
        signal.signal(number, signal.SIG_IGN)
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def main(options: Sequence[str]) -> int:
    for number in _ENDINGS:
        signal.signal(number, lambda *_: sys.exit())
    # Not in TMPDIR: a job's own is often too long for the path of a socket.
    parent = os.environ.get("RAY_TMPDIR", "/tmp")
    with tempfile.TemporaryDirectory("", "tolman-", parent, ignore_cleanup_errors=True) as folder:
        try:
            print(_start(options, Path(folder)), flush=True)
            while True:
                signal.pause()
        except Exception:
            traceback.print_exc()
            print(flush=True)
            return 1
        finally:
            _stop()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
