"""A table of values, kept up to date with a learned model of single steps."""

from abc import ABC, abstractmethod
from heapq import heappop, heappush

import numpy as np

from tolman_agents.tabular.copying import PlainData

THRESHOLD = 1e-6
"""θ: a move is queued if its value would change by more than this."""


class Planner(PlainData, ABC):
    """Q(s, a) ← Q(s, a) + lr · (R(s, a) + discount · Σ P(s' | s, a) · V(s') − Q(s, a)).

    V(s) is the highest value among the actions that were open when s was last seen. A move is a
    state and an action, numbered state · actions + action. R and P are running means, and the
    probability that is missing from P is that of the episode's end. Plain lists are used, as they
    are faster than arrays for one entry at a time.
    """

    def __init__(self, actions: int, lr: float, discount: float, recency: float) -> None:
        self.actions, self.lr, self.discount, self.recency = actions, lr, discount, recency
        self.q: list[float] = []
        self.v: list[float] = []
        self.exits: list[list[int]] = []
        self.visits: dict[int, int] = {}
        self.rewards: dict[int, float] = {}
        self.outcomes: dict[int, dict[int, float]] = {}
        self.predecessors: list[list[int]] = []

    def action_values(self, state: int) -> list[float]:
        """The value of each action; 0 for one that is untried."""
        return self.q[state * self.actions : (state + 1) * self.actions]

    def see(self, state: int, exits: list[int]) -> None:
        """These actions are open here. A state must be seen before anything else is said of it."""
        while state >= len(self.v):
            self.q += [0.0] * self.actions
            self.v.append(0.0)
            self.exits.append([])
            self.predecessors.append([])
        if exits != self.exits[state]:
            self.exits[state] = exits
            self._revalue(state)

    def learn(self, state: int, action: int, reward: float, arrival: int | None) -> None:
        """Learn from a real step. `arrival` is None if it ended the episode."""
        move = state * self.actions + action
        self.visits[move] = self.visits.get(move, 0) + 1
        weight = max(1 / self.visits[move], self.recency)
        self.rewards[move] = (1 - weight) * self.rewards.get(move, 0.0) + weight * reward
        outcomes = self.outcomes.setdefault(move, {})
        for known in outcomes:
            outcomes[known] *= 1 - weight
        if arrival is not None:
            if arrival not in outcomes:
                self.predecessors[arrival].append(move)
            outcomes[arrival] = outcomes.get(arrival, 0.0) + weight
        self._took(move)

    @abstractmethod
    def plan(self, count: int, rng: np.random.Generator) -> int:
        """Update at most this many moves from the model, and return how many."""

    @abstractmethod
    def _took(self, move: int) -> None:
        """Respond to a real step, which the model already holds."""

    def _error(self, move: int) -> float:
        ahead = 0.0
        for arrival, probability in self.outcomes[move].items():
            ahead += probability * self.v[arrival]
        return self.rewards[move] + self.discount * ahead - self.q[move]

    def _update(self, move: int) -> None:
        if error := self._error(move):
            self.q[move] += self.lr * error
            self._revalue(move // self.actions)

    def _revalue(self, state: int) -> None:
        first = state * self.actions
        self.v[state] = max([self.q[first + action] for action in self.exits[state]])


class UniformPlanner(Planner):
    """Dyna-Q: updates each real move, and then random known states, each by a random known move."""

    def __init__(self, actions: int, lr: float, discount: float, recency: float) -> None:
        super().__init__(actions, lr, discount, recency)
        self.taken: dict[int, list[int]] = {}

    def plan(self, count: int, rng: np.random.Generator) -> int:
        if not (states := list(self.taken.values())):
            return 0
        for which_state, which_move in rng.random((count, 2)).tolist():
            moves = states[int(which_state * len(states))]
            self._update(moves[int(which_move * len(moves))])
        return count

    def _took(self, move: int) -> None:
        if self.visits[move] == 1:
            self.taken.setdefault(move // self.actions, []).append(move)
        self._update(move)


class PrioritisedPlanner(Planner):
    """Prioritised sweeping: updates the move that would change most, and queues those before it."""

    def __init__(self, actions: int, lr: float, discount: float, recency: float) -> None:
        super().__init__(actions, lr, discount, recency)
        self.priorities: dict[int, float] = {}
        self.queue: list[tuple[float, int]] = []  # A heap, which also holds outdated entries.

    def plan(self, count: int, rng: np.random.Generator) -> int:
        done = 0
        while self.priorities and done < count:
            negated, move = heappop(self.queue)
            if self.priorities.get(move) == -negated:
                del self.priorities[move]
                self._update(move)
                done += 1
        if not self.priorities:
            self.queue.clear()
        return done

    def _took(self, move: int) -> None:
        self._enqueue(move)

    def _revalue(self, state: int) -> None:
        before = self.v[state]
        super()._revalue(state)
        if self.v[state] != before:
            for move in self.predecessors[state]:
                self._enqueue(move)

    def _enqueue(self, move: int) -> None:
        priority = abs(self._error(move))
        if priority > self.priorities.get(move, THRESHOLD):
            self.priorities[move] = priority
            heappush(self.queue, (-priority, move))
