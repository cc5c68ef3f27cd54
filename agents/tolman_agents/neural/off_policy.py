"""When an off-policy network trains: on recordings, and then as it acts."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gymnasium import Space

from tolman_agents.actions import FiniteAgent
from tolman_agents.base import Context, Episode, Step
from tolman_agents.neural.encoding import Encoding
from tolman_agents.neural.replay import ReplayBuffer

FORMER_NAMES = {
    "rate": "learning_rate",
    "decay": "weight_decay",
    "batch": "batch_size",
    "prioritisation": "priority_exponent",
    "imitation": "imitation_coef",
}
"""The aliases of the hyperparameters that all off-policy agents have."""

MIN_STEPS = 1000
"""Recordings shorter than this are trained on for as long as if they had this many steps."""

FINAL_LR_SCALE = 0.1
"""The share of the learning rate at which training on recordings ends."""


class Schedule(NamedTuple):
    """How often an off-policy agent updates, and at what learning rate.

    Attributes:
        learning_rate: On recordings it falls linearly from this value.
        live_share: The share of `learning_rate` that is used on live steps.
        updates_per_step: Gradient updates per recorded step.
        update_every: Live steps per gradient update.
    """

    learning_rate: float
    live_share: float
    updates_per_step: float
    update_every: int


class OffPolicyAgent(FiniteAgent):
    """Keeps every step in one replay buffer, and trains on batches sampled from it.

    It trains on recordings and on live steps, as its `schedule` says. A probe and its lead-in are
    live too, so the agent can learn that a passage is blocked. Rewards are divided by the largest
    absolute reward of the first recordings, if that is above 1.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        schedule: Schedule,
        priority_exponent: float,
        stride: int = 1,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.schedule = schedule
        self.reward_scale = 1.0
        self.encoding = Encoding(observation_space)
        self.buffer = ReplayBuffer(self.encoding, self.actions, stride, priority_exponent)
        self.inputs = self.buffer.inputs
        self.previous: Step | None = None
        self.probability = 1.0  # Of the next action under the behaviour policy; 1 if scripted.
        self.live_steps = 0

    @abstractmethod
    def update(self, learning_rate: float) -> None:
        """Take one gradient step on a batch sampled from the buffer."""

    def learn(self, episodes: Sequence[Episode]) -> None:
        steps = sum(map(len, episodes))
        if not steps:
            return
        if not self.buffer.size:
            self.reward_scale = max(1.0, *(abs(e.rewards).max(initial=0) for e in episodes))
        for episode in episodes:
            for t, step in enumerate(episode.steps()):
                if t == 0:
                    self.buffer.begin(step.observation)
                probability = episode.action_probabilities[t]
                self.buffer.add(self._indexed(step), probability, recorded=True)
        count = math.ceil(self.schedule.updates_per_step * max(steps, MIN_STEPS))
        for done in range(count):
            self.update(self.schedule.learning_rate * (1 - (1 - FINAL_LR_SCALE) * done / count))
        self.updates += count

    def begin(self, observation: Any, context: Context) -> None:
        self.buffer.begin(observation)
        self.practising, self.previous = context.mode == "practice", None

    def observe(self, step: Step) -> None:
        self.observe_indexed(self._indexed(step))

    def observe_indexed(self, step: Step) -> None:
        """Store a live step, whose action is an index and whose reward is scaled; train if due."""
        self.buffer.add(step, self.probability)
        self.probability, self.previous = 1.0, step
        self.live_steps += 1
        if self.live_steps % self.schedule.update_every == 0:
            self.update(self.schedule.learning_rate * self.schedule.live_share)
            self.updates += 1

    def _indexed(self, step: Step) -> Step:
        action, reward = self.action_set.index(step.action), step.reward / self.reward_scale
        return replace(step, action=action, reward=reward)
