"""Quick copies of tables, of which each probe's fork needs its own."""

import pickle
from typing import Any, Self


class PlainData:
    """Deep-copied by `pickle`, which is several times faster than `copy` over many small entries.

    It must hold no function, and nothing mutable that another part of the agent also refers to.
    """

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        clone: Self = pickle.loads(pickle.dumps(self))
        return clone
