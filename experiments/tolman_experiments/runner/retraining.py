"""Trains a cell's agent once more, and keeps it."""

import sys
from collections.abc import Collection
from itertools import groupby

from tolman_agents.base import Agent, ContractError
from tolman_experiments.phases import Arm, Phase
from tolman_experiments.runner.cell import is_forked, needed_phases, practice_steps, run_arm
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.records import ArmRecord
from tolman_experiments.seeds import Seeds


def retrain(
    arm: Arm, factory: AgentFactory, seeds: Seeds, conditions: Collection[str]
) -> tuple[Agent, ArmRecord]:
    """Run the main arm through its first series of probes. Return the agent, and the record."""
    phases = _through_first_probes(needed_phases("main", arm, conditions, curves=True))
    kept: list[Agent] = []

    def keep(handle: AgentHandle, *_: object) -> None:
        kept.append(handle.release())

    had_torch = "torch" in sys.modules
    record, _ = run_arm("main", phases, factory, seeds, True, practice_steps(arm), keep)
    if not had_torch and "torch" in sys.modules:  # As in `run_cell`.
        for agent in kept:
            agent.close()
        return retrain(arm, factory, seeds, conditions)
    if not kept:
        raise ContractError("the oracle reads its task, so there is no agent to train")
    return kept[0], record


def _through_first_probes(phases: dict[str, Phase]) -> dict[str, Phase]:
    kept: dict[str, Phase] = {}
    for are_probes, series in groupby(phases.items(), lambda item: is_forked(item[1])):
        kept.update(series)
        if are_probes:
            return kept
    raise ContractError("its main arm has only trials, and no probe before which to take the agent")
