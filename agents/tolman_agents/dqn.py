"""Deep Q-learning (Mnih et al. 2015) on RLlib's learner: a model-free baseline with replay."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.actions import highest, open_actions
from tolman_agents.neural.encoding import Floats, NetworkSpec
from tolman_agents.neural.off_policy import (
    FORMER_NAMES,
    OffPolicyAgent,
    ReplaySettings,
    Schedule,
    Share,
)
from tolman_agents.neural.replay import Indices
from tolman_agents.settings import Count, Fraction, NonNegative, Positive, aliases

IMPORTANCE_EXPONENT = 0.4
"""The exponent of the weights that correct for prioritised sampling; RLlib's default."""


@aliases(**FORMER_NAMES, hidden="hidden_size", target_every="target_update_interval")
class DQN(OffPolicyAgent):
    """A feed-forward, duelling, double DQN with prioritised replay.

    Q(o, a) moves towards the n-step return, which bootstraps from the target network's value of the
    best exit shown. Its only memory is a stack of the last `history` steps.

    Args:
        learning_rate: AdamW's learning rate. On recordings it falls linearly to a tenth.
        live_share: The share of `learning_rate` that is used on live steps.
        discount: The discount factor γ.
        epsilon: The probability of a random action in practice. In probes it is greedy.
        history: The earlier observations, each with its action, that it reads beside the present
            one. Of an earlier image it keeps nothing.
        n_step: The rewards in a return before it bootstraps.
        priority_exponent: The α of prioritised replay; 0 samples uniformly.
        imitation_coef: The weight of an auxiliary loss that favours the recorded actions.
        self_imitation_coef: The weight of one that favours actions by the return that followed.
        rewarded_share: The share of each batch that is sampled from steps that led to a reward.
        return_discount: The discount of the returns by which steps are sampled and imitated. Low
            values favour a run's last steps, and neglect the start of a long route.
        weight_decay: AdamW's weight decay.
        target_update_interval: Gradient updates between copies to the target network.
        hidden_size: The width of each hidden layer.
        batch_size: Transitions per update.
        updates_per_step: Gradient updates per recorded step.
        update_every: Live steps per gradient update.
        min_steps: Shorter recordings are trained on for as long as if they had this many steps.
        vision_factor: Multiplies the updates on recordings, if observations have an image.
        device: The torch device.
    """

    version = 4

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        learning_rate: Positive = 3e-3,
        live_share: Fraction = 0.5,
        discount: Fraction = 0.95,
        epsilon: Fraction = 0.1,
        history: Annotated[int, Ge(0)] = 2,
        n_step: Count = 2,
        priority_exponent: Fraction = 0.3,
        imitation_coef: NonNegative = 0.0,
        self_imitation_coef: NonNegative = 0.1,
        rewarded_share: Share = 0.25,
        return_discount: Fraction = 0.98,
        weight_decay: NonNegative = 0.0,
        target_update_interval: Count = 5,
        hidden_size: Count = 64,
        batch_size: Annotated[int, Ge(2)] = 128,
        updates_per_step: NonNegative = 0.15,
        update_every: Count = 4,
        min_steps: Count = 1000,
        vision_factor: Positive = 1.0,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.dqn import QTrainer  # Takes seconds to load.

        schedule = Schedule(
            learning_rate, live_share, updates_per_step, update_every, min_steps, vision_factor
        )
        replay = ReplaySettings(
            priority_exponent, rewarded_share, imitation_coef, self_imitation_coef, return_discount
        )
        super().__init__(observation_space, action_space, seed, schedule, replay)
        self.epsilon, self.n_step, self.batch_size = epsilon, n_step, batch_size
        self.history, encoding = history, self.encoding
        width = encoding.width + history * (encoding.plain_width + self.actions)
        spec = NetworkSpec(width, self.actions, hidden_size, encoding.image, seed, device)
        self.trainer = QTrainer(spec, weight_decay, discount, target_update_interval)

    def act(self, observation: Any) -> Any:
        return self.choose(observation, self.rng, self.practising)

    def choose(self, observation: Any, rng: np.random.Generator, exploring: bool) -> Any:
        """An ε-greedy action if `exploring`, and otherwise a greedy one. It samples from `rng`."""
        choices = open_actions(observation, self.actions)
        if not (exploring and rng.random() < self.epsilon) and len(choices) > 1:
            present = np.array([self.buffer.size - 1])
            features = self._features(self.encoding.pack(observation)[None], present)[0]
            choices = highest(choices, self.trainer.values(features)[choices])
        return self.action_set.action(rng.choice(choices))

    def representation(self) -> Floats:
        """The last hidden layer."""
        packed, present = self.encoding.pack(self.latest)[None], np.array([self.buffer.size - 1])
        return self.trainer.hidden(self._features(packed, present)[0])

    def update(self, learning_rate: float) -> None:
        starts, pasts = self.sample(self.batch_size)
        rows = self.buffer.windows(starts, self.n_step)
        priorities = self.buffer.priorities[starts]
        weights = (priorities.min() / priorities) ** IMPORTANCE_EXPONENT
        ends = starts + rows["acted"][:, :-1].sum(axis=1)
        packed = np.concatenate([rows["observation"][:, 0], rows["observation"][:, -1]])
        first, last = np.split(self._features(packed, np.append(starts, ends)), 2)
        # So short a history from elsewhere would pass for that of a place that looks alike.
        first[pasts != np.arange(self.batch_size), self.encoding.width :] = 0
        imitated = self.imitation_weights(rows[:, 0])
        errors = self.trainer.update(learning_rate, rows, first, last, weights, imitated)
        self.buffer.reprioritise(starts, errors)

    def _features(self, packed: Floats, indices: Indices) -> Floats:
        """The network's input for these observations, with the history of these rows."""
        features = self.encoding.expand(packed)
        if not self.history:
            return features
        return np.concatenate([features, self.buffer.histories(indices, self.history)], axis=-1)
