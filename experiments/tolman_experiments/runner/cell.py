"""Executes a test's arms. Nothing else steps an environment, so nothing else counts the budget."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from tolman_agents.base import Context, Episode, Step
from tolman_envs.env import Task
from tolman_experiments.phases import (
    Arm,
    Attempt,
    Phase,
    Practice,
    Probe,
    ProbeResult,
    Replay,
    Test,
)
from tolman_experiments.runner.handle import AgentFactory, AgentHandle, ContractError
from tolman_experiments.runner.records import ArmRecord, CellRecord, CurvePoint, PhaseRecord, Score
from tolman_experiments.seeds import Seeds


def run_cell(
    test: Test,
    family: Any,
    factory: AgentFactory,
    seeds: Seeds,
    conditions: Collection[str] = ("main",),
    *,
    curves: bool = True,
) -> CellRecord:
    """Run one agent on one (seed, world). Without `curves`, an arm ends at its last probe."""
    arms, scores = {}, []
    for name, arm in test.arms(family, seeds).items():
        if phases := _needed(name, arm, conditions, curves):
            handle = AgentFactory(arm.reference) if arm.reference else factory
            arms[name] = _run_arm(name, phases, handle, seeds)
            groups = defaultdict(list)
            for probe in arms[name].probes:
                groups[probe.condition, probe.variant].append(probe)
            scores += [Score(name, *key, test.measures(probes)) for key, probes in groups.items()]
    mains = [score for score in scores if score.condition == "main"]
    mastery = {name: m.measures[name] for m in mains for name in {"mastery"} & m.measures.keys()}
    for main in mains:
        main.measures.update(mastery | main.measures)  # One training serves all of its variants.
        beside = {s.condition: s.measures for s in scores if s.variant == main.variant}
        main.measures.update(test.across(beside))
    return CellRecord(arms, scores)


def _needed(name: str, arm: Arm, conditions: Collection[str], curves: bool) -> dict[str, Phase]:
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


def _run_arm(name: str, phases: dict[str, Phase], factory: AgentFactory, seeds: Seeds) -> ArmRecord:
    task = next(phase.task for phase in phases.values() if isinstance(phase, Probe))
    record = ArmRecord(facts=task.facts())
    with closing(AgentHandle(factory, task, seeds.integer("agent"))) as handle:
        started = time.process_time()  # After the build, which may load torch once per worker.
        for purpose, phase in phases.items():
            handle.reseed(seeds.integer(f"generators in {purpose}"))
            match phase:
                case Replay():
                    _replay(phase, handle, record)
                case Practice():
                    _practise(phase, handle, seeds.rng(f"resets in {purpose}"), record)
                case Probe():
                    with closing(handle.fork(seeds.integer(f"fork in {purpose}"))) as twin:
                        _probe(phase, name, twin, seeds.integer(f"reset in {purpose}"), record)
        record.cpu_seconds = time.process_time() - started
        updates = getattr(handle.agent, "updates", None)
        record.updates = updates if isinstance(updates, int) else None
    record.fingerprints = sorted(set(record.fingerprints))
    return record


def _replay(phase: Replay, handle: AgentHandle, record: ArmRecord) -> None:
    episodes = [recording.episode for recording in phase.recordings]
    handed = _hash_episodes(episodes)
    try:
        handle.learn(episodes)
    except ValueError as error:
        if "read-only" in str(error):
            error.add_note("Recordings are shared and read-only: change a copy of the array.")
        raise
    if _hash_episodes(episodes) != handed:
        raise ContractError("learn() changed its recordings, which are shared and read-only")
    steps = sum(map(len, episodes))
    record.phases.append(PhaseRecord("replay", steps, steps, handed))
    record.fingerprints += [recording.fingerprint for recording in phase.recordings]


def _practise(
    phase: Practice, handle: AgentHandle, resets: np.random.Generator, record: ArmRecord
) -> None:
    used = episode = 0
    while left := phase.steps - used:
        task = phase.tasks[episode % len(phase.tasks)]
        observation, info = task.reset(seed=int(resets.integers(2**31)))
        new_world = task.fingerprint != record.fingerprints[-1] if episode else phase.new_world
        record.fingerprints.append(task.fingerprint)
        handle.begin(observation, Context("practice", new_world, left))
        attempt, ended = _take_control(handle, task, observation, info, min(phase.limit, left))
        used += len(attempt.actions)
        episode += 1
        if ended or len(attempt.actions) == phase.limit:
            record.curve.append(CurvePoint(phase.name, episode, used, phase.scorer(attempt)))
    record.phases.append(PhaseRecord("practice", phase.steps, used))


def _probe(phase: Probe, arm: str, twin: AgentHandle, reset: int, record: ArmRecord) -> None:
    task = phase.task
    observation, info = task.reset(seed=reset)
    shown = hashlib.sha256(_as_bytes(observation))
    twin.begin(observation, Context("probe", phase.new_world, phase.limit))
    for action in phase.lead_in:
        after, reward, terminated, truncated, info = task.step(action)
        if terminated or truncated:
            raise ValueError("the test's lead-in ended the episode before the agent had control")
        shown.update(_as_bytes(action) + _as_bytes(reward) + _as_bytes(after))
        twin.observe(Step(observation, action, float(reward), after, False, False))
        observation = after
    attempt, _ = _take_control(twin, task, observation, info, phase.limit)
    measures = {name: float(scorer(attempt)) for name, scorer in phase.scorers.items()}
    steps = len(attempt.actions)
    record.probes.append(
        ProbeResult(
            phase.condition or arm, phase.variant, phase.labels, measures, steps, attempt.places
        )
    )
    record.phases.append(PhaseRecord("probe", phase.limit, steps, shown.hexdigest()[:16]))
    record.fingerprints.append(task.fingerprint)


def _take_control(
    handle: AgentHandle, task: Task, observation: Any, info: dict[str, Any], limit: int
) -> tuple[Attempt, bool]:
    """Let the agent act for at most `limit` steps. Also says whether the task ended the episode."""
    attempt = Attempt(task, [], [], [info])
    for taken in range(1, limit + 1):
        action = handle.act(observation, task)
        after, reward, terminated, truncated = attempt.step(action)
        cut_off = not terminated and (truncated or taken == limit)
        handle.observe(Step(observation, action, reward, after, terminated, cut_off))
        if terminated or truncated:
            return attempt, True
        observation = after
    return attempt, False


def _hash_episodes(episodes: Sequence[Episode]) -> str:
    digest = hashlib.sha256()
    for episode in episodes:
        digest.update(_as_bytes(vars(episode)))
    return digest.hexdigest()[:16]


def _as_bytes(value: Any) -> bytes:
    if isinstance(value, dict):
        return b"\0".join([_as_bytes(part) for part in value.values()])
    return np.asarray(value).tobytes()
