"""Runs one cell: each arm's phases in turn, with a record of the steps that they used."""

import hashlib
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from statistics import fmean
from typing import Any, Literal, TypeGuard

import numpy as np

from tolman_agents.base import Context, ContractError, Episode, logging_to, tallying_in
from tolman_experiments.failures import name_failure
from tolman_experiments.phases import (
    RESULT_COLUMNS,
    Arm,
    Measures,
    Phase,
    Practice,
    Probe,
    ProbeResult,
    Replay,
    Test,
    Trial,
    check_names,
)
from tolman_experiments.runner.handle import AgentFactory, AgentHandle
from tolman_experiments.runner.isolation import examine
from tolman_experiments.runner.logbook import Logbook
from tolman_experiments.runner.records import (
    ArmRecord,
    CellRecord,
    CurvePoint,
    PhaseRecord,
    Representation,
    Score,
)
from tolman_experiments.runner.rollout import Rollout, as_bytes, rollout
from tolman_experiments.runner.shared_state import Snapshot
from tolman_experiments.seeds import Seeds
from tolman_experiments.subject import Oracle

version = 1

WATCH_EVERY = 4
"""Forks are watched in one world of so many. A leak is in the agent's code, and so in each cell."""
RERUN_SHARE = 0.15
"""Of a watched arm's steps, for running probes again if they have changed a variable."""
FORK_STEPS = 20
"""About what a fork costs, in steps."""

Inspector = Callable[[AgentHandle, Snapshot, Probe, Seeds], Representation | None]
"""Called after the main arm's watched probes, with the variables before them and the first one.

It is passed in, so that the libraries that it needs are no part of the runner's identity.
"""


def run_cell(
    test: Test,
    family: Any,
    factory: AgentFactory,
    seeds: Seeds,
    conditions: Collection[str] = ("main",),
    *,
    curves: bool = True,
    inspect: Inspector | None = None,
) -> CellRecord:
    """Run one agent on one (seed, world).

    Without `curves`, as in tuning, an arm ends at its last probe, its forks are not watched, and
    neither what it logs nor its actions are kept.
    """
    arms, scores = {}, []
    for name, arm in test.arms(family, seeds).items():
        if phases := needed_phases(name, arm, conditions, curves):
            own = AgentFactory(arm.reference) if arm.reference else factory
            had_torch = "torch" in sys.modules
            watch = curves and not arm.reference and seeds.world % WATCH_EVERY == 0
            run = partial(run_arm, name, phases, own, seeds, watch, practice_steps(arm))
            arms[name], seen = run(inspect if name == "main" else None)
            if not had_torch and "torch" in sys.modules:  # It drew from an unseeded generator.
                arms[name], seen = run(inspect if name == "main" else None)
            if not curves:
                arms[name].training.clear()
                arms[name].probes = [replace(p, actions=None) for p in arms[name].probes]
            groups = defaultdict(list)
            for probe in arms[name].probes:
                groups[probe.condition, probe.variant].append(probe)
            scores += [Score(name, *key, test.measures(own) | seen) for key, own in groups.items()]
    mains = [score for score in scores if score.condition == "main"]
    mastery = {name: m.measures[name] for m in mains for name in {"mastery"} & m.measures.keys()}
    for main in mains:
        main.measures.update(mastery | main.measures)  # One training serves all of its variants.
        beside = {s.condition: s.measures for s in scores if s.variant == main.variant}
        main.measures.update(test.across(beside))
    for score in scores:
        check_names([*score.measures, *arms[score.arm].facts], RESULT_COLUMNS)
    return CellRecord(arms, scores)


def needed_phases(
    name: str, arm: Arm, conditions: Collection[str], curves: bool
) -> dict[str, Phase]:
    """The phases to run, under names for their seeds that no choice of conditions changes.

    The names count each kind of phase apart, so that a control arm which lacks a recording still
    meets its probes with the seeds of the main arm.
    """
    counts: dict[type, int] = defaultdict(int)
    kept: list[tuple[str, Phase]] = []
    for phase in arm.phases:
        counts[type(phase)] += 1
        if not isinstance(phase, Probe) or (phase.condition or name) in conditions:
            kept.append((f"{type(phase).__name__} {counts[type(phase)]}", phase))
    probes = [index for index, (_, phase) in enumerate(kept) if isinstance(phase, Probe)]
    if not probes:
        return {}
    return dict(kept if curves else kept[: probes[-1] + 1])


