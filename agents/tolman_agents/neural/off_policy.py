"""When an off-policy network trains: on recordings, and then as it acts."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Interval
from gymnasium import Space

from tolman_agents.actions import FiniteAgent
from tolman_agents.base import Context, DevelopmentWorld, Episode, Step
from tolman_agents.neural.encoding import Encoding, Floats
from tolman_agents.neural.replay import Indices, ReplayBuffer, Rows

Share = Annotated[float, Interval(ge=0, lt=1)]
"""Of a batch, which must leave some for the other samples."""

FORMER_NAMES = {
    "rate": "learning_rate",
    "decay": "weight_decay",
    "batch": "batch_size",
    "prioritisation": "priority_exponent",
    "imitation": "imitation_coef",
}
"""The aliases of the hyperparameters that all off-policy agents have."""

FINAL_LR_SCALE = 0.1
"""The share of the learning rate at which training on recordings ends."""

SPLICED_SHARE = 2 / 3
"""Of the samples by return, those that get another sample's past. The rest keep any cue in it."""


class Schedule(NamedTuple):
    """How often an off-policy agent updates, and at what learning rate.

    Attributes:
        learning_rate: On recordings it falls linearly from this value.
        live_share: The share of `learning_rate` that is used on live steps.
        updates_per_step: Gradient updates per recorded step.
        update_every: Live steps per gradient update.
        min_steps: Shorter recordings are trained on for as long as if they had this many steps.
        vision_factor: Multiplies the updates on recordings, if observations have an image.
    """

    learning_rate: float
    live_share: float
    updates_per_step: float
    update_every: int
    min_steps: int
    vision_factor: float


class ReplaySettings(NamedTuple):
    """Which steps an off-policy agent replays, and whose actions it imitates.

    Attributes:
        priority_exponent: The α of prioritised replay.
        rewarded_share: The share of each batch that is sampled by return instead of by priority.
        imitation_coef: The weight of a recorded step in the imitation loss.
        self_imitation_coef: The further weight of any step, for each unit of positive return.
        return_discount: The discount of the returns by which steps are sampled and imitated.
    """

    priority_exponent: float
    rewarded_share: float
    imitation_coef: float
    self_imitation_coef: float
    return_discount: float


class OffPolicyAgent(FiniteAgent):
    """Keeps every step in one replay buffer, and trains on batches sampled from it.

    It trains on recordings and on live steps, as its `schedule` says. A probe and its lead-in are
    live too, so the agent can learn that a passage is blocked. Rewards are divided by the largest
    absolute reward of the first recordings, if that is above 1.

    One rewarded episode is too little to outweigh thousands of steps without a reward. So a share
    of each batch comes from steps that led to one (Jaderberg et al. 2017; Paine et al. 2020), and
    their actions are imitated in proportion to their returns (after Oh et al. 2018). A network
    with memory would then tie the reward to all that came before it in that episode, so most of
    these samples are spliced onto the past of another.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        schedule: Schedule,
        replay: ReplaySettings,
        stride: int = 1,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.schedule, self.replay = schedule, replay
        self.reward_scale = 1.0
        self.encoding = Encoding(observation_space)
        self.buffer = ReplayBuffer(
            self.encoding, self.actions, stride, replay.priority_exponent, replay.return_discount
        )
        self.inputs = self.buffer.inputs
        self.previous: Step | None = None
        self.probability = 1.0  # Of the next action under the behaviour policy; 1 if scripted.
        self.live_steps = 0

    @abstractmethod
    def update(self, learning_rate: float) -> None:
        """Take one gradient step on a batch sampled from the buffer."""

    def sample(self, count: int) -> tuple[Indices, Indices]:
        """The rows of a batch, and for each the index of the sample whose past it is read after.

        That is its own index, but for a share of those that were sampled by return.
        """
        rewarded = self.buffer.sample_rewarded(int(self.replay.rewarded_share * count), self.rng)
        usual = self.buffer.sample(count - len(rewarded), self.rng)
        spliced = len(usual) + np.flatnonzero(self.rng.random(len(rewarded)) < SPLICED_SHARE)
        pasts = np.arange(count)
        pasts[spliced] = self.rng.integers(len(usual), size=len(spliced))
        return np.append(usual, rewarded), pasts

    def imitation_weights(self, rows: Rows) -> Floats:
        """The weight of each row's action in the imitation loss."""
        earned = self.replay.self_imitation_coef * np.maximum(rows["return"], 0)
        weights: Floats = self.replay.imitation_coef * rows["recorded"] + earned
        return weights

    def learn(self, episodes: Sequence[Episode]) -> None:
        steps = sum(map(len, episodes))
        if not steps:
            return
        if not self.buffer.size:
            self.reward_scale = max(1.0, *(abs(e.rewards).max(initial=0) for e in episodes))
        for episode in filter(len, episodes):
            indexed = [self._indexed(step) for step in episode.steps()]
            self.buffer.record(indexed, episode.action_probabilities)
        factor = self.schedule.vision_factor if self.encoding.image else 1
        steps = max(steps, self.schedule.min_steps)
        count = math.ceil(factor * self.schedule.updates_per_step * steps)
        for done in range(count):
            self.update(self.schedule.learning_rate * (1 - (1 - FINAL_LR_SCALE) * done / count))
        self.updates += count

    def pretrain(self, worlds: Iterator[DevelopmentWorld]) -> None:
        """Keep the weights, and not the steps: replayed, they would outnumber a new maze's."""
        super().pretrain(worlds)
        self.forget_steps()

    def forget_steps(self) -> None:
        """Empty the replay buffer."""
        self.buffer.clear()

    def begin(self, observation: Any, context: Context) -> None:
        self.buffer.begin(observation)
        self.practising, self.previous = context.mode == "practice", None
        self.latest = observation

    def observe(self, step: Step) -> None:
        self.observe_indexed(self._indexed(step))

    def observe_indexed(self, step: Step) -> None:
        """Store a live step, whose action is an index and whose reward is scaled; train if due."""
        self.buffer.add(step, self.probability)
        self.probability, self.previous, self.latest = 1.0, step, step.next_observation
        self.live_steps += 1
        if self.live_steps % self.schedule.update_every == 0:
            self.update(self.schedule.learning_rate * self.schedule.live_share)
            self.updates += 1

    def _indexed(self, step: Step) -> Step:
        step = self.action_set.indexed(step)
        return replace(step, reward=step.reward / self.reward_scale) if step.reward else step
