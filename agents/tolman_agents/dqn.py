"""Deep Q-learning (Mnih et al. 2015) on RLlib's learner: a model-free baseline with replay."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.actions import highest, open_actions
from tolman_agents.neural.encoding import NetworkSpec
from tolman_agents.neural.off_policy import FORMER_NAMES, OffPolicyAgent, Schedule
from tolman_agents.settings import Count, Fraction, NonNegative, Positive, aliases

IMPORTANCE_EXPONENT = 0.4
"""The exponent of the weights that correct for prioritised sampling; RLlib's default."""


@aliases(**FORMER_NAMES, hidden="hidden_size", target_every="target_update_interval")
class DQN(OffPolicyAgent):
    """A feed-forward, duelling, double DQN with prioritised replay. It has no memory.

    Q(o, a) moves towards the n-step return, which bootstraps from the target network's value of the
    best exit shown.

    Args:
        learning_rate: AdamW's learning rate. On recordings it falls linearly to a tenth.
        live_share: The share of `learning_rate` that is used on live steps.
        discount: The discount factor γ.
        epsilon: The probability of a random action in practice. In probes it is greedy.
        n_step: The rewards in a return before it bootstraps.
        priority_exponent: The α of prioritised replay; 0 samples uniformly.
        imitation_coef: The weight of an auxiliary loss that favours the recorded actions.
        weight_decay: AdamW's weight decay.
        target_update_interval: Gradient updates between copies to the target network.
        hidden_size: The width of each hidden layer.
        batch_size: Transitions per update.
        updates_per_step: Gradient updates per recorded step.
        update_every: Live steps per gradient update.
        device: The torch device.
    """

    version = 1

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
        n_step: Count = 8,
        priority_exponent: Fraction = 0.3,
        imitation_coef: NonNegative = 0.0,
        weight_decay: NonNegative = 0.0,
        target_update_interval: Count = 10,
        hidden_size: Count = 64,
        batch_size: Annotated[int, Ge(2)] = 128,
        updates_per_step: NonNegative = 0.25,
        update_every: Count = 4,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.dqn import QTrainer  # Takes seconds to load.

        schedule = Schedule(learning_rate, live_share, updates_per_step, update_every)
        super().__init__(observation_space, action_space, seed, schedule, priority_exponent)
        self.epsilon, self.n_step, self.batch_size = epsilon, n_step, batch_size
        encoding = self.encoding
        spec = NetworkSpec(encoding.width, self.actions, hidden_size, encoding.image, seed, device)
        self.trainer = QTrainer(
            spec, weight_decay, imitation_coef, discount, target_update_interval
        )

    def act(self, observation: Any) -> Any:
        return self.choose(observation, self.rng, self.practising)

    def choose(self, observation: Any, rng: np.random.Generator, exploring: bool) -> Any:
        """An ε-greedy action if `exploring`, and otherwise a greedy one. It samples from `rng`."""
        choices = open_actions(observation, self.actions)
        if not (exploring and rng.random() < self.epsilon):
            features = self.encoding.expand(self.encoding.pack(observation))
            choices = highest(choices, self.trainer.values(features)[choices])
        return self.action_set.action(rng.choice(choices))

    def update(self, learning_rate: float) -> None:
        starts = self.buffer.sample(self.batch_size, self.rng)
        rows = self.buffer.windows(starts, self.n_step)
        priorities = self.buffer.priorities[starts]
        weights = (priorities.min() / priorities) ** IMPORTANCE_EXPONENT
        features, next_features = (self.encoding.expand(rows["observation"][:, t]) for t in (0, -1))
        errors = self.trainer.update(learning_rate, rows, features, next_features, weights)
        self.buffer.reprioritise(starts, errors)
