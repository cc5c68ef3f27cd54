"""Objects that an agent and its forks share."""

from typing import Any, Self


class Immutable:
    """Never changes after it is built, so a deep copy is the object itself."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
