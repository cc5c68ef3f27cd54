"""Merges comparable studies into one."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from tolman.analysis.comparisons import compare
from tolman.analysis.tables import RUN
from tolman.core.manifest import Manifest
from tolman.errors import InputError
from tolman.planning.protocols import SHORT
from tolman.storage.folder import TABLES, Study

ENTRY = ["experiment", "env", "agent"]

Entry = tuple[str, ...]
Owned = list[tuple[Study, set[Entry]]]

_entry = itemgetter(*ENTRY)
_ACROSS_TESTS = ("_target_", "bound")
"""The rest of an agent's config need only agree within an experiment, which may have its own."""


def join(studies: Sequence[Study]) -> Study:
    """Merge studies, or raise `InputError` if they are not comparable.

    An agent that took the same test in two studies counts once: see `owners`.
    """
    seen: dict[str, tuple[Any, Study]] = {}
    for study in studies:
        for what, value in _must_agree(study):
            first, owner = seen.setdefault(what, (value, study))
            if value != first:
                keys = "; ".join(_differences(first, value))
                raise InputError(
                    f"{owner.path} and {study.path} are not comparable: they differ in {what}"
                    + (f" ({keys})" if keys else "")
                )

    owned = owners(studies)
    manifest = _merged_manifest([_only(study.manifest, own) for study, own in owned])
    tables = {n: _merged_table(owned, n) for n in TABLES if n not in ("comparisons", "animals")}
    tables["animals"] = _merged_animals(owned)
    checks = {
        f"{name} in {study.manifest['config']['experiment']} {study.manifest['id']}": _scoped(
            check, own, tables["summary"]
        )
        for study, own in owned
        for name, check in study.audit["checks"].items()
    }
    audit = {"passed": not any(check["withholds"] for check in checks.values()), "checks": checks}
    for table in (table for table in tables.values() if "pretraining" in table):
        table["pretraining"] = table.pretraining.fillna("")
    for table in (tables["results"], tables["search"]) if "origin" in tables["search"] else ():
        table["origin"] = table.reindex(columns=["origin"]).origin.fillna(RUN)
    comparisons = compare(tables, manifest["config"])
    return Study(studies[0].path, manifest, audit, **tables, comparisons=comparisons)


def owners(studies: Sequence[Study]) -> Owned:
    """Each study, with the (experiment, env, agent) that are taken from it.

    An entry comes from the study that lost fewest of its cells, and then from one that does not
    withhold its verdicts. Scores play no part.
    """
    best: dict[Entry, tuple[tuple[int, ...], Study]] = {}
    for study in studies:
        rows, failed = Counter(_entries(study.results)), Counter(map(_entry, study.failures))
        withheld = set(_entries(study.summary[study.summary.verdict == "withheld"]))
        for entry in _entries(study.summary):
            rank = rows[entry], -failed[entry], entry not in withheld, study.succeeded
            if entry not in best or rank > best[entry][0]:
                best[entry] = rank, study
    return [(s, {entry for entry, (_, owner) in best.items() if owner is s}) for s in studies]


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
        yield f"the config of {name}", {key: agent.get(key) for key in _ACROSS_TESTS}
    for pairing in manifest["pairings"]:
        where = f"{pairing['experiment']} on {pairing['env']}"
        worlds = (pairing["families"], pairing["worlds"], manifest["commitment"])
        protocol = (pairing["test"], pairing["conditions"])
        yield f"the worlds of {where}", worlds
        yield f"the protocol of {where}", protocol
        yield f"the criteria of {where}", (pairing["criteria"], pairing["mastery"])
        yield f"the difficulty of {where}", pairing.get("difficulty")
        for found in pairing.get("validation", ()):
            part = " ".join(filter(None, (where, found["variant"], found["condition"])))
            advice = "Run both again, with one validation.json"
            yield f"whether a validation covers {part}. {advice}", found["allows_pass"]
        overlay = config.get("overlays", {}).get(pairing["experiment"], {}).get("agents", {})
        for name, agent in config["agents"].items():
            own = _without_estimates(overlay.get(name, agent))
            yield f"the config of {name} in {pairing['experiment']}", own
    for part, source in manifest["sources"].items():
        yield f"the code of {part}", source


