"""What the earlier studies in an output_dir mean for a new one."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tolman.planning.plan import Plan

Manifest = dict[str, Any]


def manifests(output_dir: Path) -> Iterator[tuple[Path, Manifest]]:
    """Each study's folder and manifest, but for those that cannot be read."""
    for path in sorted(output_dir.glob("*/*/manifest.json")):
        try:
            manifest = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(manifest, dict) and "created" in manifest:
            yield path.parent, manifest


def standing(plan: "Plan") -> Manifest:
    """When the study was first made, its label, and the tuning that came before it."""
    known = dict(manifests(plan.output_dir))
    own = known.pop(plan.folder, {})
    created = own.get("created") or datetime.now(UTC).isoformat()
    sealed = own.get("sealed_when_run", bool(plan.registration and not plan.registration.revealed))
    earlier = [manifest for manifest in known.values() if manifest["created"] < created]
    label, reason = _label(plan, earlier, sealed)
    return {
        "created": created,
        "sealed_when_run": sealed,
        "label": label,
        "label_reason": reason,
        "commitment": plan.registration and plan.registration.commitment,
        "further_tuning": _further_tuning(plan, earlier) if plan.config.split == "test" else {},
    }


def _label(plan: "Plan", earlier: list[Manifest], sealed: bool) -> tuple[str, str]:
    if (registration := plan.registration) is None:
        on_dev = plan.config.split == "dev"
        return "exploratory", "these are development worlds" if on_dev else "not pre-registered"
    reason = f"committed on {registration.date} as SHA-256 {registration.commitment}"
    if registration.rivals:
        reason += f", one of {registration.rivals + 1} commitments to this experiment"
    frozen = registration.frozen["sources"]
    if changed := [part for part, source in plan.sources.items() if frozen.get(part) != source]:
        reason += f"; the code of {', '.join(changed)} has changed since"
    if any(m["commitment"] == registration.commitment for m in earlier):
        return "exploratory", f"{reason}; an earlier study has already seen these worlds"
    if not sealed:
        return "exploratory", f"{reason}; its worlds were revealed before it was run"
    return "confirmatory", reason


def _further_tuning(plan: "Plan", earlier: list[Manifest]) -> dict[str, Counter[str]]:
    """An agent is the same if its name or its class is."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for manifest in (m for m in earlier if m["config"]["split"] == "dev"):
        config = manifest["config"]
        targets = {agent["_target_"] for agent in config["agents"].values()}
        cells = config["seeds"] * sum(
            p["worlds"] * len(p["families"]) for p in manifest["pairings"]
        )
        for name, agent in plan.config.agents.items():
            if not agent.bound and (name in config["agents"] or agent.target in targets):
                counts[name].update(studies=1, cells=cells)
    return dict(counts)
