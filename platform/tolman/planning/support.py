"""Which agents a study's environments support."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import yaml

from tolman.config import files as config_files
from tolman.config.schema import Config
from tolman.errors import InputError
from tolman.planning.pairings import Pairing


def filter_agents(
    config: Config, pairings: Sequence[Pairing], overrides: Sequence[str]
) -> tuple[Config, list[Pairing]]:
    """Drop agents that no environment supports. Raise InputError if one was requested by name.

    Each pairing gains a note for every agent that it does not support.
    """
    words = " ".join(word for word in overrides if re.match(r"\+*agents[=.]", word))
    requested = re.findall(r"[\w-]+", words)
    unmet = [
        {name: p.lacks(agent.needs) for name, agent in config.agents_in(p.experiment).items()}
        for p in pairings
    ]
    kept = {name: a for name, a in config.agents.items() if not all(u[name] for u in unmet)}
    for name in config.agents:
        if name in requested and name not in kept:
            raise InputError(
                f"agents: {name} needs {unmet[0][name]}, which "
                f"{pairings[0].experiment} on {pairings[0].env} does not offer"
            )
    noted = []
    for pairing, lacking in zip(pairings, unmet, strict=True):
        notes = [f"Not run for {n}, which needs {what}." for n, what in lacking.items() if what]
        noted.append(replace(pairing, notes=(*pairing.notes, *notes)))
    return config.model_copy(update={"agents": kept}), noted


def left_out(config: Config, pairings: Sequence[Pairing]) -> tuple[str, ...]:
    """The built-in baselines that some pairing supports, but that are not in the study."""
    absent = set(config_files.options(config_files.BUILT_IN, "agents")) - config.agents.keys()
    entries = {name: _built_in_entry(name) for name in sorted(absent)}
    needs = {name: e.get("needs", ()) for name, e in entries.items() if e.get("baseline", True)}
    return tuple(name for name in needs if not all(p.lacks(needs[name]) for p in pairings))


@cache
def _built_in_entry(name: str) -> Any:
    return yaml.safe_load((config_files.BUILT_IN / f"agents/{name}.yaml").read_bytes())[name]
