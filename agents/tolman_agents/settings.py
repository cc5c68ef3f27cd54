"""Ranges and aliases of hyperparameters, which the config calls `settings`.

A study checks each hyperparameter against its annotation before any work.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec

from annotated_types import Ge, Gt, Interval

Count = Annotated[int, Ge(1)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
Discount = Annotated[float, Interval(gt=0, lt=1)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]

P = ParamSpec("P")


def aliases(**names: str) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Let a constructor take former names too, as in `@aliases(rate="learning_rate")`.

    Studies read the mapping from the constructor's `aliases` attribute, for config keys.

    Args:
        **names: The present name of each former one.

    Returns:
        A decorator for `__init__`. The decorated constructor raises `TypeError` if a call gives
            both names of one argument.
    """

    def decorate(constructor: Callable[P, None]) -> Callable[P, None]:
        @functools.wraps(constructor)
        def either_name(*arguments: Any, **settings: Any) -> None:
            for old, new in names.items():
                if old in settings and new in settings:
                    raise TypeError(f"'{old}' is the former name of '{new}': give only '{new}'")
            constructor(*arguments, **{names.get(key, key): settings[key] for key in settings})

        vars(either_name)["aliases"] = names
        return either_name

    return decorate
