"""`study.agent` and `study.world`. A cell is a pure function, so no trained agent is stored."""

import json
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import numpy as np

from tolman.core.constructors import build
from tolman.errors import InputError
from tolman.execution.worker import factory_of
from tolman.storage.cells import Store
from tolman.storage.folder import Study
from tolman.study.pretraining import with_checkpoint
from tolman.study.recorded import RecordedCell
from tolman_agents.base import Agent, ContractError
from tolman_experiments.phases import Probe, ProbeResult
from tolman_experiments.runner.cell import needed_phases
from tolman_experiments.runner.isolation import ADVICE
from tolman_experiments.runner.retraining import retrain

if TYPE_CHECKING:
    from tolman_envs.env import Task


def trained_agent(study: Study, name: str) -> Agent:
    recorded = RecordedCell.find(study, name)
    try:
        with _generators_kept():
            cell = with_checkpoint(recorded.cell(), Store(recorded.output_dir))
            test, family = build(cell.test), build(cell.family)
            with factory_of(cell) as factory:
                arm = test.arms(family, cell.seeds)["main"]
                agent, record = retrain(arm, factory, cell.seeds, cell.conditions)
    except ContractError as error:
        raise InputError(f"{name}: {error}") from None
    if record.isolation and (leaks := record.isolation.leaks):
        agent.close()
        raise InputError(f"{name}: its probes change it, through {', '.join(leaks)}. {ADVICE}")
    if difference := next(_differences(recorded, record.probes), None):
        agent.close()
        if recorded.is_published:
            raise InputError(
                f"{name}: trained here, it is not the published agent: {difference}. Another "
                "processor or library rounds otherwise. Repeat the study's command with "
                f"rerun=[{recorded.agent}], and take the agent from that"
            )
        raise InputError(
            f"{name}: trained again, it is not the agent that was scored: {difference}. Its seed "
            "does not decide all that it does, it reads something outside its code and depends_on, "
            "or this processor rounds otherwise. tolman check finds the first of these"
        )
    return agent


def probed_task(study: Study, name: str, number: int) -> "Task":
    recorded = RecordedCell.find(study, name)
    arm = build(recorded.test()).arms(build(recorded.family()), recorded.seeds)["main"]
    phases = needed_phases("main", arm, recorded.pairing["conditions"], curves=True).values()
    tasks = [phase.task for phase in phases if isinstance(phase, Probe)]
    if not isinstance(number, int | np.integer) or not 0 <= number < len(tasks):
        raise InputError(
            f"probe: must be a number from study.probes.probe, 0 to {len(tasks) - 1} in this "
            f"cell's main arm, not {number!r}"
        )
    return tasks[number]


def _differences(recorded: RecordedCell, probes: Sequence[ProbeResult]) -> Iterator[str]:
    table, pairing, seeds = recorded.study.probes, recorded.pairing, recorded.seeds
    cell = [pairing["experiment"], pairing["env"], recorded.agent, seeds.seed, seeds.world]
    rows = table[(table[["experiment", "env", "agent", "seed", "world"]] == cell).all(axis=1)]
    stored = {(r["condition"], r["variant"], r["probe"]): r for r in rows.to_dict("records")}
    for number, probe in enumerate(probes):
        if not (row := stored.get((probe.condition, probe.variant or recorded.variant, number))):
            yield f"probes.csv has no probe {number}"
            continue
        for column, value in (probe.measures | {"steps": probe.steps}).items():
            if not np.isclose(value, was := row.get(column, np.nan), 1e-9, 0, equal_nan=True):
                yield f"in probe {number}, {column} is {value:g}, and was {was:g}"
        path = json.loads(row["path"])
        if probe.path != path and (path or not recorded.is_published):  # Not all of those have one.
            yield f"in probe {number} it took another path"


@contextmanager
def _generators_kept() -> Iterator[None]:
    """A cell seeds the global generators, and here they are the user's."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        yield
