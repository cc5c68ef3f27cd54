"""Deep Q-learning (Mnih et al. 2015) on RLlib's learner: a habit learner that can replay."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.actions import highest, open_actions
from tolman_agents.base import Context
from tolman_agents.neural.off_policy import OffPolicyAgent
from tolman_agents.settings import Count, Fraction, NonNegative, Positive

CORRECTION = 0.4
"""The exponent of the weights that offset prioritised draws; RLlib's default."""


class DQN(OffPolicyAgent):
    """A feed-forward, duelling, double DQN with prioritised replay. It has no memory.

    Q(o, a) moves towards the next `n_step` rewards plus the discounted value, by the target
    network, of the best exit shown after them. That network is renewed every `target_every`
    updates. It explores with probability `epsilon` in practice, and is greedy in probes.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rate: Positive = 3e-3,
        live_share: Fraction = 0.5,
        discount: Fraction = 0.95,
        epsilon: Fraction = 0.1,
        n_step: Count = 8,
        prioritisation: Fraction = 0.3,
        imitation: NonNegative = 0.0,
        decay: NonNegative = 0.0,
        target_every: Count = 10,
        hidden: Count = 64,
        batch: Annotated[int, Ge(2)] = 128,
        updates_per_step: NonNegative = 0.25,
        update_every: Count = 4,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.q_values import QTrainer  # Takes seconds to load.

        super().__init__(
            observation_space,
            action_space,
            seed,
            rate=rate,
            live_share=live_share,
            updates_per_step=updates_per_step,
            update_every=update_every,
            stride=1,
            prioritisation=prioritisation,
            imitation=imitation,
        )
        self.discount, self.epsilon, self.n_step, self.batch = discount, epsilon, n_step, batch
        self.exploring = False
        self.trainer = QTrainer(
            self.encoding.width,
            self.actions,
            seed,
            device,
            image=self.encoding.image,
            hidden=hidden,
            decay=decay,
            discount=discount,
            target_every=target_every,
        )

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.exploring = context.mode == "practice"

    def act(self, observation: Any) -> Any:
        return self.choose(observation, self.rng, self.exploring)

    def choose(self, observation: Any, rng: np.random.Generator, exploring: bool) -> Any:
        choices = open_actions(observation, self.actions)
        if not (exploring and rng.random() < self.epsilon):
            features = self.encoding.expand(self.encoding.pack(observation))
            choices = highest(choices, self.trainer.values(features)[choices])
        return self.menu.action(rng.choice(choices))

    def update(self, rate: float) -> None:
        starts = self.buffer.draw(self.batch, self.rng)
        rows = self.buffer.windows(starts, self.n_step)
        first, steps, last = rows[:, 0], rows[:, :-1], rows[:, -1]
        priorities = self.buffer.priorities[starts]
        errors = self.trainer.update(
            rate,
            features=self.encoding.expand(first["observation"]),
            actions=first["action"],
            rewards=steps["reward"] @ self.discount ** np.arange(self.n_step),
            steps=steps["acted"].sum(axis=1),
            terminated=steps["terminated"].max(axis=1),
            next_features=self.encoding.expand(last["observation"]),
            next_open=last["open"],
            weights=(priorities.min() / priorities) ** CORRECTION,
            imitated=self.imitation * first["recorded"],
        )
        self.buffer.reprioritise(starts, errors)
