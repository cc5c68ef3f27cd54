"""Checks that a cluster can be joined. Run as a program, this module tries to join one.

`ray.init` retries a bad address for minutes, and ends the process over some faults. So the first
attempt is made by a child process, with a timeout.
"""

import socket
import subprocess
import sys

from tolman.errors import InputError

TIMEOUT = 20
"""Seconds."""

_REFUSED = 3
_ADVICE = (
    "Run the study on one of its nodes, with cluster.address=auto or the head's HOST:PORT, "
    "where the port is usually 6379"
)
_NO_RAY = "none answers on this machine. Run `ray start --head`, or leave cluster.address out"
_TOKEN_ADVICE = "Give it the cluster's token, in ~/.ray/auth_token or RAY_AUTH_TOKEN"


def check_address(address: str) -> None:
    """Raise InputError, with the reason, if the Ray cluster at `address` cannot be joined."""
    if problem := _unreachable(address) or _join_error(address):
        raise InputError(f"cluster.address: cannot join Ray at {address}: {problem}")


def _unreachable(address: str) -> str | None:
    if address == "auto":
        return None
    host, _, port = address.rpartition(":")
    if "/" in address or not host or not port.isdecimal() or int(port) >= 2**16:
        return f"that is not the address of a head. {_ADVICE}"
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=TIMEOUT / 4).close()
    except (OSError, UnicodeError) as error:
        return f"nothing answers there ({error}). {_ADVICE}"
    return None


def _join_error(address: str) -> str | None:
    command = [sys.executable, "-m", __name__, address]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        return _NO_RAY if address == "auto" else f"no Ray answered within {TIMEOUT} s. {_ADVICE}"
    if done.returncode == _REFUSED:
        return done.stdout.strip().splitlines()[-1]
    return f"Ray exited, as it does outside the cluster. {_ADVICE}" if done.returncode else None


def _try_to_join(address: str) -> int:
    import ray

    from tolman.execution.on_ray.private_api import no_uv_hook

    try:
        with no_uv_hook():
            ray.init(address=address, log_to_driver=False, configure_logging=False)
    except Exception as error:
        message = " ".join(str(error).split())
        if "Version mismatch" in message:
            print(f"{message} Install the same Python and Ray on both")
        elif "token" in message.lower():
            print(f"this process has no token, or the wrong one. {_TOKEN_ADVICE}")
        elif address == "auto" and "Could not find any running" in message:
            print(_NO_RAY)
        else:
            print(f"{message.split('. ')[0]}. {_ADVICE}")
        return _REFUSED
    ray.shutdown()
    return 0


if __name__ == "__main__":
    sys.exit(_try_to_join(sys.argv[1]))
