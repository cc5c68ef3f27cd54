"""An agent's experience of one world, as the integer sequences that the model reads."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tolman_agents.actions import open_actions
from tolman_agents.base import Step
from tolman_agents.cscg.model import START, Ints, Sequences
from tolman_agents.cscg.noise import Readings
from tolman_agents.immutable import Immutable


class Symbol(NamedTuple):
    """An observation's features and, if it ended an episode, the reward that came with it.

    Clones then learn to carry whatever predicts how an episode ends.
    """

    view: tuple[float, ...]
    outcome: float | None


@dataclass(frozen=True, eq=False)
class Experience(Immutable):
    """Concatenated episodes, with an entry per observation. `actions[t]` led to time t.

    `exits_hidden` is true until an observation shows that some action is closed. `mask` marks
    the features that are exits.
    """

    vocabulary: dict[Symbol, int] = field(default_factory=dict)
    symbols: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    actions: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    rewards: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    exits_hidden: bool = True
    mask: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.symbols)

    def plus(self, episodes: Iterable[Iterable[Step]], actions: int, noisy: bool = False) -> Self:
        """This experience, and then the episodes without their moves into walls."""
        vocabulary = self.vocabulary.copy()
        rows, exits_hidden, mask = [], self.exits_hidden, self.mask

        def add(observation: Any, action: int, reward: float, ended: bool) -> None:
            symbol = Symbol(view_of(observation), reward if ended else None)
            rows.append((vocabulary.setdefault(symbol, len(vocabulary)), action, reward))

        for episode in episodes:
            for t, step in enumerate(step for step in episode if not bumped(step, actions, noisy)):
                if t == 0:
                    add(step.observation, START, 0.0, False)
                    mask = mask or exit_features(step.observation)
                if exits_hidden:
                    exits_hidden = len(open_actions(step.observation, actions)) == actions
                add(step.next_observation, step.action, step.reward, step.terminated)
        if not rows:
            return self
        known = self.symbols, self.actions, self.rewards
        columns = zip(known, zip(*rows, strict=True), strict=True)
        symbols, moves, rewards = (np.concatenate(column) for column in columns)
        return type(self)(vocabulary, symbols, moves, rewards, exits_hidden, mask)

    def views(self) -> NDArray[np.float64]:
        """The features of each symbol."""
        return np.array([symbol.view for symbol in self.vocabulary], dtype=float)

    def looks(self) -> int:
        """How many views there are, apart from their exits."""
        others = [not is_exit for is_exit in self.mask]
        return len({tuple(compress(symbol.view, others)) for symbol in self.vocabulary})

    def endings(self) -> NDArray[np.bool_]:
        """The times at which an episode terminated."""
        return np.array([symbol.outcome is not None for symbol in self.vocabulary])[self.symbols]

    def sequences(self) -> Sequences:
        """The model's view, in which a move that ends an episode is an action of its own.

        A goal that appears in a known place then contradicts nothing that was learned before.
        """
        actions = np.where(self.actions == START, START, 2 * self.actions + self.endings())
        return Sequences(self.symbols, actions, self.exits_hidden)

    def readings(self) -> Readings:
        """The view of a noisy model: symbols are of one kind if exits and outcome are the same."""
        numbers: dict[Hashable, int] = {}
        keys = [(*compress(view, self.mask), outcome) for view, outcome in self.vocabulary]
        kinds = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        actions = self.sequences().actions
        return Readings(kinds[self.symbols], actions, self.exits_hidden, seen=self.symbols)

    def corrected(self, path: Ints) -> Self:
        """This experience without the misreadings on a path through its `readings`."""
        return replace(self, symbols=self.readings().usual(path))


def view_of(observation: Any) -> tuple[float, ...]:
    """An observation as a flat row of features."""
    if isinstance(observation, dict):
        observation = tuple([observation[name] for name in sorted(observation)])
    if isinstance(observation, tuple):
        return sum(map(view_of, observation), ())
    return tuple(np.asarray(observation).ravel().tolist())


def exit_features(observation: Any) -> tuple[float, ...]:
    """For each feature of `view_of`, whether it belongs to the mask of exits."""
    parts = observation if isinstance(observation, dict) else {"": observation}
    return view_of({name: (name == "exits",) * len(view_of(part)) for name, part in parts.items()})


def bumped(step: Step, actions: int, noisy: bool = False) -> bool:
    """Whether the action was none of the exits shown, and nothing but noise came of it."""
    return (
        step.action not in open_actions(step.observation, actions).tolist()
        and not (step.reward or step.terminated)
        and (noisy or view_of(step.observation) == view_of(step.next_observation))
    )
