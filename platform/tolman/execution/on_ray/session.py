"""Starts a private Ray that talks to loopback only, or joins an existing one."""

import logging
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
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from tolman.core.env_vars import variables
from tolman.execution.executor import Placement
from tolman.execution.on_ray.nodes import check_resources, check_software
from tolman.execution.shipping import Shipment, pack

_QUIET = {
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


@dataclass(frozen=True)
class Session:
    """`home` is the HOME that workers must return to, if they were started with another."""

    home: str | None = None
    shipment: Shipment = field(default_factory=Shipment)


@contextmanager
def ray_session(placement: Placement) -> Iterator[Session]:
    with ExitStack() as stack:
        stack.enter_context(variables(_QUIET))
        stack.enter_context(_silenced())
        # Ray would log the command line, which may hold the password of a tracking server.
        stack.enter_context(patch("ray._private.utils.get_entrypoint_name", lambda: "tolman run"))
        with _own_sigterm_handler():
            if ray.is_initialized():  # The caller's own, which is not ours to end.
                session = Session()
            elif placement.address:
                session = Session(shipment=_join(placement.address, placement, stack))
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
    # With clusters enabled, Ray finds its address by aiming at a public DNS server, and listens
    # there. The variable serves Ray's new processes; this one has read it already.
    stack.enter_context(variables({ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}))
    stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ):
        stack.enter_context(variables({"RAY_AUTH_TOKEN": secrets.token_hex(32)}))
    _end_with(stack)
    with variables({"HOME": home, "PYTHONPATH": os.pathsep.join(sys.path)}):
        ray.init(
            address="local",
            num_cpus=cpus,
            object_store_memory=200 * 2**20,  # Only descriptions and scores pass through it.
            include_dashboard=False,
            log_to_driver=False,
            configure_logging=False,
        )


def _join(address: str, placement: Placement, stack: ExitStack) -> Shipment:
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tolman-shipment-"))
    shipment = pack(placement.components, Path(folder))
    _end_with(stack)
    ray.init(
        address=address,
        runtime_env={"working_dir": folder},
        log_to_driver=False,
        configure_logging=False,
    )
    return shipment


def _end_with(stack: ExitStack) -> None:
    """Ray reads its token once per process, and the next session may need another."""
    forget_token = AuthenticationTokenLoader.instance().reset_cache
    forget_token()
    stack.callback(forget_token)
    stack.callback(ray.shutdown)


@contextmanager
def _silenced() -> Iterator[None]:
    """What goes wrong with a cell reaches the user through its outcome instead."""
    before = logging.root.manager.disable
    logging.disable()  # Ray's loggers set their own levels and handlers as they are imported.
    try:
        with warnings.catch_warnings(), patch("ray._private.worker.print_to_stdstream", _ignore):
            warnings.filterwarnings("ignore", module=r"ray\b")
            yield
    finally:
        logging.disable(before)


def _ignore(*arguments: object, **named: object) -> None:
    pass


@contextmanager
def _own_sigterm_handler() -> Iterator[None]:
    """Take SIGTERM back from `ray.init`."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
