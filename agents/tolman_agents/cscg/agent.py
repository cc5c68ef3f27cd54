"""An agent that learns a clone-structured cognitive graph, and plans on it."""

from collections import deque
from collections.abc import Hashable, Sequence
from itertools import pairwise
from math import log
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Interval
from gymnasium import Space

from tolman_agents.actions import FiniteAgent, highest, lowest, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.cscg.experience import Experience, view_of
from tolman_agents.cscg.graph import Floats, Graph, states_along
from tolman_agents.cscg.growth import Fit, Growth, extended
from tolman_agents.cscg.model import Ints
from tolman_agents.cscg.navigator import Event, Navigator
from tolman_agents.cscg.noise import Noise
from tolman_agents.cscg.schema import recognised
from tolman_agents.settings import Count, Discount, Fraction

REGROWTH = 2.0
"""In practice, EM runs again once the experience takes this many times the nats to describe."""

PERSISTENCE = 2
"""A plan that asks for one action in one spot more often than this, unrewarded, is a loop."""


class CSCG(FiniteAgent):
    """Learns a graph from all its experience of a world, and plans on it by value iteration.

    It learns from recordings, and after each episode of practice that contradicted the graph.
    If it has explored by itself, the first reward makes it fit that as it would fit recordings.
    Within an episode it only tracks its state and what has changed. Without a plan it takes the
    exit that it has tried least.

    If no clones make the recordings certain, and they may have faults, it also fits a model with
    misreadings and slips. If that describes them in fewer nats, it keeps to that model and its
    rates, in later worlds too.

    Args:
        split: How many children each clone is split into in a round of growth.
        iterations: Iterations of EM per round, tripled if growth stalls on an uncertain graph.
        pseudocount: The smoothing of the transition counts in EM.
        patience: Rounds without a shorter description of the data, after which growth stops.
        retention: The factor by which an action's earlier outcomes in a state fade with each use.
        discount: The discount factor γ.
        curiosity: The probability, in practice, of leaving the plan for an untried exit.
        schemas: How many earlier worlds' graphs it keeps. In a new world it reuses one of them for
            as long as that fits.
    """

    version = 2

    experience: Experience
    path: Ints
    navigator: Navigator | None
    noise: Noise | None = None

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        split: Annotated[int, Ge(2)] = 3,
        iterations: Count = 10,
        pseudocount: Annotated[float, Interval(ge=1e-6, le=1)] = 2e-3,
        patience: Count = 5,
        retention: Annotated[float, Interval(gt=0, le=1)] = 0.5,
        discount: Discount = 0.95,
        curiosity: Fraction = 0.1,
        schemas: Annotated[int, Ge(0)] = 4,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.growth = Growth(split, iterations, pseudocount, patience)
        self.retention, self.discount, self.curiosity = retention, discount, curiosity
        self.mode, self.chose = "probe", False
        self.steps: list[Step] = []
        self.events: set[Event] = set()
        self.tries: dict[Hashable, Ints] = {}
        self.schemas: deque[Graph] = deque(maxlen=schemas)
        self.navigator = None
        self._enter_world()

    def learn(self, episodes: Sequence[Episode]) -> None:
        self._end_episode()
        changes = [i for i, episode in enumerate(episodes) if i and episode.new_world]
        for first, stop in pairwise([0, *changes, len(episodes)]):
            if first < stop and episodes[first].new_world:
                self._enter_world()
            recorded = (map(self.action_set.indexed, e.steps()) for e in episodes[first:stop])
            self.experience = self.experience.plus(recorded, self.actions, bool(self.noise))
            self.rewarded |= any(episode.rewards.any() for episode in episodes[first:stop])
            self._fit(regrow_above=0.0, recorded=True)

    def begin(self, observation: Any, context: Context) -> None:
        self._end_episode()
        if context.new_world:
            self._enter_world()
        self.mode, self.tries = context.mode, {}
        if self.navigator:
            self.navigator.begin(observation)

    def observe(self, step: Step) -> None:
        step = self.action_set.indexed(step)
        event = self.navigator.follow(step, self.chose) if self.navigator else Event.SURPRISE
        self.chose = False
        if step.reward > 0:
            self.tries = {}
        if self.mode != "probe":
            self.steps.append(step)
            self.events.add(event)
            if step.terminated or step.truncated:
                self._end_episode()

    def act(self, observation: Any) -> Any:
        exits = open_actions(observation, self.actions)
        situation = view_of(observation), self.navigator and self.navigator.state
        tries = self.tries.setdefault(situation, np.zeros(self.actions, dtype=np.int64))
        action = int(self.rng.choice(self._best(exits, tries)))
        tries[action] += 1
        self.chose = True
        return self.action_set.action(action)

    def representation(self) -> Floats:
        """The belief over the graph's states."""
        return self.navigator.belief.copy() if self.navigator else np.zeros(0)

    def _best(self, exits: Ints, tries: Ints) -> Ints:
        """The exits that the plan favours, or else those that have been tried least."""
        if not self.navigator:
            return lowest(exits, tries[exits])
        unknown = ~self.navigator.graph.known[self.navigator.state]
        curious = self.mode == "practice" and self.rng.random() < self.curiosity
        if curious and unknown[exits].any():
            exits = exits[unknown[exits]]
            return lowest(exits, tries[exits])
        planned = highest(exits, self.navigator.values()[exits])
        if len(planned) < len(exits) and tries[planned].min() < self._persistence():
            exits = planned
        exits = lowest(exits, tries[exits])
        return highest(exits, unknown[exits])

    def _persistence(self) -> float:
        """More tries where moves fail: as many as all fail once in a thousand times."""
        slip = self.noise.slip if self.noise else 0
        return PERSISTENCE + (log(1e-3) / log(slip) if slip else 0)

    def _enter_world(self) -> None:
        """Reset for a new world. The last graph becomes a schema, unless it was one already."""
        if self.navigator and not self.navigator.graph.borrowed:
            self.schemas.append(self.navigator.graph)
        self.experience = Experience()
        self.path = np.zeros(0, dtype=np.int64)
        self.navigator = None
        self.grown_cost, self.rewarded = 0.0, False

    def _end_episode(self) -> None:
        steps, events = self.steps, self.events
        self.steps, self.events = [], set()
        if Event.BLOCK in events and Event.SURPRISE not in events:
            return  # The navigator has noted it. The model would take the place for a new one.
        self.experience = self.experience.plus([steps], self.actions, bool(self.noise))
        if not self.rewarded and any(step.reward for step in steps):
            self.rewarded = True
            self._fit(regrow_above=0.0, recorded=True)
        elif Event.SURPRISE in events:
            self._fit(regrow_above=REGROWTH * self.grown_cost)

    def _fit(self, regrow_above: float, recorded: bool = False) -> None:
        """Bring the graph up to date: on a schema if one fits, or else from this world alone."""
        if not self.experience:
            return
        graph = self._on_schema() or self._grown(regrow_above, recorded)
        self.updates += 1
        self.navigator = (
            self.navigator.on(graph) if self.navigator else Navigator(graph, self.discount)
        )

    def _on_schema(self) -> Graph | None:
        if len(self.path):
            return None  # No schema fitted a part of this experience, so none fits the whole.
        binding, iterations = recognised(self.schemas, self.experience, self.noise)
        self.updates += iterations
        if binding is None:
            return None
        return Graph(
            self.experience,
            binding.states,
            self.actions,
            self.retention,
            binding.schema,
            self.noise,
        )

    def _grown(self, regrow_above: float, recorded: bool) -> Graph:
        """The graph of the old clones, or after EM if those would cost too many nats."""
        data = self.experience.readings() if self.noise else self.experience.sequences()
        fit = extended(data, self.path)
        if fit.cost > regrow_above:
            fit, iterations = self.growth.search(data, fit, self.rng)
            if recorded and not (fit.certain or self.noise or data.faultless):
                fit = self._allowing_noise(fit)
            self.grown_cost = fit.cost
            self.updates += iterations
        self.path = fit.path
        experience = self.experience.corrected(self.path) if self.noise else self.experience
        states = states_along(experience, self.path, bool(self.noise))
        return Graph(experience, states, self.actions, self.retention, noise=self.noise)

    def _allowing_noise(self, exact: Fit) -> Fit:
        """The fit with misreadings and slips, which sets `noise`, if that is the better one."""
        data = self.experience.readings()
        start = extended(data, np.zeros(0, dtype=np.int64))
        fit, iterations = self.growth.search(data, start, self.rng.spawn(1)[0])
        self.noise = data.noise(fit.path) if fit.beats(exact) else None
        if not self.noise:
            return exact
        self.updates += iterations
        return fit
