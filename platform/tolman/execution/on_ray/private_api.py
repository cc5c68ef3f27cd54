"""Every use of Ray's private API. Ray has no public way to do these, and each has a test."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ray._private import ray_constants, utils, worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]


def loopback_address() -> AbstractContextManager[None]:
    """Keep Ray from finding its address by a public DNS server, and from listening there.

    Ray reads the variable for this once, on import, which may have happened already.
    """
    return _replaced(ray_constants, "ENABLE_RAY_CLUSTER", False)


def hidden_command_line() -> AbstractContextManager[None]:
    """Keep the command line, which may hold a tracking server's password, out of Ray's logs."""
    return _replaced(utils, "get_entrypoint_name", lambda: "tolman run")


def no_raylet_messages() -> AbstractContextManager[None]:
    """Keep Ray from printing about lost workers, which it does despite `log_to_driver=False`."""
    return _replaced(worker, "print_to_stdstream", lambda *args, **kwargs: None)


def forget_token() -> None:
    """Make Ray read its token again. It does so once per process, but sessions' tokens differ."""
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _replaced(module: object, name: str, value: object) -> Iterator[None]:
    original = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, original)
