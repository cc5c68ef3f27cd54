"""What a study needs of the place where its cells run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from tolman.core.cell import Job, Outcome
from tolman.planning.plan import Plan

Receiver = Callable[[Job, Outcome], None]


class Executor(Protocol):
    @property
    def cpus(self) -> float:
        """How much can run at once."""

    def run(self, jobs: Sequence[Job], receive: Receiver) -> None:
        """Run the jobs' cells, and pass each outcome to `receive` once, in the calling process."""


@contextmanager
def executor(plan: Plan) -> Iterator[Executor]:
    if plan.config.cluster.inline:
        from tolman.execution.inline import Inline

        yield Inline(plan.config.timeout)
        return

    if address := plan.config.cluster.address:
        from tolman.execution.on_ray.handshake import check_address

        check_address(address)  # Before this process spends seconds on loading Ray.

    from tolman.execution.on_ray.session import ray_session
    from tolman.execution.on_ray.tuner import TuneExecutor

    with ray_session(plan) as session:
        yield TuneExecutor(plan.config, session)
