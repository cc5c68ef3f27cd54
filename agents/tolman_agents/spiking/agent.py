"""The agent: it learns by STDP as it moves, and follows a wave of spikes back to its source."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.actions import FiniteAgent, lowest, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.settings import Count, Fraction, NonNegative, aliases
from tolman_agents.spiking.places import PlaceCells
from tolman_agents.spiking.synapses import Rule, Synapses
from tolman_agents.spiking.wave import Wave, spread
from tolman_agents.tabular.faults import Landmarks
from tolman_agents.tabular.history import History, Length, Past


@aliases(rate="learning_rate")
class Spiking(FiniteAgent):
    """A place cell for each observation, and a move cell for each action there.

    On every step the move's cell bursts and the next place's cell receives a teaching current, so
    STDP makes each move predict the places that follow it. To plan, the rewarded cells are driven,
    and a wave spreads back from them. The agent takes the move whose cell spiked first. It replans
    in each episode, and after each unexpected step. Where no wave arrives it takes its least used
    move.

    Args:
        dwell: Milliseconds per step. It sets the discount: 0.89 at the published 100, and 0.07 at
            250. With a high discount, long-range synapses carry the wave across a blocked passage,
            hence the long default.
        learning_rate: The step size of STDP.
        fan_out: The maximum number of synapses of a move cell.
        threshold: The share of a move's predicted places that must spike before its own cell can.
        retention: A reward sets the drive of its move and place to 1. Each unrewarded return
            multiplies that drive by this factor.
        fatigue: Milliseconds added to a move's spike time for each time that it was taken in the
            episode. This breaks loops among aliased places.
        epsilon: The probability of a random action in practice.
        history: How many of the last steps are part of the state, where places look alike.
    """

    version = 2

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        dwell: Annotated[float, Interval(ge=100, le=1000)] = 250.0,
        learning_rate: Annotated[float, Interval(gt=0, le=0.01)] = 0.003,
        fan_out: Count = 16,
        threshold: Annotated[float, Interval(gt=0, lt=1)] = 0.3,
        retention: Fraction = 0.8,
        fatigue: NonNegative = 5.0,
        epsilon: Fraction = 0.02,
        history: Length = 0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.rule = Rule(dwell=float(dwell), learning_rate=float(learning_rate))
        self.fan_out = fan_out
        self.threshold, self.retention = threshold, retention
        self.fatigue, self.epsilon = fatigue, epsilon
        self.place, self.landmarks, self.history = 0, Landmarks(), History(history)
        self.wave: Wave | None = None
        self._remap()

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.landmarks = self.landmarks if self.landmarks.noticed else Landmarks(episodes)
        super().learn(episodes)
        self._consolidate()

    def begin(self, observation: Any, context: Context) -> None:
        self._consolidate()
        if context.new_world:
            self._remap()
        self.history.begin(new_world=context.new_world)
        self.synapses.rest()
        self.fatigued.clear()
        self.practising, self.wave = context.mode == "practice", None
        self.units = len(self.exits)
        self._arrive(observation)

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        place = self.place
        if not (self.practising and self.rng.random() < self.epsilon):
            self.wave = self.wave or self.plan()
            place = self._reached(observation, self.wave)
            moves = (place * self.actions + choices).tolist()
            delays = self.wave.moves[place, choices]
            delays += [self.fatigue * self.fatigued[move] for move in moves]
            if np.isinf(delays).all():
                delays = self.uses[moves]
            choices = lowest(choices, delays)
        action = int(choices[self.rng.integers(len(choices))])
        self.fatigued[place * self.actions + action] += 1
        return self.action_set.action(action)

    def observe(self, step: Step) -> None:
        move = self.place * self.actions + self.action_set.index(step.action)
        self.history.follow(step)
        self._arrive(step.next_observation)
        self.visits.append((move, self.place))
        self.uses[move] += 1
        self.updates += 1
        for drive, cell in (self.move_drive, move), (self.place_drive, self.place):
            if step.reward > 0 or drive[cell]:
                drive[cell] = 1.0 if step.reward > 0 else self.retention * drive[cell]
                self.wave = None
        if self.wave and self.synapses.strongest(move) != self.place:
            self.wave = None

    def representation(self) -> NDArray[np.float64]:
        """Of the place cells recruited before `begin`: 1 if it fires, plus its moves' drive."""
        cells, first = len(self.exits), self.place * self.actions
        moves = range(first, min(first + self.actions, len(self.synapses.weights)))
        drive = sum(self.synapses.row(move, cells) for move in moves) / self.actions
        return np.asarray(np.eye(1, cells, self.place)[0] + drive)[: self.units]

    def plan(self) -> Wave:
        """Send a wave from the rewarded cells, through the map as it is now."""
        self._consolidate()
        move_drive = self.move_drive.reshape(self.exits.shape)
        return spread(self.synapses, self.exits, self.place_drive, move_drive, self.threshold)

    def _remap(self) -> None:
        """A new world gets cells of its own."""
        self.cells = PlaceCells()
        self.synapses = Synapses(self.rule, self.fan_out)
        self.visits: list[tuple[int, int]] = []
        self.exits = np.zeros((0, self.actions), np.bool_)
        self.place_drive, self.move_drive = np.zeros(0), np.zeros(0)
        self.uses = np.zeros(0, np.int64)
        self.fatigued: Counter[int] = Counter()
        self.wave = None

    def _cell(self, observation: Any, past: Past) -> int:
        return self.cells.see(self.landmarks.recognised(observation), self.landmarks.noticed, past)

    def _reached(self, observation: Any, wave: Wave) -> int:
        """The present place's cell or, if the wave missed its moves, one with a similar past."""

        def is_useful(past: Past) -> bool:
            return bool(np.isfinite(wave.moves[self._cell(observation, past)]).any())

        past = self.history.nearest(observation, is_useful)
        return self.place if past == self.history.past else self._cell(observation, past)

    def _arrive(self, observation: Any) -> None:
        self.place = self._cell(observation, self.history.past)
        if self.place == len(self.exits):
            self.exits = np.concatenate([self.exits, [[False] * self.actions]])
            self.place_drive = np.concatenate([self.place_drive, [0.0]])
            self.move_drive = np.concatenate([self.move_drive, [0.0] * self.actions])
            self.uses = np.concatenate([self.uses, [0] * self.actions])
        shown = open_actions(observation, self.actions).tolist()
        exits = [action in shown for action in range(self.actions)]
        if exits != self.exits[self.place].tolist():
            self.exits[self.place], self.wave = exits, None

    def _consolidate(self) -> None:
        """Simulate the steps since the last call. In one batch they cost far less."""
        if self.visits:
            self.synapses.visit(self.visits, self.rng)
            self.visits = []
