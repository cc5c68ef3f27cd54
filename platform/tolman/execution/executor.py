"""The interface between a study and whatever runs its cells."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tolman.core.cell import Component, Job, Outcome

Receiver = Callable[[Job, Outcome], None]


@dataclass(frozen=True)
class Placement:
    """Where a study's cells run, and what they need there.

    `cpus` is the size of the local Ray that is started if there is no `address`. `resources` has
    what each agent asks for per cell, by the agent's config key. `variables` names those of the
    environment that workers must have.
    """

    inline: bool
    address: str | None
    cpus: int
    can_grow: bool
    timeout: float
    resources: dict[str, dict[str, float | None]]
    components: list[Component]
    variables: Sequence[str] = ()


class Executor(Protocol):
    @property
    def cpus(self) -> float:
        """The number of CPUs that cells can use at once."""

    def run(self, queue: deque[Job], receive: Receiver) -> None:
        """Run jobs until none is left, and pass each outcome to `receive` once, in this process.

        `receive` may append further jobs to the queue.
        """
