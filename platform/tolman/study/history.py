"""Labels a study confirmatory or exploratory, given the earlier studies in its output_dir."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import product
from typing import Any, Literal

from tolman.core.cell import Job, Outcome, hash_of
from tolman.core.identity import byte_hash
from tolman.core.manifest import History, Manifest
from tolman.planning.plan import Plan
from tolman.storage.folder import read_manifests
from tolman.storage.ledger import Entry, Ledger

_FORM = ("settings", "search", "pretrain")
"""With its code, the keys of an agent's config that make it another try."""


def history(plan: Plan) -> History:
    """When the study was first made, its label, and the studies that came before it."""
    known = read_manifests(plan.output_dir)
    own = known.pop(plan.folder, None)
    created = own["created"] if own else datetime.now(UTC).isoformat()
    sealed = own["sealed_when_run"] if own else plan.sealed
    earlier = [manifest for manifest in known.values() if manifest["created"] < created]
    label, reason = _label(plan, earlier, sealed)
    on_test = plan.config.split == "test"
    return {
        "created": created,
        "sealed_when_run": sealed,
        "label": label,
        "label_reason": reason,
        "commitment": _commitment(plan),
        "further_tuning": _further_tuning(plan, earlier) if on_test else {},
        "earlier_tries": _earlier_tries(plan, earlier) if on_test else {},
    }


def note_registered(plan: Plan, job: Job, outcome: Outcome | None = None) -> None:
    """Note that a registered test cell is about to be run, or what it scored."""
    if plan.registration and job.stage == "test":
        seeds, record = job.cell.seeds, outcome.record if outcome else None
        cell = f"{job.experiment}/{job.env}/{job.variant}/{job.agent}/{seeds.seed}.{seeds.world}"
        scores = hash_of([score.measures for score in record.scores])[:16] if record else ""
        Ledger(plan.output_dir, plan.registration.commitment).append(Entry(plan.id, cell, scores))


def _commitment(plan: Plan) -> str | None:
    return plan.registration.commitment if plan.registration else None


def _label(
    plan: Plan, earlier: list[Manifest], sealed: bool
) -> tuple[Literal["confirmatory", "exploratory"], str]:
    if (registration := plan.registration) is None:
        on_dev = plan.config.split == "dev"
        return "exploratory", "these are development worlds" if on_dev else "not pre-registered"
    reason = f"committed on {registration.date} as SHA-256 {registration.commitment}"
    if registration.rivals:
        reason += f", one of {registration.rivals + 1} commitments to this experiment"
    frozen, sources = registration.frozen["sources"], plan.sources
    if registration.frozen["format"] == 1:
        edited = {n: part for n, part in plan.parts.items() if not part.source.startswith("v1.")}
        sources = {n: byte_hash(part.target, part.depends_on) for n, part in edited.items()}
    if changed := [part for part, source in sources.items() if frozen.get(part) != source]:
        reason += f"; the code of {', '.join(changed)} has changed since"
    entries = Ledger(plan.output_dir, registration.commitment).entries()
    scored = {(e.cell, e.scores) for e in entries if e.scores and e.study == plan.id}
    finished_before = any(m["commitment"] == registration.commitment for m in earlier)
    if finished_before or (entries and entries[0].study != plan.id):
        return "exploratory", f"{reason}; an earlier study has already seen these worlds"
    if len(scored) > len(dict(scored)):
        return "exploratory", f"{reason}; some of its cells were run again, to other scores"
    if not sealed:
        return "exploratory", f"{reason}; its worlds were revealed before it was run"
    return "confirmatory", reason


def _earlier_tries(plan: Plan, earlier: list[Manifest]) -> dict[str, int]:
    """Count the earlier studies in which another form of each agent met these test worlds."""
    counts: Counter[str] = Counter()
    config, sources = plan.recorded_config, plan.sources
    for manifest in earlier:
        if (manifest["config"]["split"], manifest["commitment"]) != ("test", _commitment(plan)):
            continue
        shared = [
            (now.experiment, then["experiment"])
            for now, then in product(plan.pairings, manifest["pairings"])
            for family, other in product(now.families.values(), then["families"].values())
            if (now.protocol, family.settings) == (then["protocol"], other["settings"])
        ]
        for name, agent in config["agents"].items():
            same = [
                n
                for n, other in manifest["config"]["agents"].items()
                if (n == name or other["_target_"] == agent["_target_"])
                and not _failed_throughout(n, manifest)
            ]
            if same and "bound" not in agent:
                counts[name] += any(
                    _form(config, sources, now, name)
                    not in [_form(manifest["config"], manifest["sources"], then, n) for n in same]
                    for now, then in shared
                )
    return dict(+counts)


def _form(config: dict[str, Any], sources: dict[str, str], experiment: str, name: str) -> list[Any]:
    """The agent's code and values, as they are in one of the study's experiments."""
    own = config.get("overlays", {}).get(experiment, {}).get("agents", {})
    source = sources.get(f"agents.{name}.experiments.{experiment}", sources[f"agents.{name}"])
    return [source, *map(own.get(name, config["agents"][name]).get, _FORM)]


def _further_tuning(plan: Plan, earlier: list[Manifest]) -> dict[str, dict[str, int]]:
    """Count each agent's earlier studies on development worlds, matching by name or by class."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for manifest in (m for m in earlier if m["config"]["split"] == "dev"):
        entered = manifest["config"]["agents"]
        for name, agent in plan.config.agents.items():
            same = [
                n for n, other in entered.items() if name == n or agent.target == other["_target_"]
            ]
            if same and not agent.bound:
                counts[name].update(studies=1, cells=max(_test_cells(n, manifest) for n in same))
    return {name: dict(count) for name, count in counts.items()}


def _failed_throughout(agent: str, manifest: Manifest) -> bool:
    """Such a study, as one with a wrong key or a typing error, showed no score to choose by."""
    failed = sum((f["stage"], f["agent"]) == ("test", agent) for f in manifest["failures"])
    return failed == _test_cells(agent, manifest)


def _test_cells(agent: str, manifest: Manifest) -> int:
    taken = {(w["experiment"], w["env"]) for w in manifest["winners"] if w["agent"] == agent}
    pairings = (p for p in manifest["pairings"] if (p["experiment"], p["env"]) in taken)
    worlds = sum(p["worlds"] * len(p["families"]) for p in pairings)
    return int(manifest["config"]["seeds"]) * worlds
