"""The stretches of pre-training that a study's jobs start from."""

from collections.abc import Iterable
from dataclasses import replace

from tolman.core.cell import Cell, Job, Stretch
from tolman.execution.worker import pretrain_here
from tolman.storage.cells import Store


def chain_of(job: Job) -> list[Job]:
    """The stretches that lead to the job's agent, the first one first."""
    chain: list[Job] = []
    while earlier := (chain[-1] if chain else job).previous:
        chain.append(earlier)
    return chain[::-1]


class Stretches:
    """Collects the stretches that jobs need, each once. `jobs` has them by their ids."""

    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}

    def add(self, jobs: Iterable[Job]) -> list[Job]:
        """Return the stretches that these jobs need, and no earlier ones did."""
        new: list[Job] = []
        for job in jobs:
            if (last := job.previous) and last.id not in self.jobs:
                new += (chain := chain_of(job))
                self.jobs |= {stretch.id: stretch for stretch in chain}
        return new


def with_checkpoint(cell: Cell, store: Store) -> Cell:
    """The cell, ready to run. Stretches that the store lacks are run here, and are not stored."""
    missing: list[Stretch] = []
    earlier, checkpoint = cell.previous, None
    while earlier and not (checkpoint := store.checkpoint(earlier)):
        missing.append(earlier)
        earlier = earlier.previous
    for stretch in reversed(missing):
        _, checkpoint = pretrain_here(replace(stretch, checkpoint=checkpoint))
    return replace(cell, checkpoint=checkpoint)
