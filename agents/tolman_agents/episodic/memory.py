"""The transitions that an agent has met in one world."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_agents.base import Step
from tolman_agents.tabular.observations import as_key, symbol_of


class Slots(NamedTuple):
    """A row for each transition. `outcomes` holds its reward, and whether it ended an episode."""

    starts: NDArray[np.int32]
    actions: NDArray[np.int32]
    ends: NDArray[np.int32]
    outcomes: NDArray[np.float32]


class Demonstration(NamedTuple):
    """A memory, and the solver's action at each observation of an episode that followed it."""

    slots: Slots
    seen: NDArray[np.int64]
    actions: NDArray[np.int64]

    def last(self, steps: int) -> "Demonstration":
        return Demonstration(self.slots, self.seen[-steps:], self.actions[-steps:])


class Memory:
    """Keeps each distinct transition once, up to `capacity`, and forgets the longest unseen."""

    def __init__(self, capacity: int, reads_exits: bool) -> None:
        self.capacity, self.key = capacity, as_key if reads_exits else symbol_of
        self.codes: dict[Hashable, int] = {}
        self.transitions: dict[tuple[int, int, int, tuple[float, bool]], None] = {}

    def code(self, observation: Any) -> int:
        """A number for an observation. Only its equality with others means anything."""
        return self.codes.setdefault(self.key(observation), len(self.codes))

    def store(self, step: Step) -> bool:
        """Store a step whose action is an index, and return whether it is new."""
        start, end = self.code(step.observation), self.code(step.next_observation)
        transition = start, step.action, end, (step.reward, step.terminated)
        is_new = transition not in self.transitions
        self.transitions[transition] = self.transitions.pop(transition, None)
        if len(self.transitions) > self.capacity:
            del self.transitions[next(iter(self.transitions))]
        return is_new

    def clear(self) -> None:
        self.codes, self.transitions = {}, {}

    def slots(self) -> Slots:
        *numbers, outcomes = zip(*self.transitions, strict=True)
        return Slots._make([*np.array(numbers, np.int32), np.array(outcomes, np.float32)])
