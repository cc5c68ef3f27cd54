"""Ranges and aliases of hyperparameters, which the config calls `settings`.

A study checks each hyperparameter against its annotation before any work.
"""

import functools
from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any, TypeVar

from annotated_types import Ge, Gt, Interval

Count = Annotated[int, Ge(1)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
Discount = Annotated[float, Interval(gt=0, lt=1)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]

T = TypeVar("T")


def aliases(**names: str) -> Callable[[type[T]], type[T]]:
    """Let a class keep former names, as in `@aliases(rate="learning_rate")`.

    They work as keyword arguments and as attributes. A call that gives both names of one argument
    raises `TypeError`. Studies read the mapping from `__init__.aliases`, for config keys.
    """

    def decorate(cls: Any) -> Any:
        @functools.wraps(constructor := cls.__init__)
        def either_name(*arguments: Any, **settings: Any) -> None:
            for old in (old for old in settings if names.get(old) in settings):
                raise TypeError(f"'{old}' is the former name of '{names[old]}': give only one")
            constructor(*arguments, **{names.get(key, key): settings[key] for key in settings})

        cls.__init__, vars(either_name)["aliases"] = either_name, names
        for old, new in names.items():
            setattr(cls, old, property(attrgetter(new), functools.partial(_assign, new)))
        return cls

    return decorate


def _assign(name: str, instance: object, value: object) -> None:
    setattr(instance, name, value)