def _differences(first: Any, second: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Each key in which two nested dictionaries differ, with its two values."""
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from _differences(first.get(key), second.get(key), (*path, key))
    elif path and first != second:
        yield f"{'.'.join(path)}: {json.dumps(first)} and {json.dumps(second)}"


def _without_estimates(agent: dict[str, Any]) -> dict[str, Any]:
    """Estimates of time and memory change no result."""
    return agent | {"pace": None, "resources": agent["resources"] | {"memory_gb": None}}


def _entries(table: pd.DataFrame) -> list[Entry]:
    return list(table[ENTRY].itertuples(index=False, name=None))


def _only(manifest: Any, own: set[Entry]) -> dict[str, Any]:
    """The manifest without what it says of other entries."""
    lists = ("winners", "usage", "pretraining", "published")
    kept = {key: [e for e in manifest.get(key, ()) if _entry(e) in own] for key in lists}
    agents = {agent for *_, agent in own}
    kept["failures"] = [  # A home test goes by its own experiment.
        failure
        for failure in manifest["failures"]
        if _entry(failure) in own
        or (failure["stage"].startswith("home") and failure["agent"] in agents)
    ]
    return {**manifest, **kept}


def _scoped(check: dict[str, Any], own: set[Entry], summary: pd.DataFrame) -> dict[str, Any]:
    """A study's check, which withholds only the verdicts that are taken from that study."""
    every = set(_entries(summary))
    if check["passed"] or own == every:
        return check
    withholds = []
    for agent in sorted({agent for *_, agent in own}):
        if check["withholds"] == "all" or agent in check["withholds"]:
            here, anywhere = ({e for e in found if e[2] == agent} for found in (own, every))
            where = " and ".join(f"{experiment} on {env}" for experiment, env, _ in sorted(here))
            withholds.append(agent if here == anywhere else f"{agent} in {where}")
    unused = "" if withholds else ". Those results are taken from another study"
    return check | {"withholds": withholds, "finding": check["finding"] + unused}


def _merged_table(owned: Owned, name: str) -> pd.DataFrame:
    tables = ((getattr(study, name), own) for study, own in owned)
    parts: list[pd.DataFrame] = [
        table[pd.MultiIndex.from_frame(table[ENTRY]).isin(own)] for table, own in tables
    ]
    return pd.concat(parts, ignore_index=True)


def _merged_animals(owned: Owned) -> pd.DataFrame:
    """Each agent's rows come from its study. Those of a species are the same in all."""
    parts = [
        table[
            pd.MultiIndex.from_frame(table[[*ENTRY[:2], "group"]]).isin(own) | table.source.ne("")
        ]
        for table, own in ((study.animals, own) for study, own in owned)
    ]
    return pd.concat(parts).drop_duplicates(ignore_index=True)


def _merged_manifest(manifests: list[Any]) -> Manifest:
    def distinct(key: str, *by: str) -> list[dict[str, Any]]:
        return list(
            {tuple(e[k] for k in by): e for m in manifests for e in m.get(key, ())}.values()
        )

    agents = {name: agent for m in manifests for name, agent in m["config"]["agents"].items()}
    names = " + ".join(dict.fromkeys(m["config"]["experiment"] for m in manifests))
    confirmatory = all(m["label"] == "confirmatory" for m in manifests)
    by_age = sorted(manifests, key=lambda m: m["created"])
    by_part: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for manifest in manifests:  # Each part's come from one study, since they show one cell.
        for part, scenes in groupby(manifest["scenes"], itemgetter("experiment", "env", "variant")):
            by_part.setdefault(part, list(scenes))
    notes: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for pairing in (pairing for manifest in manifests for pairing in manifest["pairings"]):
        notes[pairing["experiment"], pairing["env"]] |= dict.fromkeys(pairing["notes"])
    pairings = distinct("pairings", "experiment", "env")
    joined: Manifest = manifests[0] | {
        "id": " + ".join(m["id"] for m in manifests),
        "config": manifests[0]["config"] | {"experiment": names, "agents": agents},
        "label": "confirmatory" if confirmatory else "exploratory",
        "label_reason": "; ".join(dict.fromkeys(m["label_reason"] for m in manifests)),
        "pairings": [p | {"notes": list(notes[p["experiment"], p["env"]])} for p in pairings],
        "scenes": [scene for scenes in by_part.values() for scene in scenes],
        "winners": distinct("winners", *ENTRY),
        "usage": distinct("usage", *ENTRY),
        "pretraining": distinct("pretraining", *ENTRY),
        "published": distinct("published", *ENTRY, "stage"),
        "failures": distinct("failures", "cell"),
        "left_out": [name for name in manifests[0]["left_out"] if name not in agents],
        "sealed": any(m.get("sealed") for m in manifests),
        **{
            key: {name: n for m in by_age for name, n in m.get(key, {}).items()}
            for key in ("further_tuning", "earlier_tries")
        },
    }
    return joined
