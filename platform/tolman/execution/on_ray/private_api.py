"""Every use of Ray's private API. Ray has no public way to do these, and each has a test."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from unittest.mock import DEFAULT, patch

from ray._private import node, ray_constants, services, utils, worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]


def loopback_address() -> AbstractContextManager[object]:
    """Keep Ray from finding its address by a public DNS server, and from listening there.

    Ray reads the variable for this once, on import, which may have happened already.
    """
    return patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False)


def no_uv_hook() -> AbstractContextManager[object]:
    """Keep Ray, under `uv run`, from shipping the working directory and running uv in each copy.

    The variable for this too is read only on import.
    """
    return patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)


@contextmanager
def known_address(address: str) -> Iterator[None]:
    """Let `ray start` join a cluster from `address`, without finding it by a public DNS server."""
    with (
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", True),
        patch.object(services, "node_ip_address_from_perspective", lambda _: address),
    ):
        yield


def hidden_command_line() -> AbstractContextManager[object]:
    """Keep the command line, which may hold a tracking server's password, out of Ray's logs."""
    return patch.object(utils, "get_entrypoint_name", lambda: "tolman run")


def no_raylet_messages() -> AbstractContextManager[object]:
    """Keep Ray from printing about lost workers, which it does despite `log_to_driver=False`."""
    return patch.object(worker, "print_to_stdstream", lambda *args, **kwargs: None)


@contextmanager
def no_monitors() -> Iterator[None]:
    """Start no autoscaler, log monitor or dashboard. Each takes a second, and none is used."""
    with (
        patch.multiple(node.Node, start_monitor=DEFAULT, start_log_monitor=DEFAULT),
        patch.object(services, "start_api_server", return_value=(None, None)),
    ):
        yield


def forget_token() -> None:
    """Make Ray read its token again. It does so once per process, but sessions' tokens differ."""
    AuthenticationTokenLoader.instance().reset_cache()
