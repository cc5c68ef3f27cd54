"""Quick checks that an agent keeps to the interface. Each rule raises if it is broken."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from tolman_agents.base import Context, ContractError, Episode, logging_to
from tolman_experiments.episodes import shortened
from tolman_experiments.phases import Arm, Probe, recordings_of
from tolman_experiments.runner.activity import has_representation, is_maze, walks
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.isolation import ADVICE, examine
from tolman_experiments.runner.logbook import Logbook
from tolman_experiments.runner.rollout import rollout
from tolman_experiments.runner.shared_state import Snapshot, title_of
from tolman_experiments.seeds import Seeds

STEPS = 20
"""Of the agent's own, in each episode."""
PRACTICE = 3000
"""The steps of practice that it is told to expect: as many as in a study, for its schedules."""


@dataclass(frozen=True)
class Sample:
    """So little of an arm that it takes seconds, and that much of the world is new in a probe."""

    episodes: Sequence[Episode]
    probes: Sequence[Probe]

    @staticmethod
    def of(arm: Arm, steps: int = 150) -> "Sample":
        episodes = [shortened(recording.episode, steps) for recording in recordings_of(arm)]
        probes = [phase for phase in arm.phases if isinstance(phase, Probe)]
        return Sample(episodes[:3] + episodes[3:][-3:], [probes[0], probes[-1]])


def acts_untrained(factory: AgentFactory, sample: Sample) -> None:
    with closing(AgentHandle(factory, sample.probes[0].task, 0)) as handle:
        _play(handle, sample.probes[0], "practice")


def repeats_itself(factory: AgentFactory, sample: Sample) -> None:
    taken = []
    for _ in range(2):
        with logging_to(Logbook().write), closing(_trained(factory, sample)) as handle:
            taken.append([_probed(handle, sample), _play(handle, sample.probes[-1], "practice")])
    if taken[0] != taken[1]:
        raise ContractError(
            "two agents with one seed acted differently. Draw from self.rng, reseed any other "
            "generator in fork(), and keep nothing that is learned in a class or a module"
        )


def forks_apart(factory: AgentFactory, sample: Sample) -> None:
    with closing(_trained(factory, sample)) as parent:
        before, first = Snapshot.of(parent.agent), _probed(parent, sample)
        with closing(parent.fork(2)) as learner:
            for probe in sample.probes:
                _play(learner, probe, "probe", guided=True)
                _play(learner, probe, "practice")
        found = examine(parent, before, [partial(_probed, parent, sample)])
        # So few probes may not show a leak, so any change to the parent or its classes counts.
        owners = ["self", *map(title_of, type(parent.agent).__mro__)]
        variables = [variable.rpartition(".") for variable in found.changed]
        if own := [name for owner, _, name in variables if owner in owners]:
            raise ContractError(
                f"a fork changed its parent's {', '.join(own)}, so probes would teach each "
                "other. fork() must copy whatever an episode can change"
            )
        if found.leaks:
            raise ContractError(
                f"probes teach each other through {', '.join(found.leaks)}. {ADVICE}"
            )
        if _probed(parent, sample) != first:
            raise ContractError(
                "a fork acted differently after another had been probed, so probes teach each "
                "other. fork() must copy whatever an episode can change"
            )


def is_represented(factory: AgentFactory, sample: Sample) -> bool:
    with closing(AgentHandle(factory, task := sample.probes[0].task, 0)) as handle:
        return has_representation(handle.agent) and is_maze(task)


def represents(factory: AgentFactory, sample: Sample) -> None:
    """A further rule, where `is_represented`."""
    with closing(_trained(factory, sample)) as parent:
        walks(parent, sample.probes[0], Seeds("dev", 0, 0), count=2)


RULES = {
    acts_untrained: "Its actions are legal before it is shown anything.",
    forks_apart: "A fork changes neither its parent nor another fork.",
    repeats_itself: "After the recordings, one seed gives the same legal actions.",
}
"""Each rule, with all that passing it shows."""


def _trained(factory: AgentFactory, sample: Sample) -> AgentHandle:
    handle = AgentHandle(factory, sample.probes[0].task, 0)
    handle.learn(sample.episodes)
    return handle


def _probed(parent: AgentHandle, sample: Sample) -> list[list[Any]]:
    taken = []
    for probe in sample.probes:
        with closing(parent.fork(1)) as clone:
            taken.append(_play(clone, probe, "probe"))
    return taken


def _play(
    handle: AgentHandle, probe: Probe, mode: Literal["practice", "probe"], *, guided: bool = False
) -> list[Any]:
    """The actions of one episode. A `guided` one is led all the way to the reward."""
    lead_in, limit = probe.lead_in if mode == "probe" else [], probe.limit if guided else STEPS
    context = Context(mode, False, limit, PRACTICE if mode == "practice" else 0)
    start = probe.task.reset(seed=0)
    handle.reseed(0)
    attempt = rollout(handle, probe.task, start, context, limit, lead_in, guided=guided).attempt
    return [np.asarray(action).tolist() for action in attempt.actions]
