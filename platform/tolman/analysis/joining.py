"""Merges comparable studies into one."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from tolman.analysis.comparisons import compare
from tolman.core.manifest import Manifest
from tolman.errors import InputError
from tolman.planning.protocols import SHORT
from tolman.storage.folder import TABLES, Study

ENTRY = ["experiment", "env", "agent"]


def join(studies: Sequence[Study]) -> Study:
    """Merge studies, or raise `InputError` if they are not comparable.

    An agent that took the same test in two studies ran the same cells in both, and counts once.
    """
    seen: dict[str, tuple[Any, Study]] = {}
    for study in studies:
        for what, value in _must_agree(study):
            first, owner = seen.setdefault(what, (value, study))
            if value != first:
                raise InputError(
                    f"{owner.path} and {study.path} are not comparable: they differ in {what}"
                )

    manifest = _merged_manifest([study.manifest for study in studies])
    tables = {name: _merged_table(studies, name) for name in TABLES if name != "comparisons"}
    audit = {
        "passed": all(study.audit["passed"] for study in studies),
        "checks": {
            f"{name} in {study.manifest['config']['experiment']} {study.manifest['id']}": check
            for study in studies
            for name, check in study.audit["checks"].items()
        },
    }
    for table in (table for table in tables.values() if "pretraining" in table):
        table["pretraining"] = table.pretraining.fillna("")
    comparisons = compare(tables, manifest["config"])
    return Study(studies[0].path, manifest, audit, **tables, comparisons=comparisons)


def _must_agree(study: Study) -> Iterator[tuple[str, Any]]:
    manifest, config = study.manifest, study.manifest["config"]
    for pairing in manifest["pairings"]:
        yield f"the protocol of {pairing['experiment']}", pairing["protocol"]
    yield "their format. Run the older one's command again", manifest["format_version"]
    yield "whether they give verdicts", config["audited"]
    yield "whether their profile is short", config["profile"] == SHORT
    yield "their split", config["split"]
    yield "their search budget", config["search"]
    yield "their number of seeds", config["seeds"]
    for name, agent in config["agents"].items():
        yield f"the config of {name}", _without_estimates(agent)
    for pairing in manifest["pairings"]:
        where = f"{pairing['experiment']} on {pairing['env']}"
        worlds = (pairing["families"], pairing["worlds"], manifest["commitment"])
        protocol = (pairing["test"], pairing["conditions"])
        yield f"the worlds of {where}", worlds
        yield f"the protocol of {where}", protocol
        yield f"the criteria of {where}", (pairing["criteria"], pairing["mastery"])
        yield f"the difficulty of {where}", pairing.get("difficulty")
        overlay = config.get("overlays", {}).get(pairing["experiment"], {}).get("agents", {})
        for name, agent in config["agents"].items():
            yield f"the config of {name} in {where}", _without_estimates(overlay.get(name, agent))
    for part, source in manifest["sources"].items():
        yield f"the code of {part}", source


def _without_estimates(agent: dict[str, Any]) -> dict[str, Any]:
    """Estimates of time and memory change no result."""
    return agent | {"pace": None, "resources": agent["resources"] | {"memory_gb": None}}


def _merged_table(studies: Sequence[Study], name: str) -> pd.DataFrame:
    taken: set[tuple[str, ...]] = set()
    parts = []
    for study in studies:
        table: pd.DataFrame = getattr(study, name)
        parts.append(table[~pd.MultiIndex.from_frame(table[ENTRY]).isin(taken)])
        taken |= set(study.summary[ENTRY].itertuples(index=False, name=None))
    return pd.concat(parts, ignore_index=True)


def _merged_manifest(manifests: list[Any]) -> Manifest:
    def distinct(key: str, *by: str) -> list[dict[str, Any]]:
        return list(
            {tuple(e[k] for k in by): e for m in manifests for e in m.get(key, ())}.values()
        )

    agents = {name: agent for m in manifests for name, agent in m["config"]["agents"].items()}
    names = " + ".join(dict.fromkeys(m["config"]["experiment"] for m in manifests))
    confirmatory = all(m["label"] == "confirmatory" for m in manifests)
    by_age = sorted(manifests, key=lambda m: m["created"])
    joined: Manifest = manifests[0] | {
        "id": " + ".join(m["id"] for m in manifests),
        "config": manifests[0]["config"] | {"experiment": names, "agents": agents},
        "label": "confirmatory" if confirmatory else "exploratory",
        "label_reason": "; ".join(dict.fromkeys(m["label_reason"] for m in manifests)),
        "pairings": distinct("pairings", "experiment", "env"),
        "scenes": distinct("scenes", "experiment", "env", "variant", "probe"),
        "winners": distinct("winners", *ENTRY),
        "usage": distinct("usage", *ENTRY),
        "pretraining": distinct("pretraining", *ENTRY),
        "failures": distinct("failures", "cell"),
        "left_out": [name for name in manifests[0]["left_out"] if name not in agents],
        "sealed": any(m.get("sealed") for m in manifests),
        **{
            key: {name: n for m in by_age for name, n in m.get(key, {}).items()}
            for key in ("further_tuning", "earlier_tries")
        },
    }
    return joined
