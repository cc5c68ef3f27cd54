"""Gymnasium's spaces and their elements, as JSON."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tolman_agents.base import ContractError


def describe(space: Space[Any]) -> dict[str, Any]:
    """Return the space's type, with Gymnasium's names for its bounds. Infinite ones are null."""
    match space:
        case spaces.Discrete():
            return {"type": "Discrete", "n": space.n, "start": space.start}
        case spaces.MultiDiscrete():
            return {"type": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "shape": space.shape}
        case spaces.Box():
            ends = {"low": space.low, "high": space.high}
            bounds = {k: np.where(np.isinf(v), np.array(None), v) for k, v in ends.items()}
            return {"type": "Box", "shape": space.shape, "dtype": str(space.dtype), **bounds}
        case spaces.Dict():
            return {"type": "Dict", "spaces": {key: describe(s) for key, s in space.items()}}
        case spaces.Tuple():
            return {"type": "Tuple", "spaces": [describe(part) for part in space]}
    raise ContractError(f"{space} cannot be described to another process")


def element_of(space: Space[Any], value: Any) -> Any:
    """Return the element that a JSON value stands for. 2.0 is 2, but 2.5 is never rounded.

    Raises:
        ValueError: It stands for none.
    """
    match space, value:
        case spaces.Dict(spaces=parts), dict() if value.keys() == parts.keys():
            return {key: element_of(part, value[key]) for key, part in parts.items()}
        case spaces.Tuple(spaces=parts), list():
            return tuple(element_of(*pair) for pair in zip(parts, value, strict=True))
    numbers = np.asarray(value)
    if space.dtype is not None and numbers.dtype.kind in "iuf":
        with np.errstate(invalid="ignore"):
            element = numbers.astype(space.dtype)
        if (element.dtype.kind == "f" or (element == numbers).all()) and element in space:
            return element
    raise ValueError(value)
