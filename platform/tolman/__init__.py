"""Tolman tells whether an agent builds a cognitive map, or only habits."""

import importlib
from typing import TYPE_CHECKING, Any

from tolman.api import load, run
from tolman.core.imports import ADAPTERS
from tolman.errors import InputError

if TYPE_CHECKING:
    from tolman_agents.adapters.training_loop import TrainingLoop
    from tolman_agents.base import Agent, Context, DevelopmentWorld, Episode, Step, log

__all__ = [
    "Agent",
    "Context",
    "DevelopmentWorld",
    "Episode",
    "InputError",
    "Step",
    "TrainingLoop",
    "load",
    "log",
    "run",
]


def __getattr__(name: str) -> Any:
    """The agent's interface loads NumPy and Gymnasium, which a refusal should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'tolman' has no attribute {name!r}")
    return getattr(importlib.import_module(ADAPTERS.get(name, "tolman_agents.base")), name)


def __dir__() -> list[str]:
    return __all__
