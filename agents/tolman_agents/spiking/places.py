"""Place cells, recruited by observations."""

from collections.abc import Hashable
from typing import Any

from tolman_agents.tabular.copying import PlainData
from tolman_agents.tabular.history import Past
from tolman_agents.tabular.observations import as_key, symbol_of
from tolman_agents.tabular.states import TRUSTED_AFTER

FAMILIAR = 8
"""A symbol that has come with the same exits this many times, and no others, is a landmark. So is
every symbol, if no two cells share one after `TRUSTED_AFTER` visits in all."""


class PlaceCells(PlainData):
    """A cell for each whole observation, except that a landmark keeps its cell if its exits change.

    Places that look alike therefore share a cell, unless the steps before them are given too.
    """

    def __init__(self) -> None:
        self._cells: dict[Hashable, int] = {}
        self._by_symbol: dict[Hashable, list[int]] = {}
        self._visits: list[int] = []

    def see(self, observation: Any, noisy: bool = False, past: Past = "") -> int:
        """The cell that this observation fires after this `past`, numbered in order of recruitment.

        If symbols are `noisy`, new exits may be another place's, and so get a new cell.
        """
        key = past, as_key(observation)
        if (cell := self._cells.get(key)) is None:
            cell = self._cells[key] = self._assign(observation, noisy or bool(past))
        self._visits[cell] += 1
        return cell

    def _assign(self, observation: Any, noisy: bool) -> int:
        alike = self._by_symbol.setdefault(symbol_of(observation), [])
        if noisy or len(alike) != 1 or not self._is_landmark(alike[0]):
            alike.append(len(self._visits))
            self._visits.append(0)
        return alike[-1]

    def _is_landmark(self, cell: int) -> bool:
        unshared = len(self._by_symbol) == len(self._visits)
        return self._visits[cell] >= FAMILIAR or (unshared and sum(self._visits) > TRUSTED_AFTER)
