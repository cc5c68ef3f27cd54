"""Proximal policy optimisation (Schulman et al. 2017) on RLlib's learner."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.actions import FiniteAgent, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.neural.encoding import Encoding, Floats, NetworkSpec
from tolman_agents.neural.replay import Indices, ReplayBuffer
from tolman_agents.settings import Count, Fraction, NonNegative, Positive, aliases
from tolman_agents.tabular.observations import as_key

IMITATED_SEQUENCES = 4
"""With self-imitation, the earlier stretches of practice that join each batch."""

RETURN_DISCOUNT = 0.98
"""Of the returns by which they are sampled and imitated."""


@aliases(
    rate="learning_rate",
    trace="gae_lambda",
    clip="clip_range",
    entropy="entropy_coef",
    hidden="hidden_size",
    rollout="rollout_length",
)
class PPO(FiniteAgent):
    """An on-policy, model-free agent. It learns in practice only, not from recordings or probes.

    Advantages are estimated by GAE. They are not standardised, which would amplify noise in the
    many rollouts without a reward. It always samples its policy, in probes too.

    Aliased places share their weights, so practice on one part of a long route undoes another.
    Self-imitation (after Oh et al. 2018) prevents that, and is its only use of earlier rollouts.

    Args:
        learning_rate: AdamW's learning rate, which is constant.
        discount: The discount factor γ.
        gae_lambda: The λ of generalised advantage estimation.
        clip_range: How far the probability ratio may move from 1 before it is clipped.
        entropy_coef: The weight of the entropy bonus.
        novelty: The scale of a count-based exploration bonus, which is `novelty` ÷ √n on the n-th
            visit to an observation in a world.
        history: The earlier observations, each with its action, that it reads beside the present
            one. Of an earlier image it keeps nothing.
        self_imitation_coef: The weight of a loss that favours the actions of earlier practice by
            the return that followed. At 0 it is plain PPO.
        hidden_size: The width of each hidden layer.
        lstm: Whether to add an LSTM, which also reads the last action and reward.
        rollout_length: Steps of practice per batch.
        epochs: Gradient updates per batch.
        device: The torch device.
    """

    version = 3

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        learning_rate: Positive = 4e-3,
        discount: Fraction = 0.9,
        gae_lambda: Fraction = 0.9,
        clip_range: Positive = 0.2,
        entropy_coef: NonNegative = 0.01,
        novelty: NonNegative = 0.03,
        history: Annotated[int, Ge(0)] = 0,
        self_imitation_coef: NonNegative = 0.0,
        hidden_size: Count = 64,
        lstm: bool = False,
        rollout_length: Count = 48,
        epochs: Count = 8,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.ppo import PPOTrainer  # Takes seconds to load.

        super().__init__(observation_space, action_space, seed)
        self.learning_rate, self.novelty = learning_rate, novelty
        self.lstm, self.rollout_length, self.epochs = lstm, rollout_length, epochs
        encoding = Encoding(observation_space)
        self.buffer = ReplayBuffer(
            encoding, self.actions, stride=1, priority_exponent=0, return_discount=RETURN_DISCOUNT
        )
        self.width = self.buffer.inputs.width if lstm else encoding.width  # Of the present step.
        self.history, self.self_imitation_coef = history, self_imitation_coef
        width = self.width + history * (encoding.plain_width + self.actions)
        spec = NetworkSpec(width, self.actions, hidden_size, encoding.image, seed, device)
        self.trainer = PPOTrainer(spec, lstm, clip_range, entropy_coef, discount, gae_lambda)
        self.start_states: dict[int, Floats] = {}  # The memory before a sequence, by first row.
        self.bonuses: list[float] = []  # One for each step of the rollout.
        self.visit_counts: Counter[Hashable] = Counter()
        self.zero_state = np.zeros((2, hidden_size), dtype=np.float32)
        self.memory = self.zero_state
        self.previous: Step | None = None

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Ignore the recordings, which are off-policy. A new world resets the visit counts."""
        if any(episode.new_world for episode in episodes):
            self.visit_counts.clear()

    def begin(self, observation: Any, context: Context) -> None:
        self.memory, self.previous, self.latest = self.zero_state, None, observation
        self.practising = context.mode == "practice"
        if context.new_world:
            self.visit_counts.clear()
        self.buffer.begin(observation)

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        logits = self._read(observation)[0][choices]
        noisy = logits + self.rng.gumbel(size=len(choices))
        return self.action_set.action(choices[noisy.argmax()])

    def representation(self) -> Floats:
        """The hidden layers that the policy and the value read."""
        return self.trainer.embedding(self._features(self.latest), self.memory)

    def observe(self, step: Step) -> None:
        step, self.latest = self.action_set.indexed(step), step.next_observation
        if self.practising:
            self._collect(step)
        if self.lstm:
            _, self.memory = self._read(step.observation)
        # A probe is stored only as history. `_train` asks the unchanged policy for probabilities.
        self.buffer.add(step if self.practising else replace(step, reward=0), math.nan)
        self.previous = step
        if len(self.bonuses) == self.rollout_length:
            self._train()

    def _collect(self, step: Step) -> None:
        if self.previous is None or not self.start_states:
            self.start_states[self.buffer.size - 1] = self.memory
        seen = as_key(step.next_observation)
        self.visit_counts[seen] += 1
        self.bonuses.append(self.novelty / math.sqrt(self.visit_counts[seen]))

    def _train(self) -> None:
        starts = np.array(list(self.start_states))
        own = len(starts)
        if self.self_imitation_coef:
            starts = np.append(starts, self.buffer.sample_rewarded(IMITATED_SEQUENCES, self.rng))
        memories = np.stack([*self.start_states.values(), *[self.zero_state] * (len(starts) - own)])
        rows, features = self.buffer.sequences(starts, self.rollout_length)
        features = self._with_history(
            features, starts[:, None] + rows["time"] - rows["time"][:, :1]
        )
        imitated = self.self_imitation_coef * np.maximum(rows["return"], 0) * rows["acted"]
        rows["acted"][own:] = False  # PPO's own loss sees only the rollout.
        rows["reward"][rows["acted"]] += self.bonuses
        self.trainer.update(self.learning_rate, rows, features, memories, imitated, self.epochs)
        self.updates += self.epochs
        self.start_states, self.bonuses = {}, []

    def _read(self, observation: Any) -> tuple[Floats, Floats]:
        """The policy's logits at this observation, and the memory after it."""
        return self.trainer.step(self._features(observation), self.memory)

    def _features(self, observation: Any) -> Floats:
        features = self.buffer.inputs.after(self.previous, observation)
        return self._with_history(features, np.array(self.buffer.size - 1))

    def _with_history(self, features: Floats, indices: Indices) -> Floats:
        """The network's input for these steps' features, with the history of these rows."""
        features = features[..., : self.width]
        if not self.history:
            return features
        histories = self.buffer.histories(indices.ravel(), self.history)
        return np.concatenate([features, histories.reshape(*indices.shape, -1)], axis=-1)
