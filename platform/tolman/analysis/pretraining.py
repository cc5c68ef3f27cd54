"""What each tested agent had learned before its cells, from the records of its stretches."""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from statistics import fmean

from tolman.core.cell import Finished, Job, Stretch
from tolman.core.manifest import PretrainingEntry
from tolman.planning.plan import Plan
from tolman.planning.pretraining import outside_weights
from tolman_experiments.runner.records import ArmRecord

_entry = attrgetter("experiment", "env", "agent")
_chain = attrgetter("experiment", "env", "agent", "variant", "candidate", "cell.seeds.seed")


def stretch_records(finished: Finished) -> Iterator[tuple[Job, ArmRecord]]:
    """Every stretch that gave a record: for tuning, home tests and tests."""
    for job, outcome in finished:
        if isinstance(job.cell, Stretch) and outcome.record:
            yield job, outcome.record.arms["pretraining"]


def tested_chains(finished: Finished) -> list[list[tuple[Job, ArmRecord]]]:
    """The stretches, in order, of each pre-training that some test cell started from."""
    tested = {_chain(job) for job, outcome in finished if job.stage == "test" and outcome.record}
    chains = defaultdict(list)
    for job, record in stretch_records(finished):
        if job.stage == "pretrain" and _chain(job) in tested:
            chains[_chain(job)].append((job, record))
    return [sorted(own, key=lambda item: item[0].cell.seeds.world) for own in chains.values()]


def pretraining_entries(plan: Plan, finished: Finished) -> list[PretrainingEntry]:
    """One for each agent, test and family with pre-training or with weights from outside."""
    chains, seconds = defaultdict(list), defaultdict(list)
    for chain in tested_chains(finished):
        chains[_entry(chain[0][0])].append([record for _, record in chain])
    for job, record in stretch_records(finished):
        if job.stage == "pretrain":
            seconds[_entry(job)].append(record.cpu_seconds)
    entries: list[PretrainingEntry] = []
    for pairing in plan.pairings:
        for name, spec in plan.entered(pairing).items():
            key, outside = (pairing.experiment, pairing.env, name), outside_weights(spec)
            if not (outside or plan.pretraining(spec)):
                continue
            own = chains[key] or [[]]
            entries.append(
                {
                    "experiment": pairing.experiment,
                    "env": pairing.env,
                    "agent": name,
                    "steps": round(fmean(sum(r.steps for r in chain) for chain in own)),
                    "solver_actions": sum(r.solver_actions for chain in own for r in chain),
                    "cpu_seconds": fmean(math.fsum(r.cpu_seconds for r in c) for c in own),
                    "total_cpu_seconds": math.fsum(seconds[key]),
                    "outside_weights": outside,
                }
            )
    return entries
