"""`tolman ui`: MLflow's web UI, on loopback."""

import os
import socket
import sys
import time
from pathlib import Path

from filelock import FileLock, Timeout

from tolman.errors import InputError
from tolman.storage.folder import read_manifests
from tolman.tracking.addresses import address_of, noted_addresses
from tolman.tracking.runs import Address
from tolman.tracking.uris import database_file, default_uri

_SERVER_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # With one worker: 2 processes instead of 16.
}

FIRST_RUN_SECONDS = 30
"""How long to wait for the parent run of a study that has only just started."""


def serve(path: Path, port: int) -> None:
    """Replace this process with an MLflow server for `path`, an output_dir or a study's folder.

    Raises:
        InputError: There is no MLflow store, or the port cannot be used.
    """
    address = find_study(path.resolve())
    uri = address.uri or default_uri(address.output_dir)
    if (database := database_file(uri)) is None:
        print(f"This study is tracked at {uri}, in the experiment {address.experiment}.")
        return
    if not database.exists() and not _is_running(address):
        raise InputError(f"there is no {database}. Name an output_dir, or a study")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"--port: cannot use {port}: {error}") from None
    os.environ.update(_SERVER_VARIABLES)
    for title, page in pages_of(address).items():
        print(f"{title}: http://127.0.0.1:{port}/{page}")
    print("The server takes a few seconds to start. Ctrl-C ends it.", flush=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", uri, "--no-serve-artifacts"]
    command += ["--default-artifact-root", (address.output_dir / "mlartifacts").as_uri()]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    os.execve(sys.executable, command, os.environ)


def find_study(path: Path) -> Address:
    """The study or sweep of this folder, which it may not have made yet.

    For an output_dir, it is the study that is running, or else the latest.
    """
    for output_dir in path.parents[:2]:
        for address in _addresses(output_dir):
            if address.id == path.name:
                return address
    known = _addresses(path)
    return (list(filter(_is_running, known)) or known or [Address(None, path, "", "")])[-1]


def pages_of(address: Address) -> dict[str, str]:
    """The UI's paths to the study, by title. MLflow's front page is about language models."""
    from tolman.tracking.client import Store

    store, deadline = Store(address.uri, address.output_dir), time.monotonic() + FIRST_RUN_SECONDS
    while not (pages := store.pages(address) if address.id else {}):
        if time.monotonic() > deadline or not _is_running(address):
            return {"The experiments": "#/experiments"}
        time.sleep(0.5)
    return pages


def _addresses(output_dir: Path) -> list[Address]:
    """The latest is last. The first release noted none, so its studies' come from manifests."""
    noted = {address.id: address for address in noted_addresses(output_dir)}
    manifests = (m for m in read_manifests(output_dir).values() if m["id"] not in noted)
    return [*(address_of(m["config"], output_dir, m["id"]) for m in manifests), *noted.values()]


def _is_running(address: Address) -> bool:
    lock = address.output_dir / ".locks" / address.id
    try:
        if lock.is_file():
            FileLock(lock).acquire(timeout=0).lock.release()
    except Timeout:
        return True
    return False
