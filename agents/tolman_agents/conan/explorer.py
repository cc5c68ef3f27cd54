"""An explorer that RLlib trains, and that feeds the abductive reasoner."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from tolman_agents.base import Context, Episode, Step
from tolman_agents.conan.reasoners import Abduction
from tolman_agents.conan.surroundings import Surroundings
from tolman_agents.dqn import DQN
from tolman_agents.settings import Count, Fraction, NonNegative, Positive, aliases
from tolman_envs.conan.questions import ANSWER

REWARD_SCALE = 10
"""Scales the reward for traces, so that a good step earns about a tenth."""


@aliases(rate="learning_rate", decay="weight_decay", imitation="imitation_coef")
class Explorer(Abduction):
    """A DQN picks the moves from its notebook's map, and is rewarded for each trace that it finds.

    It learns from the solved cases and in practice, never in probes.

    Args:
        learning_rate: AdamW's learning rate. On recordings it falls linearly to a tenth.
        discount: The discount factor γ.
        imitation_coef: The weight of an auxiliary loss that favours the recorded actions.
        weight_decay: AdamW's weight decay.
        recorded: The maximum number of recorded steps that it trains on.
        patience: Moves in a row without a new trace, after which it answers.
        device: The torch device.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        learning_rate: Positive = 2e-3,
        discount: Fraction = 0.8,
        imitation_coef: NonNegative = 0.2,
        weight_decay: NonNegative = 0.3,
        recorded: Count = 30_000,
        patience: Count = 30,
        device: str = "cpu",
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.recorded, self.patience = recorded, patience
        self.dqn = DQN(
            Surroundings.SPACE,
            spaces.Discrete(ANSWER),
            seed,
            learning_rate=learning_rate,
            discount=discount,
            imitation_coef=imitation_coef,
            weight_decay=weight_decay,
            self_imitation_coef=0,
            rewarded_share=0,
            history=0,
            n_step=3,
            target_update_interval=10,
            hidden_size=128,
            updates_per_step=0.1,
            device=device,
        )
        self.borrowed = self.practising = False
        self.idle = 0

    @property
    def updates(self) -> int:
        return self.dqn.updates

    def learn(self, episodes: Sequence[Episode]) -> None:
        walks, room = [], self.recorded
        for episode in episodes:
            if 0 < (moves := int((episode.actions < ANSWER).sum())) <= room:
                walks.append(_as_walk(episode, moves))
                room -= moves
        self._own_dqn().learn(walks)

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.surroundings, self.idle = Surroundings(self.notebook), 0
        self.practising = context.mode == "practice"
        if self.practising:
            self._own_dqn().begin(self.surroundings.features(), context)

    def observe(self, step: Step) -> None:
        learning = self.practising and step.action < ANSWER
        before = self.surroundings.features() if learning else None
        super().observe(step)
        self.surroundings.visit()
        self.idle = 0 if step.reward else self.idle + 1
        if learning:
            after, reward = self.surroundings.features(), REWARD_SCALE * step.reward
            self.dqn.observe(Step(before, step.action, reward, after, False, step.truncated))

    def explore(self, observation: Any) -> int | None:
        if self.idle >= self.patience:
            return None
        return int(self.dqn.choose(self.surroundings.features(), self.rng, self.practising))

    def fork(self, seed: int) -> Self:
        """Probes teach it nothing, so a fork copies the network only if it comes to learn."""
        clone = copy.deepcopy(self, {id(self.dqn): self.dqn})
        clone.rng, clone.borrowed = np.random.default_rng(seed), True
        return clone

    def _own_dqn(self) -> DQN:
        if self.borrowed:
            self.dqn, self.borrowed = self.dqn.fork(int(self.rng.integers(2**31))), False
        return self.dqn


def _as_walk(episode: Episode, moves: int) -> Episode:
    seen = Surroundings.along(episode, moves)
    rewards, policy = REWARD_SCALE * episode.rewards[:moves], episode.action_probabilities[:moves]
    return Episode(seen, episode.actions[:moves], rewards, policy, terminated=False, new_world=True)
