"""Runs one stretch of pre-training, from one checkpoint to the next."""

import logging
import sys
from contextlib import closing
from dataclasses import replace
from typing import Any

from tolman_agents.base import ContractError, logging_to, tallying_in
from tolman_experiments.phases import AgentConstructor, Test
from tolman_experiments.runner import checkpoints
from tolman_experiments.runner.cell import cpu_seconds
from tolman_experiments.runner.development import Budget, Worlds, main_script
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.logbook import Logbook
from tolman_experiments.runner.records import ArmRecord, PhaseRecord
from tolman_experiments.seeds import Seeds, seed_global_generators

version = 1


def run_stretch(
    test: Test,
    family: Any,
    start: AgentConstructor | tuple[bytes, type],
    seed: int,
    number: int,
    steps: int,
) -> tuple[ArmRecord, bytes]:
    """Call `pretrain` once with a budget of `steps`, and return the record and the checkpoint.

    Args:
        test: With `family`, it scripts the worlds. They are always of the development split.
        family: The generator of worlds.
        start: What builds a new agent, or else the previous checkpoint and the agent's class.
        seed: The number of the study's seed.
        number: That of the stretch. With `seed`, it decides the worlds.
        steps: The budget.
    """
    had_torch = "torch" in sys.modules
    seeds = Seeds("dev", seed, 0, f"pretraining {number} ")
    record, logbook, budget = ArmRecord(), Logbook(), Budget(steps)
    logbook.clock = budget
    seed_global_generators(seeds.integer("agent"))
    if isinstance(start, tuple):
        agent = checkpoints.loads(*start)
    else:
        task = main_script(test, family, replace(seeds, world=1))[1][0].task
        agent = AgentHandle(AgentFactory(start), task, seeds.integer("agent")).agent
    with closing(agent):
        if not isinstance(start, tuple):
            checkpoints.dumps(agent)  # If this fails, let it fail before the work.
        seed_global_generators(seeds.integer("generators"))
        started = cpu_seconds()
        with logging_to(logbook.write), tallying_in(record.counts):
            agent.pretrain(Worlds(test, family, seeds, budget))
        record.cpu_seconds = cpu_seconds() - started
        checkpoint = checkpoints.dumps(agent)
    if not had_torch and "torch" in sys.modules:  # It drew from an unseeded generator.
        return run_stretch(test, family, start, seed, number, steps)
    if not budget.steps and next(Worlds(test, family, seeds, Budget(steps)), None):
        raise ContractError("pretrain() returned without taking a step in any of its worlds")
    if budget.steps < 0.9 * steps:
        logging.getLogger(__name__).warning(
            "%s.pretrain() took %d of its %d steps. To use them all, play every task, and go on "
            "until there is no further world",
            *(type(agent).__name__, budget.steps, steps),
        )
    record.phases.append(PhaseRecord("pretrain", steps, budget.steps))
    record.fingerprints, record.training = sorted(budget.fingerprints), logbook.bins()
    record.solver_actions = budget.solver_actions
    return record, checkpoint
