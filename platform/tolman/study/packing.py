"""Makes a finished study's cells into the published ones. `docs/results.py` calls this."""

import platform
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from tolman.core.cell import Cell, Outcome
from tolman.core.identity import is_released
from tolman.errors import InputError
from tolman.planning.plan import Plan
from tolman.storage.cells import Store
from tolman.storage.published import write
from tolman.study.manifest import NUMERICS
from tolman.study.published import Published
from tolman.study.stages import planned_jobs
from tolman_experiments.phases import ProbeResult
from tolman_experiments.runner.records import ArmRecord


def pack(name: str, overrides: Sequence[str], plan: Plan, *, filmed_seeds: int) -> Path:
    """Publish exactly the cells that the study used, in place of any under this name.

    Args:
        name: That of the folder.
        overrides: Those that decide the study's cells, for the record.
        plan: The study, which must have been run.
        filmed_seeds: The test cells of so many seeds keep their probes' steps.

    Returns:
        The folder.

    Raises:
        InputError: A cell is missing, or no other installation could match it.
    """
    published, store, here, cells = Published(plan), Store(plan.output_dir), this_machine(), []
    for job in planned_jobs(plan, published):
        if not _is_as_released(job.cell):
            raise InputError(
                f"{job.id} cannot be published: it has a secret world, a file, or code that is "
                "not as released. After an edit of built-in code, run `make versions`"
            )
        if not (outcome := published.get(job) or store.get(job.cell)):
            raise InputError(f"{job.id} cannot be published: it has no result. Run the study")
        outcome = replace(outcome, published=outcome.published or here)
        thin = thinned(job.cell, outcome, filmed_seeds)
        cells.append((job, thin, published.worlds.digest(job.cell)))
    return write(name, overrides, cells)


def this_machine() -> dict[str, str]:
    """The processor, and the versions of what decides how sums are rounded."""
    described = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.+)", described)
    return {
        "processor": model[1] if model else platform.machine(),
        "python": platform.python_version(),
        **{library: version(library) for library in (*NUMERICS, "ray")},
    }


def thinned(cell: Cell, outcome: Outcome, filmed_seeds: int) -> Outcome:
    """The outcome with fewer digits and steps, but with all that scores and the audit rest on.

    Its duration becomes its CPU time, which does not depend on how busy the machine was.
    """
    record, seconds = outcome.record, 0.0
    if record:
        arms = {name: _thinned_arm(cell, arm, filmed_seeds) for name, arm in record.arms.items()}
        record, seconds = replace(record, arms=arms), sum(a.cpu_seconds for a in arms.values())
    error = outcome.error and outcome.error.strip().splitlines()[-1]  # A traceback names folders.
    return replace(outcome, record=record, error=error, seconds=_rounded(seconds))


def _thinned_arm(cell: Cell, arm: ArmRecord, filmed_seeds: int) -> ArmRecord:
    """The report draws the first cell's paths and rate maps, and the routes that were entered."""
    is_first = cell.curves and (cell.seeds.seed, cell.seeds.world) == (0, 0)

    def unfilmed(probe: ProbeResult) -> ProbeResult:
        is_drawn = is_first or (cell.curves and "entrances" in probe.labels)
        return replace(probe, actions=None, seen=None, path=probe.path if is_drawn else [])

    is_filmed, found = cell.curves and cell.seeds.seed < filmed_seeds, arm.representation
    return replace(
        arm,
        probes=arm.probes if is_filmed else [*map(unfilmed, arm.probes)],
        cpu_seconds=_rounded(arm.cpu_seconds),
        training={
            name: [(step, _rounded(mean), count) for step, mean, count in bins]
            for name, bins in arm.training.items()
        },
        representation=replace(found, maps={}) if found and not is_first else found,
    )


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _is_as_released(cell: Cell) -> bool:
    files = any(part.depends_on or part.inputs for part in cell.components)
    sources = [cell.runner, *(part.source for part in cell.components)]
    return all(map(is_released, sources)) and not files and not cell.seeds.salt
