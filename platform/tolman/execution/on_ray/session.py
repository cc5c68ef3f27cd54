"""Starts a private Ray that talks to loopback only, or joins an existing one."""

import os
import secrets
import signal
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray

from tolman.core.env_vars import variables
from tolman.execution.executor import Placement
from tolman.execution.logs import quiet
from tolman.execution.on_ray import private_api
from tolman.execution.on_ray.nodes import check_resources, check_software
from tolman.execution.shipping import Shipment, pack

_RAY_VARIABLES = {
    # Tune imports MLflow, which would start its telemetry and replace the user's log handlers.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_CONFIGURE_LOGGING": "false",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_OVERRIDE_JOB_RUNTIME_ENV": "1",  # In a Ray job, what we ship replaces what it did.
    "RAY_RUNTIME_ENV_IGNORE_GITIGNORE": "1",
    "RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES": "",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # Agents read their files from the user's working directory.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Tune's own makes Ctrl-C look like the end of the work.
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # A study resumes from its store, and not from Tune.
}

_MAX_TMPDIR_BYTES = 35
"""A socket's path has at most 103 bytes on macOS and 107 on Linux, and Ray adds up to 68."""


@dataclass(frozen=True)
class Session:
    """`home` is the HOME that workers must return to, if they were started with another."""

    home: str | None = None
    shipment: Shipment = field(default_factory=Shipment)


@contextmanager
def ray_session(placement: Placement) -> Iterator[Session]:
    """Connect to Ray for the duration. Raise InputError if its nodes cannot run the study."""
    with variables(_RAY_VARIABLES), quiet("ray"), warnings.catch_warnings(), ExitStack() as stack:
        # What goes wrong with a cell reaches the user through its outcome, and not from Ray.
        warnings.filterwarnings("ignore", module=r"ray\b")
        stack.enter_context(private_api.no_raylet_messages())
        if ray.is_initialized():  # The caller started it, and will shut it down.
            session = Session()
        elif placement.address:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tolman-shipment-"))
            session = Session(shipment=pack(placement.components, Path(folder)))
            _init(stack, placement.address, runtime_env={"working_dir": folder})
        else:
            _start(placement.cpus, stack)
            session = Session(home=str(Path.home()))
        if not placement.can_grow:
            check_resources(placement)
        if placement.address:
            check_software([session.shipment.component(part) for part in placement.components])
        yield session


def _start(cpus: int, stack: ExitStack) -> None:
    # Without this file in its HOME, a head node asks the cloud metadata addresses who hosts it.
    home = stack.enter_context(tempfile.TemporaryDirectory(prefix="tolman-ray-"))
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    stack.enter_context(private_api.no_monitors())
    stack.enter_context(private_api.loopback_address())
    # The same, for the processes that Ray starts.
    stack.enter_context(variables({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}))
    # When memory runs short, Ray's monitor kills every worker, since it cannot see which one's
    # child is to blame. Without it the kernel kills that child, and only its cell fails.
    stack.enter_context(variables({"RAY_memory_monitor_refresh_ms": "0"}))
    stack.enter_context(_short_tmpdir())
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ):
        stack.enter_context(variables({"RAY_AUTH_TOKEN": secrets.token_hex(32)}))
    # Tune starts workers of its own, and would leave those idle.
    stack.enter_context(variables({"RAY_prestart_worker_first_driver": "0"}))
    with variables({"HOME": home, "PYTHONPATH": os.pathsep.join(sys.path)}):
        memory = 200 * 2**20  # Only cells and outcomes pass through the object store.
        _init(stack, "local", num_cpus=cpus, object_store_memory=memory, include_dashboard=False)


@contextmanager
def _short_tmpdir() -> Iterator[None]:
    """Give Ray a link to its temporary folder, if the real path is too long for its sockets."""
    folder = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()).absolute()
    if len(os.fsencode(folder)) <= _MAX_TMPDIR_BYTES:
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tolman-", dir="/tmp") as short:
        (link := Path(short, "tmp")).symlink_to(folder)
        with variables({"RAY_TMPDIR": str(link)}):
            yield


def _init(stack: ExitStack, address: str, **options: Any) -> None:
    """Call `ray.init`, and shut Ray down when the stack closes."""
    private_api.forget_token()
    stack.callback(private_api.forget_token)
    stack.callback(ray.shutdown)
    handler = signal.getsignal(signal.SIGTERM)  # `ray.init` replaces it.
    try:
        with private_api.hidden_command_line(), private_api.no_uv_hook():
            ray.init(address, log_to_driver=False, configure_logging=False, **options)
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
