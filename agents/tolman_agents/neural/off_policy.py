"""When an off-policy network trains: on recordings, and then as it acts."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gymnasium import Space

from tolman_agents.actions import ActionSet
from tolman_agents.base import Agent, Context, Episode, Step
from tolman_agents.neural.encoding import Encoding
from tolman_agents.neural.replay import ReplayBuffer

FEWEST_STEPS = 1000
"""Recordings shorter than this are trained on for as long as if they had this many steps."""

FINAL_SHARE = 0.1
"""The share of the learning rate at which training on recordings ends."""


class OffPolicyAgent(Agent):
    """Keeps every step in one replay buffer, and trains on draws from it.

    Recordings get `updates_per_step` updates for each of their steps, at a learning rate that
    falls linearly from `rate`. Live steps get one update in every `update_every`, at `live_share`
    of that rate. A probe and its lead-in are live too, so the agent can learn from a block.
    Rewards are counted in units of the largest in the first recordings, if that is above 1.
    `imitation` is the weight of a further loss, which favours the recorded actions, and `decay` is
    AdamW's weight decay.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rate: float,
        live_share: float,
        updates_per_step: float,
        update_every: int,
        stride: int,
        prioritisation: float,
        imitation: float,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.rate, self.live_share, self.imitation = rate, live_share, imitation
        self.updates_per_step, self.update_every = updates_per_step, update_every
        self.menu = ActionSet(action_space)
        self.actions = self.menu.count
        self.reward_unit = 1.0
        self.encoding = Encoding(observation_space)
        self.buffer = ReplayBuffer(
            self.encoding, self.actions, stride=stride, prioritisation=prioritisation
        )
        self.probability = 1.0  # Of the coming action. One that is not its own counts as scripted.
        self.live_steps = 0
        self.updates = 0

    @abstractmethod
    def update(self, rate: float) -> None:
        """Take one gradient step on a draw from the buffer."""

    def learn(self, episodes: Sequence[Episode]) -> None:
        steps = sum(map(len, episodes))
        if not steps:
            return
        if not self.buffer.size:
            self.reward_unit = max(1.0, *(abs(e.rewards).max(initial=0) for e in episodes))
        for episode in episodes:
            for t, step in enumerate(episode.steps()):
                if t == 0:
                    self.buffer.begin(step.observation)
                probability = episode.action_probabilities[t]
                self.buffer.add(self._translated(step), probability, recorded=True)
        count = math.ceil(self.updates_per_step * max(steps, FEWEST_STEPS))
        for done in range(count):
            self.update(self.rate * (1 - (1 - FINAL_SHARE) * done / count))
        self.updates += count

    def begin(self, observation: Any, context: Context) -> None:
        self.buffer.begin(observation)

    def observe(self, step: Step) -> None:
        self.take_in(self._translated(step))

    def take_in(self, step: Step) -> None:
        """A live step, with its action's number and with its reward in the agent's own units."""
        self.buffer.add(step, self.probability)
        self.probability = 1.0
        self.live_steps += 1
        if self.live_steps % self.update_every == 0:
            self.update(self.rate * self.live_share)
            self.updates += 1

    def _translated(self, step: Step) -> Step:
        action, reward = self.menu.number(step.action), step.reward / self.reward_unit
        return replace(step, action=action, reward=reward)
