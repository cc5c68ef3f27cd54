"""Drawing at random until a result fits, and the division of layouts between the splits."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeVar, get_args

import numpy as np

T = TypeVar("T")
Split = Literal["dev", "test"]


class ExhaustedError(ValueError):
    """A generator could not make what was asked of it."""


def first_fit(attempt: Callable[[], T | None], wanted: str, tries: int = 500) -> T:
    """Repeat a random attempt until it gives something."""
    for _ in range(tries):
        if (result := attempt()) is not None:
            return result
    raise ExhaustedError(
        f"found no {wanted} in {tries} tries; the world or the exploration may be too small"
    )


def shuffled(items: Sequence[T], rng: np.random.Generator) -> list[T]:
    """The items themselves, which NumPy's own permutation would turn into an array."""
    return [items[index] for index in rng.permutation(len(items))]


def split_of(fingerprint: str) -> Split:
    """Different seeds can draw one layout, so the layout itself decides its split."""
    return "dev" if int(fingerprint, 16) % 2 else "test"


def check_split(split: object) -> None:
    if split not in get_args(Split):
        raise ValueError(f"split is {split!r}, but must be 'dev' or 'test'")
