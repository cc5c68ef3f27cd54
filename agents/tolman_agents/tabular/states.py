"""Numbers for the states of an agent that takes each observation to be a state."""

from collections.abc import Hashable
from typing import Any

from tolman_agents.tabular.copying import PlainData
from tolman_agents.tabular.history import Past
from tolman_agents.tabular.observations import as_key, symbol_of

TRUSTED_AFTER = 100
"""Symbols count as landmarks after this many visits, if none has shown two sets of exits."""

MOST_STATES = 2000
"""Beyond this many, a new past gets no state of its own: some models grow with the square."""


class States(PlainData):
    """Numbers whole observations in the order in which they first appear.

    A block changes the exits at a known place. Were that a new state, no step would lead from it
    and the old state would still look open, so no model could plan a detour. Once symbols have
    proved to be landmarks, the symbol alone therefore names the state.
    """

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._first_with_symbol: dict[Hashable, int] = {}
        self._visits = 0
        self._aliased = False

    def __len__(self) -> int:
        return len(self._numbers)

    def identify(self, observation: Any, past: Past = "") -> int:
        """The state of an observation that follows this `past`. It counts as a visit."""
        if past:
            key = past, as_key(observation)
            if key in self._numbers or len(self) < MOST_STATES:
                return self.number(key)
        if not (isinstance(observation, dict) and "exits" in observation):
            return self.number(as_key(observation))
        symbol = symbol_of(observation)
        self._visits += 1
        landmarks = self._visits > TRUSTED_AFTER and not self._aliased
        if landmarks and symbol in self._first_with_symbol:
            return self._first_with_symbol[symbol]
        state = self.number((symbol, as_key(observation["exits"])))
        self._aliased |= self._first_with_symbol.setdefault(symbol, state) != state
        return state

    def find(self, observation: Any, past: Past = "") -> int | None:
        """The state that such an observation has been given, if any. It counts as no visit."""
        if past and (key := (past, as_key(observation))) in self._numbers:
            return self._numbers[key]
        if not (isinstance(observation, dict) and "exits" in observation):
            return self._numbers.get(as_key(observation))
        symbol = symbol_of(observation)
        landmark = None if self._aliased else self._first_with_symbol.get(symbol)
        return self._numbers.get((symbol, as_key(observation["exits"])), landmark)

    def number(self, key: Hashable) -> int:
        """The state of this key. A new key gets the next number."""
        return self._numbers.setdefault(key, len(self._numbers))
