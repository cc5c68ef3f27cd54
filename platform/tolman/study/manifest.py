"""Builds `manifest.json`, the record of how a study was made."""

import platform
from collections import defaultdict
from dataclasses import asdict
from importlib.metadata import version
from typing import cast

from tolman.analysis.pretraining import pretraining_entries
from tolman.analysis.tables import arm_records, labels, records
from tolman.analysis.validity import standing
from tolman.core.cell import Finished, Job, Outcome, Stretch
from tolman.core.manifest import Failure, Manifest, PairingEntry, PublishedEntry, Usage, Winner
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman.planning.practice import ignored_recordings
from tolman.storage.folder import FORMAT
from tolman.study.exports import scenes
from tolman.study.history import history
from tolman.tracking.uris import without_credentials
from tolman_agents.base import add_counts

NUMERICS = ("numpy", "scipy", "numba", "torch", "gymnasium")
PACKAGES = ("tolman", *NUMERICS, "ray", "mlflow", "hydra-core")


def make_manifest(plan: Plan, finished: Finished, rows: dict[str, int]) -> Manifest:
    """Safe to share: it holds no password, nor a sealed salt, threshold or world."""
    config, registration = plan.recorded_config, plan.registration
    if uri := plan.config.tracking.uri:
        config["tracking"]["uri"] = without_credentials(uri, uri)
    if plan.sealed:
        config = {k: v for k, v in config.items() if k not in ("criteria", "mastery", "includes")}
        config.get("difficulty", {}).pop("criterion", None)
    seeds = defaultdict(set)
    winners: dict[tuple[str, ...], Winner] = {}
    for job, _ in finished:
        if isinstance(job.cell, Stretch):
            continue
        seeds[job.stage].add((job.cell.seeds.seed, job.cell.seeds.world))
        if job.stage == "test":
            winner = labels(job, "experiment", "env", "agent", "candidate")
            winner["settings"] = job.cell.agent.settings
            winners[job.experiment, job.env, job.agent] = cast(Winner, winner)
    return {
        "format_version": FORMAT,
        "id": plan.id,
        "config": config,
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "sources": plan.sources,
        "seeds": {stage: sorted(cells) for stage, cells in seeds.items()},
        "pairings": [_pairing(plan, pairing, finished) for pairing in plan.pairings],
        "sealed": plan.sealed,
        "scenes": [] if plan.sealed else scenes(finished),
        **history(plan),
        "winners": list(winners.values()),
        "left_out": list(plan.left_out),
        "failures": [_failure(job, outcome) for job, outcome in finished if outcome.failed],
        "usage": _usage(finished),
        "pretraining": pretraining_entries(plan, finished),
        "published": _published(finished),
        "classes": {name: snapshot.digest for name, snapshot in plan.snapshots.items()},
        "worlds_salt": registration.worlds_salt if registration and registration.revealed else "",
        "rows": rows,
    }


def _usage(finished: Finished) -> list[Usage]:
    totals: dict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
    for job, _, arm in arm_records(finished):
        for counts in filter(None, (arm.counts, arm.probe_counts)):
            add_counts(totals[job.experiment, job.env, job.agent], counts)
    return [
        {"experiment": experiment, "env": env, "agent": agent, "counts": counts}
        for (experiment, env, agent), counts in totals.items()
    ]


def _published(finished: Finished) -> list[PublishedEntry]:
    machines = defaultdict(list)
    for job, outcome in finished:
        machines[job.experiment, job.env, job.agent, job.stage].append(outcome.published)
    return [
        {
            "experiment": experiment,
            "env": env,
            "agent": agent,
            "stage": stage,
            "cells": len(taken),
            "of": len(own),
            "machines": list({str(machine): machine for machine in taken}.values()),
        }
        for (experiment, env, agent, stage), own in machines.items()
        if (taken := list(filter(None, own)))
    ]


def _failure(job: Job, outcome: Outcome) -> Failure:
    names = ("stage", "experiment", "env", "variant", "agent", "candidate", "seed", "world")
    return cast(Failure, labels(job, *names) | {"cell": job.id, "error": str(outcome.error)})


def _pairing(plan: Plan, pairing: Pairing, finished: Finished) -> PairingEntry:
    described = asdict(pairing)
    del described["own_config"], described["offers"]
    described["notes"] += tuple(ignored_recordings(plan, [pairing]))
    variants = dict.fromkeys(
        score.variant or job.variant
        for job, record in records(finished, "test")
        for score in record.scores
        if (job.experiment, job.env) == (pairing.experiment, pairing.env)
    )
    judged = dict.fromkeys(c.condition for c in pairing.criteria if plan.config.audited)
    described["validation"] = [standing(plan, pairing, v, c) for v in variants for c in judged]
    if plan.sealed:
        described["mastery"] = None
        described["criteria"] = [c | {"threshold": None} for c in described["criteria"]]
        if described["difficulty"]:
            described["difficulty"]["criteria"] = []
    return cast(PairingEntry, described)
