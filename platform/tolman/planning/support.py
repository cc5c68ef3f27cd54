"""Which agents a study's worlds can take."""

import re
from collections.abc import Sequence
from dataclasses import replace

import yaml

from tolman.config import files as config_files
from tolman.config.schema import Config
from tolman.errors import InputError
from tolman.planning.pairings import Pairing


def filter_agents(
    config: Config, pairings: Sequence[Pairing], overrides: Sequence[str]
) -> tuple[Config, list[Pairing]]:
    """Each pairing notes whom it cannot take. Whom none can is dropped, or refused if asked for."""
    asked = re.findall(r"\w+", " ".join(o for o in overrides if re.match(r"\+*agents[=.]", o)))
    kept = {}
    for name, agent in config.agents.items():
        if _fits(agent.needs, pairings):
            kept[name] = agent
        elif name in asked:
            raise InputError(
                f"agents: {name} needs {pairings[0].lacks(agent.needs)}, which "
                f"{pairings[0].experiment} on {pairings[0].env} does not offer"
            )
    noted = []
    for pairing in pairings:
        lacking = {name: pairing.lacks(agent.needs) for name, agent in config.agents.items()}
        notes = [
            f"Not run for {name}, which needs {what}." for name, what in lacking.items() if what
        ]
        noted.append(replace(pairing, notes=(*pairing.notes, *notes)))
    return config.model_copy(update={"agents": kept}), noted


def left_out(config: Config, pairings: Sequence[Pairing]) -> tuple[str, ...]:
    """The built-in agents that could have been entered, and were not."""
    folder = config_files.BUILT_IN
    return tuple(
        name
        for name in config_files.options(folder, "agents")
        if name not in config.agents
        for entry in [yaml.safe_load((folder / f"agents/{name}.yaml").read_bytes())[name]]
        if _fits(entry.get("needs", ()), pairings)
    )


def _fits(needs: Sequence[str], pairings: Sequence[Pairing]) -> bool:
    return any(not pairing.lacks(needs) for pairing in pairings)
