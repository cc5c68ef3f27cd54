"""Observations as dictionary keys, whatever their space."""

from collections.abc import Hashable
from typing import Any

import numpy as np


def as_key(observation: Any) -> Hashable:
    """The whole observation, as a hashable value."""
    if isinstance(observation, dict):
        return tuple([as_key(observation[name]) for name in sorted(observation)])
    if isinstance(observation, np.ndarray):
        return tuple(observation.ravel().tolist())
    key: Hashable = observation
    return key


def symbol_of(observation: Any) -> Hashable:
    """The observation without its exits, which change when a passage is blocked."""
    if isinstance(observation, dict):
        return tuple([as_key(observation[name]) for name in sorted(observation) if name != "exits"])
    return as_key(observation)
