"""Labels a study confirmatory or exploratory, given the earlier studies in its output_dir."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Literal

from tolman.core.identity import byte_hash
from tolman.core.manifest import History, Manifest
from tolman.planning.plan import Plan
from tolman.storage.folder import read_manifests


def history(plan: Plan) -> History:
    """When the study was first made, its label, and the tuning that came before it."""
    known = read_manifests(plan.output_dir)
    own = known.pop(plan.folder, None)
    created = own["created"] if own else datetime.now(UTC).isoformat()
    sealed = own["sealed_when_run"] if own else plan.sealed
    earlier = [manifest for manifest in known.values() if manifest["created"] < created]
    label, reason = _label(plan, earlier, sealed)
    return {
        "created": created,
        "sealed_when_run": sealed,
        "label": label,
        "label_reason": reason,
        "commitment": plan.registration.commitment if plan.registration else None,
        "further_tuning": _further_tuning(plan, earlier) if plan.config.split == "test" else {},
    }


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
    if any(m["commitment"] == registration.commitment for m in earlier):
        return "exploratory", f"{reason}; an earlier study has already seen these worlds"
    if not sealed:
        return "exploratory", f"{reason}; its worlds were revealed before it was run"
    return "confirmatory", reason


def _further_tuning(plan: Plan, earlier: list[Manifest]) -> dict[str, dict[str, int]]:
    """Count each agent's earlier studies on development worlds, matching by name or by class."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for manifest in (m for m in earlier if m["config"]["split"] == "dev"):
        config = manifest["config"]
        targets = {agent["_target_"] for agent in config["agents"].values()}
        worlds = sum(p["worlds"] * len(p["families"]) for p in manifest["pairings"])
        for name, agent in plan.config.agents.items():
            if not agent.bound and (name in config["agents"] or agent.target in targets):
                counts[name].update(studies=1, cells=config["seeds"] * worlds)
    return {name: dict(count) for name, count in counts.items()}
