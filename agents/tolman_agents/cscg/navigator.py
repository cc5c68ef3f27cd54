"""Follows an agent across its graph, and replans when the world contradicts that."""

from enum import Enum, auto
from typing import Any, Self

import numpy as np

from tolman_agents.actions import open_actions
from tolman_agents.base import Step
from tolman_agents.cscg.experience import bumped, exit_features, view_of
from tolman_agents.cscg.graph import BUMP, LOST, Bools, Floats, Graph
from tolman_agents.cscg.model import Ints

CHANGED = 1e-2
"""The odds that one feature of a place looks different from how it was learned."""

SURE = 0.7
"""The belief in one state above which what is seen counts as a fact about that state."""

CERTAIN = 0.95
"""The belief in a state of a schema above which it is given the view that it first shows."""

PLAUSIBLE = 0.02
"""A step that the graph gave at least this probability is no surprise."""


class Event(Enum):
    """Whether a step agrees with the graph."""

    NONE = auto()
    BLOCK = auto()
    """It led to the place expected, but some of that place's exits are gone."""
    SURPRISE = auto()


class Navigator:
    """A belief over states, the edges found `blocked`, the goals found `empty`, and a plan.

    On a schema, it adds to the `views` of the states `seen` as it comes to others.
    """

    def __init__(self, graph: Graph, discount: float) -> None:
        self.graph, self.discount = graph, discount
        self.belief: Floats = graph.prior
        self.views, self.seen = graph.views.copy(), graph.seen.copy()
        self.blocked = np.zeros_like(graph.known)
        self.empty = np.zeros_like(graph.ends)
        self._plan: Floats | None = None

    @property
    def state(self) -> int:
        """The likeliest state."""
        return int(self.belief.argmax())

    def on(self, graph: Graph) -> Self:
        """A navigator for a graph of the same experience or more, that knows what is blocked."""
        new = type(self)(graph, self.discount)
        seen = self.graph.seen
        np.logical_or.at(new.blocked, graph.states[self.graph.last_visit[seen]], self.blocked[seen])
        return new

    def begin(self, observation: Any) -> None:
        self._arrive(self.graph.prior, LOST, *self._compare(observation))

    def follow(self, step: Step, chosen: bool = False) -> Event:
        """Move the belief along a step. One that the agent has `chosen` may well meet a wall."""
        graph = self.graph
        if bumped(step, graph.actions, graph.noise is not None):
            return Event.NONE
        predicted = graph.predict(self.belief, step.action)
        differences, misread, missing = self._compare(step.next_observation)
        stranded = self.belief * ~graph.known[:, step.action]
        same = view_of(step.observation) == view_of(step.next_observation)
        stayed = BUMP * stranded * same
        if (noise := graph.noise) and not step.terminated:
            repeat = np.where(self.seen, 1, noise.repeat(same, graph.variety) * graph.variety)
            slipped = noise.slip * repeat * (self.belief - stranded)
            predicted = (1 - noise.slip) * predicted + slipped
            stayed = (1 if chosen else BUMP * noise.slip) * repeat * stranded
        # A schema is taken to be whole, so a move that it lacks speaks against being there.
        lost = LOST if graph.borrowed else max(stranded.sum(), LOST)
        empty = (graph.rewards != 0) & (step.reward == 0) & (not step.terminated)
        self._arrive(
            predicted + stayed, lost, differences + (empty & ~self.empty), misread, missing
        )
        self._note(self.empty, empty)
        if not self.seen[state := self.state] and self.belief[state] > CERTAIN:
            self.views[state], self.seen[state] = view_of(step.next_observation), True

        as_learned = (graph.rewards == step.reward) & (graph.ends == step.terminated)
        as_learned &= graph.seen
        if predicted @ (as_learned & (differences == 0)) >= PLAUSIBLE:
            return Event.NONE
        if predicted @ (as_learned & (differences == missing.sum(axis=1))) >= SURE:
            return Event.BLOCK
        return Event.SURPRISE

    def values(self) -> Floats:
        """The value of each action, averaged over the belief.

        Noise can leave two states likely for long, whose average goes to and fro. So there it is
        the value in the likeliest state, which the next steps then confirm or refute.
        """
        if self._plan is None:
            self._plan = self.graph.plan(self.blocked, self.empty, self.discount)
        values: Floats = self._plan[self.state] if self.graph.noise else self.belief @ self._plan
        return values

    def _compare(self, observation: Any) -> tuple[Ints, Bools, Bools]:
        """For each state: features changed, whether it is misread, and edges with no exit here.

        Under noise only exits count as changed, and any other difference is a misreading.
        """
        missing = self.graph.known.copy()
        missing[:, open_actions(observation, self.graph.actions)] = False
        differs = (self.views != view_of(observation)) & self.seen[:, None]
        if not self.graph.noise:
            return differs.sum(axis=1), np.zeros_like(self.seen), missing
        exits = np.array(exit_features(observation), dtype=bool)
        return differs[:, exits].sum(axis=1), differs[:, ~exits].any(axis=1), missing

    def _arrive(
        self, predicted: Floats, lost: float, differences: Ints, misread: Bools, missing: Bools
    ) -> None:
        """Bayes' rule. The share `lost` may be anywhere, and a state not seen may have any view."""
        graph = self.graph
        fit = np.where(self.seen, CHANGED ** (differences - differences.min()), 1 / graph.variety)
        if graph.noise:
            fit[misread] *= graph.noise.odds(graph.looks)
        belief = (predicted + lost / graph.size) * fit
        self.belief = belief / belief.sum()
        self._note(self.blocked, missing)

    def _note(self, facts: Bools, seen: Bools) -> None:
        """If sure of the state, set its facts to what was seen; a change voids the plan."""
        state = self.state
        if self.belief[state] > SURE and np.any(facts[state] != seen[state]):
            facts[state], self._plan = seen[state], None
