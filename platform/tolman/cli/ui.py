"""`tolman ui`: MLflow's web UI, on loopback."""

import os
import socket
import sys
from pathlib import Path

from tolman.errors import InputError
from tolman.storage.files import read_json
from tolman.storage.folder import read_manifests
from tolman.tracking.uris import default_uri

_SERVER_VARIABLES = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # With one worker: 2 processes instead of 16.
}


def serve(path: Path, port: int) -> None:
    """Replace this process with an MLflow server for `path`, an output_dir or a study's folder.

    Raises:
        InputError: There is no MLflow store, or the port cannot be used.
    """
    output_dir, uri = path.resolve(), None
    if is_study := (path / "manifest.json").exists():
        output_dir, manifest = output_dir.parents[1], read_json(path / "manifest.json")
        uri = manifest["config"]["tracking"].get("uri")
    else:
        manifest = next(reversed(read_manifests(output_dir).values()), None)
    if uri and not uri.startswith("sqlite"):
        print(f"This study is tracked at {uri}, which has a UI of its own.")
        return
    if not uri and not (output_dir / "mlflow.db").exists():
        raise InputError(f"there is no mlflow.db in {output_dir}. Name an output_dir, or a study")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"--port: cannot use {port}: {error}") from None
    os.environ.update(_SERVER_VARIABLES)
    page = ""
    if manifest:  # MLflow's own front page is about language models, and shows no runs.
        from tolman.tracking.client import Client

        study = manifest["id"] if is_study else ""
        page = Client(uri, output_dir, manifest["config"]["experiment"], study).page()
    print(f"In a few seconds: http://127.0.0.1:{port}{page}\nCtrl-C ends it.", flush=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", uri or default_uri(output_dir), "--no-serve-artifacts"]
    command += ["--default-artifact-root", (output_dir / "mlartifacts").as_uri()]
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning"]
    os.execve(sys.executable, command, os.environ)
