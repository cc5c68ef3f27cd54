"""The fairness audit. Each check reads what the runner recorded, rather than the config."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from tolman.analysis.contrasts import contrast
from tolman.analysis.pretraining import stretch_records
from tolman.analysis.reproductions import standing
from tolman.analysis.tables import arm_records, records, results_table
from tolman.core.cell import Finished, hash_of
from tolman.planning.plan import HOME_SEEDS, Plan
from tolman.planning.pretraining import outside_weights
from tolman.search.candidates import sampler
from tolman_agents.base import add_counts
from tolman_experiments.runner.isolation import ADVICE
from tolman_experiments.runner.records import ArmRecord, Isolation

FEWEST_SEEDS = 5

MAX_INVALID = 0.05
"""The share of an agent's replies that may be invalid, in each arm's probes and outside them."""


@dataclass(frozen=True)
class Check:
    """`finding` is a one-line summary. `against` names the agents that fail; None means all."""

    finding: str
    evidence: Any
    against: Collection[str] | None = ()

    @property
    def passed(self) -> bool:
        return self.against is not None and not self.against


@dataclass(frozen=True)
class Audit:
    checks: dict[str, Check]

    def withholds(self, agent: str) -> bool:
        return any(c.against is None or agent in c.against for c in self.checks.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "passed": all(check.passed for check in self.checks.values()),
            "checks": {
                name: {
                    "passed": check.passed,
                    "finding": check.finding,
                    "withholds": "all" if check.against is None else sorted(check.against),
                    "evidence": check.evidence,
                }
                for name, check in self.checks.items()
            },
        }


def audit(plan: Plan, finished: Finished) -> Audit:
    fairness = (same_exploration, same_budget, equal_search, split_apart)
    validity = (fork_isolation, five_seeds, home_test, reproduced)
    checks = {check.__name__: check(plan, finished) for check in (*fairness, *validity)}
    if (replies := valid_replies(finished)).evidence:
        checks["valid_replies"] = replies
    if (before := pretraining(plan, finished)).evidence:
        checks["pretraining"] = before
    return Audit(checks)


def same_exploration(plan: Plan, finished: Finished) -> Check:
    seen = _by_cell(finished, lambda arm: hash_of([p.handed for p in arm.phases if p.handed])[:16])
    if differing := [cell for cell, agents in seen.items() if len(agents) > 1]:
        return Check(f"agents were handed different recordings in {differing[0]}", seen, None)
    if plan.config.exploration == "own":
        return Check("each agent explored for itself; all were handed the same lead-ins", seen)
    return Check("on each cell, all agents were handed the same recordings and lead-ins", seen)


def same_budget(plan: Plan, finished: Finished) -> Check:
    allowed = _by_cell(finished, lambda arm: " ".join(str(p.allowed) for p in arm.phases))
    spent: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(int))
    off_budget = set()
    for job, _, arm in arm_records(finished):
        for phase in arm.phases:
            if phase.used > phase.allowed or (not phase.is_episode and phase.used < phase.allowed):
                off_budget.add(job.agent)
            if job.stage == "test":
                spent[job.agent][f"{phase.kind}_steps_allowed"] += phase.allowed
                spent[job.agent][f"{phase.kind}_steps_used"] += phase.used
        if job.stage == "test":
            spent[job.agent]["updates"] += arm.updates or 0
            spent[job.agent]["cpu_seconds"] += round(arm.cpu_seconds, 4)
    if differing := {cell: agents for cell, agents in allowed.items() if len(agents) > 1}:
        return Check(f"agents had different budgets in {next(iter(differing))}", differing, None)
    if off_budget:
        return Check(f"{_names(off_budget)} did not keep to the steps allowed", spent, off_budget)
    if any("trial_steps_used" in own for own in spent.values()):
        return Check("on each cell, all agents had the same trials, with the same limits", spent)
    return Check("on each cell, all agents had the same steps in each phase", spent)


def equal_search(plan: Plan, finished: Finished) -> Check:
    tried: dict[tuple[str, str, str], dict[tuple[int, int, int], float]] = defaultdict(dict)
    crashed = {job.agent for job, outcome in finished if job.stage == "search" and outcome.failed}
    for job, outcome in finished:
        if job.stage == "search":
            trial = (job.candidate, job.cell.seeds.seed, job.cell.seeds.world)
            tried[job.experiment, job.env, job.agent][trial] = outcome.measure()

    size = plan.config.search
    evidence: dict[str, Any] = {"sampler": sampler(size.algorithm, size.seed)}
    unequal, untuned = False, set()
    for pairing in plan.pairings:
        entry = evidence[f"{pairing.experiment}/{pairing.env}"] = {}
        budgets = set()
        for name, spec in plan.entered(pairing).items():
            if not spec.config.search:
                entry[name] = "nothing to tune"
                continue
            scores = tried[pairing.experiment, pairing.env, name]
            numbers = {trial[0] for trial in scores}
            unscored = sorted({trial[0] for trial, score in scores.items() if math.isnan(score)})
            cells = sorted({trial[1:] for trial in scores})
            entry[name] = {"candidates": len(numbers), "cells": cells, "without_score": unscored}
            budgets.add(frozenset(scores))
            if len(unscored) == len(numbers):
                untuned.add(name)
        unequal |= len(budgets) > 1
    if unequal:
        return Check("agents did not get the same candidates and cells", evidence, None)
    if untuned:
        return Check(f"no candidate of {_names(untuned)} gave a score", evidence, untuned)
    finding = (
        f"{size.candidates} candidate{'s' if size.candidates > 1 else ''} × "
        f"{size.cells} development cell{'s' if size.cells > 1 else ''} per tunable agent"
    )
    if crashed:
        finding += f", but some of {_names(crashed)} failed, and those candidates could not win"
    return Check(finding if tried else "no agent had anything to tune", evidence)


def split_apart(plan: Plan, finished: Finished) -> Check:
    touched: dict[str, set[str]] = {"dev": set(), "test": set()}
    for job, _, arm in arm_records(finished):
        touched["dev" if job.stage == "search" else plan.config.split].update(arm.fingerprints)
    if registration := plan.registration:  # A plain fingerprint would let a layout be guessed.
        salt = registration.worlds_salt
        touched = {k: {hash_of([salt, f])[:16] for f in found} for k, found in touched.items()}
    both = sorted(touched["dev"] & touched["test"])
    evidence = {split: sorted(found) for split, found in touched.items()} | {"both": both}
    finding = f"{len(touched['dev'])} development and {len(touched['test'])} test layouts"
    return Check(f"{finding}, {len(both) or 'none'} in both", evidence, None if both else ())


def pretraining(plan: Plan, finished: Finished) -> Check:
    """No layout that is scored was met in pre-training, whose every step has a record."""
    scored = {f for j, _, a in arm_records(finished) if j.stage != "search" for f in a.fingerprints}
    met: dict[str, set[str]] = defaultdict(set)
    recorded, faulty = set(), set()
    for job, arm in stretch_records(finished):
        met[job.agent].update(arm.fingerprints)
        recorded.add(job.id)
        faulty |= {job.agent for phase in arm.phases if phase.used > phase.allowed}
    for job, outcome in finished:
        if outcome.record and (before := job.previous) and before.id not in recorded:
            faulty.add(job.agent)
    salt = plan.registration and plan.registration.worlds_salt  # As in `split_apart`.
    evidence: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, layouts in met.items():
        both = sorted(hash_of([salt, f])[:16] if salt else f for f in layouts & scored)
        evidence[name] = {"layouts": len(layouts), "also_scored": both}
    for name in faulty:
        evidence[name]["within_budget"] = False
    for pairing in plan.pairings:
        for name, spec in plan.entered(pairing).items():
            if reasons := outside_weights(spec):
                evidence[name]["outside_weights"] = reasons

    leaked = [name for name in met if met[name] & scored]
    if leaked and plan.config.split == "test":
        finding = f"{_names(leaked)} met a test layout in pre-training"
        return Check(finding, evidence, {*leaked, *faulty})
    if faulty:
        finding = f"the pre-training of {_names(faulty)} lacks a record, or overran its steps"
        return Check(finding, evidence, faulty)
    layouts, terms = set().union(*met.values()), []
    if met and plan.config.split == "test":
        terms.append(f"no test layout among the {len(layouts):,} met in pre-training")
    elif met:  # Development layouts may recur, and make a score too high.
        recurring = f"{len(layouts & scored) or 'none'} of the {len(scored):,} layouts scored"
        terms.append(f"{recurring} among the {len(layouts):,} met in pre-training")
    if outside := [name for name, entry in evidence.items() if "outside_weights" in entry]:
        terms.append(f"the weights that {_names(outside)} brought from outside are unaudited")
    return Check("; ".join(terms), evidence)


def fork_isolation(plan: Plan, finished: Finished) -> Check:
    watched: dict[str, list[Isolation]] = defaultdict(list)
    for job, _, arm in arm_records(finished, "test"):
        if arm.isolation:
            watched[job.agent].append(arm.isolation)
    evidence: dict[str, dict[str, Any]] = {
        name: {
            "arms_watched": len(arms),
            "arms_with_leaks": sum(bool(arm.leaks) for arm in arms),
            "changed": sorted({variable for arm in arms for variable in arm.changed}),
            "leaks": sorted({variable for arm in arms for variable in arm.leaks}),
            "errors": sorted({arm.error for arm in arms if arm.error}),
        }
        for name, arms in watched.items()
    }
    if leaks := {name: entry["leaks"] for name, entry in evidence.items() if entry["leaks"]}:
        causes = "; ".join(f"{name} through {_names(leaks[name])}" for name in sorted(leaks))
        return Check(f"probes taught each other: {causes}. {ADVICE}", evidence, list(leaks))
    finding = f"no probe taught another in the {sum(map(len, watched.values()))} arms watched"
    if unsure := [name for name, entry in evidence.items() if entry["errors"]]:
        finding += f", but what the probes of {_names(unsure)} changed could not be tested"
    return Check(finding, evidence)


def valid_replies(finished: Finished) -> Check:
    """Each part is judged alone: practice could hide bad probes, and a bad control is a gain."""
    evidence: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
    for job, name, arm in arm_records(finished, "test"):
        for phase, counts in (("practice", arm.counts), ("probes", arm.probe_counts)):
            if counts.get("replies"):
                where = "/".join(filter(None, (job.experiment, job.env, job.variant, name, phase)))
                replies = {key: counts.get(key, 0) for key in ("replies", "invalid_replies")}
                add_counts(evidence[job.agent].setdefault(where, {}), replies)
    worst = {
        agent: max((n["invalid_replies"] / n["replies"], where) for where, n in parts.items())
        for agent, parts in evidence.items()
    }
    if over := {agent: part for agent, part in worst.items() if part[0] > MAX_INVALID}:
        shares = "; ".join(f"{a} {share:.1%} in {where}" for a, (share, where) in over.items())
        return Check(f"over {MAX_INVALID:.0%} of replies were invalid: {shares}", evidence, [*over])
    return Check(f"at most {MAX_INVALID:.0%} of replies were invalid in any arm", evidence)


def five_seeds(plan: Plan, finished: Finished) -> Check:
    seeds: dict[str, dict[int, bool]] = {name: {} for name in plan.agents}
    for job, outcome in finished:
        if job.stage == "test":
            own, seed = seeds[job.agent], job.cell.seeds.seed
            own[seed] = own.get(seed, True) and not math.isnan(outcome.measure())
    complete = {name: sum(own.values()) for name, own in seeds.items()}
    if short := [name for name, count in complete.items() if count < FEWEST_SEEDS]:
        finding = f"fewer than {FEWEST_SEEDS} complete seeds for {_names(short)}"
        return Check(finding, complete, short)
    return Check(f"at least {min(complete.values())} complete seeds per agent", complete)


def home_test(plan: Plan, finished: Finished) -> Check:
    results = results_table(records(finished, "home"))
    evidence: dict[str, Any] = {}
    for name, spec in plan.agents.items():
        if spec.config.home is None:
            continue
        evidence[name] = {**spec.config.home.model_dump(), "criteria": {}, "passed": False}
        if home := plan.homes.get(name):
            rows = results[results.agent == name]
            met = []
            for criterion in (c for c in home.criteria if c.condition == "main"):
                found = contrast(rows, criterion)
                met.append(found.n >= HOME_SEEDS and found.mean > criterion.threshold)
                evidence[name]["criteria"][criterion.name] = {
                    "seeds": found.n,
                    "mean": found.mean if found.n else None,
                    "threshold": criterion.threshold,
                }
            evidence[name]["passed"] = bool(met) and all(met)
    if failed := [name for name, entry in evidence.items() if not entry["passed"]]:
        why = "not met by" if plan.homes else "not run for"
        return Check(f"{why} {_names(failed)}", evidence, failed)
    return Check(f"met by {_names(evidence)}" if evidence else "no agent needs one", evidence)


def reproduced(plan: Plan, finished: Finished) -> Check:
    evidence = {n: standing(e.config) for n, e in plan.agents.items() if e.config.reproduction}
    if failed := [name for name, entry in evidence.items() if entry["status"] != "reproduced"]:
        finding = ", ".join(f"{name}: {evidence[name]['status']}" for name in failed)
        return Check(f"{finding} (see tolman reproduce)", evidence, failed)
    finding = f"their papers' results are met by {_names(evidence)}"
    return Check(finding if evidence else "no agent has a paper's results to meet", evidence)


def _by_cell(
    finished: Finished, read: Callable[[ArmRecord], str]
) -> dict[str, dict[str, list[str]]]:
    """For each arm of each cell, the agents grouped by something read from their records."""
    seen: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for job, name, arm in arm_records(finished):
        seeds = job.cell.seeds
        cell = (job.stage, job.experiment, job.env, job.variant, f"{seeds.seed}.{seeds.world}")
        agents = seen["/".join([*filter(None, cell), name])].setdefault(read(arm), [])
        if job.agent not in agents:
            agents.append(job.agent)
    return seen


def _names(agents: Collection[str]) -> str:
    return ", ".join(sorted(agents))
