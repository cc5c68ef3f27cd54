"""What planning must know of a test's script. A sweep or a battery asks for the same many times."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from tolman.core.cell import Component
from tolman.core.constructors import build
from tolman.core.imports import is_built_in
from tolman.planning.sizes import recorded_steps
from tolman_envs.sampling import Split
from tolman_experiments.exploration import why_not_live
from tolman_experiments.phases import Arm, Probe, Test, recordings_of
from tolman_experiments.runner.rollout import as_bytes
from tolman_experiments.seeds import Seeds
from tolman_experiments.sensing import Sensed, ignores_senses

_ACTIONS = {"discrete_actions": (Discrete,), "finite_actions": (Discrete, MultiDiscrete)}

_PATH_SCORERS = "tolman_experiments.navigation"


@dataclass(frozen=True)
class Outline:
    """The facts about one cell's arms. `recorded_steps` are those of the arm that has the most.

    `walks` is a hash of all that is recorded in worlds of places, or empty if nothing is.
    """

    recorded_steps: int
    walks: str
    ignores_senses: bool
    why_not_live: str | None
    offers: tuple[str, ...]
    fractions: frozenset[str]


_outlines: dict[str, Outline] = {}


def outline(test: Component, family: Component, split: Split, *, miniature: bool = True) -> Outline:
    """Script the split's first cell, unless that was done with the same code, settings and files.

    Raises:
        ValueError: If the test cannot be scripted in this family.
    """
    if (key := repr((test, family, split, miniature))) not in _outlines:
        whole, built = build(test), build(family)
        arms = (whole.miniature() if miniature else whole).arms(built, Seeds(split, 0, 0))
        _outlines[key] = Outline(
            recorded_steps=max(map(recorded_steps, arms.values()), default=0),
            walks=_walks(arms),
            ignores_senses=ignores_senses(built, arms),
            why_not_live=why_not_live(arms),
            offers=capabilities(arms),
            fractions=frozenset(_fractions(whole, arms)),
        )
    return _outlines[key]


def _walks(arms: Mapping[str, Arm]) -> str:
    walks = [r for arm in arms.values() for r in recordings_of(arm) if r.places]
    shown = b"".join(r.fingerprint.encode() + as_bytes(r.episode.observations) for r in walks)
    return hashlib.sha256(shown).hexdigest() if walks else ""


def _fractions(test: Test, arms: Mapping[str, Arm]) -> set[str]:
    """The measures that are known to lie between 0 and 1. A user's scorer can give any number."""
    if is_built_in(type(test).__module__):
        return {"score", "mastery"}
    if type(test).measures is not Test.measures:
        return set()
    probes = [phase for arm in arms.values() for phase in arm.phases if isinstance(phase, Probe)]
    scorers = [item for probe in probes for item in probe.scorers.items()]
    others = {name for name, f in scorers if getattr(f, "__module__", "") != _PATH_SCORERS}
    return {name for name, _ in scorers} - others


def capabilities(arms: Mapping[str, Arm]) -> tuple[str, ...]:
    """What these arms offer to an agent's `needs`."""
    for task in (p.task for arm in arms.values() for p in arm.phases if isinstance(p, Probe)):
        space = task.observation_space
        keys, parts = (space, space.values()) if isinstance(space, Dict) else ((), [space])
        kinds = [name for name, kind in _ACTIONS.items() if isinstance(task.action_space, kind)]
        kinds += [] if any(isinstance(part, Box) for part in parts) else ["discrete_observations"]
        kinds += ["compass"] if task.compass else []
        return (*keys, *kinds, "senses" if isinstance(task, Sensed) else "perfect_senses")
    return ()
