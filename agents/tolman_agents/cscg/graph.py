"""The cognitive graph: the learned states as a map to predict and plan with."""

import numpy as np
from numpy.typing import NDArray

from tolman_agents.cscg.experience import Experience
from tolman_agents.cscg.model import START, Ints, distinct_rows
from tolman_agents.cscg.noise import Noise
from tolman_agents.immutable import Immutable

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

SWEEPS = 2000
"""The most sweeps of value iteration."""

LOST = 1e-4
"""The probability that a step leads anywhere at all, whatever the graph says."""

BUMP = 0.02
"""The weight of staying put under an action that has no edge, where walls cannot be seen."""


class Graph(Immutable):
    """States, with their views and rewards, and the edges between them. It never changes.

    `states[t]` is the state at each time of the experience. Each use of an action in a state fades
    its earlier outcomes by `retention`, and a state has its latest reward. On a `schema` it has
    that graph's states and edges too, and the view of a state is unknown until it has been `seen`.
    Under `noise`, a step that stays in its state has slipped, and is no edge.
    """

    def __init__(
        self,
        experience: Experience,
        states: Ints,
        actions: int,
        retention: float,
        schema: "Graph | None" = None,
        noise: Noise | None = None,
    ) -> None:
        self.states, self.actions, self.noise = states, actions, noise
        self.size: int = schema.size if schema else int(states.max()) + 1
        self.borrowed = schema is not None
        self.seen = np.bincount(states, minlength=self.size) > 0
        self.last_visit = np.zeros(self.size, dtype=np.int64)
        np.maximum.at(self.last_visit, states, np.arange(len(states)))
        self.views = experience.views()[experience.symbols[self.last_visit]]
        self.ends = experience.endings()[self.last_visit] & self.seen
        self.variety: int = max(len(experience.vocabulary), schema.variety if schema else 0)
        self.looks: int = max(experience.looks(), schema.looks if schema else 0)
        starts = np.bincount(states[experience.actions == START], minlength=self.size)
        self.prior = (starts / starts.sum() + 1 / self.size) / 2

        t = np.flatnonzero(experience.actions != START)
        if noise:
            t = t[states[t] != states[t - 1]]
        last_arrival = np.zeros(self.size, dtype=np.int64)
        np.maximum.at(last_arrival, states[t], t)
        self.rewards = experience.rewards[last_arrival]

        choices, targets = states[t - 1] * actions + experience.actions[t], states[t]
        uses = retention ** _later_repeats(choices)
        if schema:
            faded = retention ** np.bincount(choices, minlength=self.size * actions)[schema.choice]
            choices, targets = np.r_[schema.choice, choices], np.r_[schema.target, targets]
            uses = np.r_[schema.probability * faded, uses]
        edges, edge = distinct_rows(choices, targets)
        self.choice: Ints = edges[:, 0]
        self.target: Ints = edges[:, 1]
        self.source, self.action = np.divmod(self.choice, actions)
        weights = np.bincount(edge, uses)
        self.probability: Floats = weights / np.bincount(self.choice, weights)[self.choice]
        self.known = self._per_choice(self.probability) > 0

    def predict(self, belief: Floats, action: int) -> Floats:
        """Where the edges take a belief. The share that has no edge for this action is missing."""
        flow = belief[self.source] * self.probability * (self.action == action)
        return np.bincount(self.target, flow, self.size).astype(np.float64)

    def plan(self, blocked: Bools, empty: Bools, discount: float) -> Floats:
        """Q(z, a) = Σ P(z' | z, a) (r(z') + γ max Q(z', ·)), by value iteration.

        Edges that are `blocked[z, a]` are left out, and states found `empty` give no reward and do
        not end.
        """
        usable = self.known & ~blocked
        rewards = self.rewards * ~empty
        onward = discount * (empty | ~self.ends) * usable.any(axis=1)
        values = np.zeros(self.size)
        for _ in range(SWEEPS):
            q = usable * self._per_choice(
                self.probability * (rewards + onward * values)[self.target]
            )
            before, values = values, q.max(axis=1, where=usable, initial=q.min())
            if (np.abs(values - before) <= 1e-6 * np.abs(values)).all():
                break
        return q

    def _per_choice(self, per_edge: Floats) -> Floats:
        sums = np.bincount(self.choice, per_edge, self.size * self.actions)
        return sums.astype(np.float64).reshape(self.size, self.actions)


def states_along(experience: Experience, path: Ints, noisy: bool = False) -> Ints:
    """The state at each time. An episode that ends on a known edge ends in that edge's state.

    So a goal that was shown from one side can be reached from any. If the senses are `noisy`, it
    does so whatever was seen there.
    """
    states = experience.sequences().states(path)
    endings, views = experience.endings(), [symbol.view for symbol in experience.vocabulary]
    before, actions, symbols = states.tolist(), experience.actions.tolist(), experience.symbols

    def step(t: int) -> tuple[int, int, tuple[float, ...]]:
        return before[t - 1], actions[t], () if noisy else views[symbols[t]]

    onward = ~endings & (states != np.roll(states, 1)) if noisy else ~endings
    leads_to = {step(t): before[t] for t in np.flatnonzero(onward).tolist()}
    for t in np.flatnonzero(endings).tolist():
        states[t] = leads_to.get(step(t), before[t])
    return distinct_rows(states)[1]


def _later_repeats(values: Ints) -> Ints:
    """For each entry, how many after it are equal to it."""
    order = np.argsort(values, kind="stable")
    repeats = np.empty_like(values)
    repeats[order] = np.cumsum(np.bincount(values))[values[order]] - 1 - np.arange(len(values))
    return repeats
