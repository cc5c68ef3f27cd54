"""Starts the executor that a study asks for. Ray is loaded only if it is needed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from tolman.execution.executor import Executor, Placement
from tolman.execution.inline import Inline


@contextmanager
def start_executor(placement: Placement) -> Iterator[Executor]:
    """Yield an executor, and stop it afterwards. Raise InputError if the cluster is unusable."""
    if placement.inline:
        with closing(Inline(placement.timeout)) as inline:
            yield inline
        return

    if address := placement.address:
        from tolman.execution.on_ray.handshake import check_address

        check_address(address)  # Before this process spends seconds on loading Ray.

    from tolman.execution.on_ray.session import ray_session
    from tolman.execution.on_ray.tuner import TuneExecutor

    with ray_session(placement) as session:
        yield TuneExecutor(placement, session)