def practice_steps(arm: Arm) -> int:
    """The most steps in which the agent itself acts and learns: in practice, and in trials."""
    practice = sum(phase.steps for phase in arm.phases if isinstance(phase, Practice))
    return practice + sum(phase.limit for phase in arm.phases if isinstance(phase, Trial))


def run_arm(
    name: str,
    phases: dict[str, Phase],
    factory: AgentFactory,
    seeds: Seeds,
    watch: bool,
    practice: int,
    inspect: Inspector | None = None,
) -> tuple[ArmRecord, Measures]:
    """Return the record, and the means of what the phases of practice measured.

    `practice` is the whole arm's, so that an agent is told the same if tuning cuts it short.
    Once the agent has loaded torch, no further phase is run: the caller must start again.
    """
    had_torch = "torch" in sys.modules
    summaries: dict[str, list[float]] = defaultdict(list)
    task = next(phase.task for phase in phases.values() if isinstance(phase, Probe))
    record, logbook = ArmRecord(facts=task.facts()), Logbook()
    with (
        logging_to(logbook.write),
        tallying_in(record.counts),
        closing(AgentHandle(factory, task, seeds.integer("agent"))) as handle,
    ):
        logbook.clock, earlier = handle, _updates(handle) if factory.pretrained else 0
        watched = _longest_series(phases) if watch and type(handle.agent) is not Oracle else {}
        first, last = next(iter(watched), None), next(reversed(watched), None)
        for purpose, phase in phases.items():
            if not had_torch and "torch" in sys.modules:
                break
            if purpose == first:
                before = Snapshot.of(handle.agent)
            started = cpu_seconds()  # Neither the build nor the watch is the agent's time.
            handle.reseed(seeds.integer(f"generators in {purpose}"))
            match phase:
                case Replay():
                    with logbook.spreading():
                        _replay(phase, handle, record)
                case Practice():
                    practice -= phase.steps
                    resets = seeds.rng(f"resets in {purpose}")
                    for measure, value in practise(phase, handle, resets, record, practice).items():
                        summaries[measure].append(value)
                case Trial():
                    _probe(phase, name, _attempt(phase, purpose, handle, seeds, practice), record)
                    practice -= phase.limit
                case Probe():
                    seed = seeds.integer(f"fork in {purpose}")
                    with (
                        logging_to(None),
                        tallying_in(None),  # A fork by replay repeats what has been counted.
                        closing(handle.fork(seed)) as clone,
                        tallying_in(record.probe_counts),
                    ):
                        _probe(phase, name, _attempt(phase, purpose, clone, seeds), record)
            record.cpu_seconds += cpu_seconds() - started
            if purpose == last:
                chosen = _telling(watched, record, factory)
                reruns = [partial(_actions, watched[p], p, handle, seeds) for p in chosen]
                with logging_to(None), tallying_in(None):
                    record.isolation = examine(handle, before, reruns)
                    if inspect and first:
                        record.representation = inspect(handle, before, watched[first], seeds)
        if (updates := _updates(handle)) is not None:
            record.updates = updates - (earlier or 0)
        started = cpu_seconds()
    record.cpu_seconds += cpu_seconds() - started  # A process is counted once it has ended.
    record.fingerprints, record.training = sorted(set(record.fingerprints)), logbook.bins()
    return record, {measure: fmean(values) for measure, values in summaries.items()}


def _updates(handle: AgentHandle) -> int | None:
    updates = getattr(handle.agent, "updates", None)
    return updates if isinstance(updates, int) else None


