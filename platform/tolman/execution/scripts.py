"""Keeps the latest script of a worker, for the diagnostic agents that take one cell in turn."""

import copy
from typing import Any

from tolman.core.cell import Cell
from tolman_experiments.phases import Arm, Test
from tolman_experiments.seeds import Seeds

_latest: dict[str, dict[str, Arm]] = {}


def with_kept_script(test: Test, cell: Cell) -> Test:
    """Return a copy of the cell's test that scripts it only if the last cell had another script."""

    def arms(family: Any, seeds: Seeds) -> dict[str, Arm]:
        if (key := repr((cell.test, cell.family, seeds))) not in _latest:
            _latest.clear()
            _latest[key] = test.arms(family, seeds)
        return _latest[key]

    keeping = copy.copy(test)
    vars(keeping)["arms"] = arms  # A test may be a frozen dataclass.
    return keeping
