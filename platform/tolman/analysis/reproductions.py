"""Reruns the checks of published models against their papers, and stores the findings."""

import importlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tolman.config.files import BUILT_IN
from tolman.config.schema import AgentConfig
from tolman.core.identity import code_id
from tolman.storage.files import write_atomically

RECORD = BUILT_IN / "reproductions.json"

Finding = dict[str, Any]


def rerun(agent: AgentConfig, *, quick: bool) -> Iterator[Finding]:
    module = importlib.import_module(str(agent.reproduction))
    parts = [module.quick] if quick or not hasattr(module, "slow") else [module.quick, module.slow]
    for checks in parts:
        for finding in checks():
            yield asdict(finding) | {"met": bool(finding.met)}


def keep(agent: AgentConfig, findings: list[Finding]) -> None:
    record = _read() | {agent.target: {"source": _source(agent), "findings": findings}}
    text = json.dumps(record, indent=2, sort_keys=True, ensure_ascii=False, default=float)
    write_atomically(RECORD, text + "\n")


def standing(agent: AgentConfig) -> dict[str, Any]:
    """The recorded findings, and a `status`: reproduced, missed, stale or never run."""
    if (entry := _read().get(agent.target)) is None or not entry["findings"]:
        return {"status": "never run"}
    if entry["source"] != _source(agent):
        return {"status": "stale"}
    met = all(finding["met"] for finding in entry["findings"])
    return {"status": "reproduced" if met else "missed", **entry}


def _read() -> dict[str, Any]:
    return dict(json.loads(RECORD.read_bytes())) if RECORD.exists() else {}


def _source(agent: AgentConfig) -> str:
    return f"{code_id(agent.target)} {code_id(f'{agent.reproduction}.quick')}"