def cpu_seconds() -> float:
    """Of this process, and of those that it has started and seen end."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _longest_series(phases: dict[str, Phase]) -> dict[str, Probe]:
    """The most probes that have no other phase between them."""
    series = [
        {purpose: phase for purpose, phase in group if is_forked(phase)}
        for _, group in groupby(phases.items(), lambda item: is_forked(item[1]))
    ]
    return max(reversed(series), key=len)


def is_forked(phase: Phase) -> TypeGuard[Probe]:
    """Whether it is a probe that a fork takes, so that the agent learns nothing from it."""
    return isinstance(phase, Probe) and not isinstance(phase, Trial)


def _telling(probes: dict[str, Probe], record: ArmRecord, factory: AgentFactory) -> list[str]:
    """The probes to run again: in turn the worst, which had most to learn, and the best."""
    results = dict(zip(probes, record.probes[-len(probes) :], strict=True))
    ranked = sorted(
        results,
        key=lambda p: ("score" not in results[p].measures, results[p].measures.get("score", 0)),
    )
    if factory.fork == "replay":  # Each costs a training.
        return ranked[:1]
    turns = list(dict.fromkeys(chain(*zip(ranked, reversed(ranked), strict=True))))
    costs = [FORK_STEPS + len(probes[p].lead_in) + results[p].steps for p in turns]
    affordable = np.sum(2 * np.cumsum(costs) <= RERUN_SHARE * (record.steps + sum(costs)))
    return turns[: max(1, int(affordable))]


def _replay(phase: Replay, handle: AgentHandle, record: ArmRecord) -> None:
    episodes = [recording.episode for recording in phase.recordings]
    handed, before = _hash_episodes(episodes), handle.steps
    try:
        handle.learn(episodes)
    except ValueError as error:
        if "read-only" in str(error):
            error.add_note("Recordings are shared and read-only: change a copy of the array.")
        raise
    if _hash_episodes(episodes) != handed:
        raise ContractError("learn() changed its recordings, which are shared and read-only")
    scripted = sum(len(recording.episode) for recording in phase.recordings)
    record.phases.append(PhaseRecord("replay", scripted, handle.steps - before, handed))
    record.fingerprints += [recording.fingerprint for recording in phase.recordings]


def practise(
    phase: Practice,
    handle: AgentHandle,
    resets: np.random.Generator,
    record: ArmRecord,
    later: int = 0,
) -> Measures:
    """Run the phase, and return its summary. `later` is the steps of practice still to come."""
    before, used, episode, attempts = handle.steps, 0, 0, []
    while (left := phase.steps - used) > 0:
        task = phase.tasks[episode % len(phase.tasks)]
        start = task.reset(seed=int(resets.integers(2**31)))
        new_world = task.fingerprint != record.fingerprints[-1] if episode else phase.new_world
        record.fingerprints.append(task.fingerprint)
        context = Context("practice", new_world, left, left + later)
        attempt, ended, *_ = rollout(handle, task, start, context, min(phase.limit, left))
        used += len(attempt.actions)
        episode += 1
        attempts += [attempt] if phase.summary else []
        if phase.scorer and (ended or len(attempt.actions) == phase.limit):
            record.curve.append(CurvePoint(phase.name, episode, used, phase.scorer(attempt)))
    record.phases.append(PhaseRecord("practice", phase.steps, handle.steps - before))
    return phase.summary(attempts) if phase.summary and attempts else {}


def reset_probe(phase: Probe, purpose: str, seeds: Seeds) -> tuple[Any, dict[str, Any]]:
    return phase.task.reset(seed=seeds.integer(f"reset in {purpose}"))


def _attempt(
    phase: Probe, purpose: str, clone: AgentHandle, seeds: Seeds, left: int = 0
) -> Rollout:
    """`left` is the most steps of practice that remain, for a trial."""
    mode: Literal["probe", "practice"] = "probe" if is_forked(phase) else "practice"
    context = Context(mode, phase.new_world, phase.limit, left)
    start = reset_probe(phase, purpose, seeds)
    return rollout(clone, phase.task, start, context, phase.limit, phase.lead_in, hashed=True)


def _actions(phase: Probe, purpose: str, parent: AgentHandle, seeds: Seeds) -> list[bytes]:
    with closing(parent.fork(seeds.integer(f"fork in {purpose}"))) as clone:
        return list(map(as_bytes, _attempt(phase, purpose, clone, seeds).attempt.actions))


def _probe(phase: Probe, arm: str, played: Rollout, record: ArmRecord) -> None:
    attempt, _, shown, seen = played
    measures = {name: float(scorer(attempt)) for name, scorer in phase.scorers.items()}
    steps = len(attempt.actions)
    arrays = phase.task.action_space.shape is not None
    actions = np.asarray(attempt.actions).tolist() if arrays else None
    where = phase.condition or arm, phase.variant, phase.labels
    failure, bumps = name_failure(phase, attempt, measures), attempt.bumps
    record.probes.append(
        ProbeResult(*where, measures, steps, attempt.places, actions, seen, failure, bumps)
    )
    record.phases.append(
        PhaseRecord("probe" if is_forked(phase) else "trial", phase.limit, steps, shown)
    )
    record.fingerprints.append(phase.task.fingerprint)


def _hash_episodes(episodes: Sequence[Episode]) -> str:
    digest = hashlib.sha256()
    for episode in episodes:
        digest.update(as_bytes(vars(episode)))
    return digest.hexdigest()[:16]
