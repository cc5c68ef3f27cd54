"""Proximal policy optimisation (Schulman et al. 2017) on RLlib's learner."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.actions import ActionSet, open_actions
from tolman_agents.base import Agent, Context, Episode, Step
from tolman_agents.neural.encoding import Encoding, Floats, StepEncoding
from tolman_agents.neural.replay import ReplayBuffer
from tolman_agents.neural.returns import lambda_returns
from tolman_agents.settings import Count, Fraction, NonNegative, Positive
from tolman_agents.tabular.observations import as_key


class PPO(Agent):
    """An on-policy habit learner: it learns in practice, and from no recording or probe.

    Each `rollout` steps of practice get `epochs` updates, and are never used again. Advantages
    are λ-returns, with λ the `trace`, less the value. They are not standardised, which would blow
    up noise in the many rollouts without a reward. To explore, it pays itself `novelty` ÷ √n for
    the n-th sight of an observation in a world. It always samples its policy, in probes too.
    With `lstm` it has a memory, and also reads the last action and reward.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rate: Positive = 4e-3,
        discount: Fraction = 0.9,
        trace: Fraction = 0.9,
        clip: Positive = 0.2,
        entropy: NonNegative = 0.01,
        novelty: NonNegative = 0.03,
        hidden: Count = 64,
        lstm: bool = False,
        rollout: Count = 48,
        epochs: Count = 8,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.surrogate import SurrogateTrainer  # Takes seconds to load.

        super().__init__(observation_space, action_space, seed)
        self.rate, self.discount, self.trace, self.novelty = rate, discount, trace, novelty
        self.lstm, self.rollout, self.epochs = lstm, rollout, epochs
        self.menu = ActionSet(action_space)
        self.actions = self.menu.count
        encoding = Encoding(observation_space)
        self.inputs = StepEncoding(encoding, self.actions)
        self.width = self.inputs.width if lstm else encoding.width  # How many features it reads.
        self.trainer = SurrogateTrainer(
            self.width,
            self.actions,
            seed,
            device,
            image=encoding.image,
            hidden=hidden,
            lstm=lstm,
            clip=clip,
            entropy=entropy,
        )
        self.buffer = ReplayBuffer(encoding, self.actions, stride=1, prioritisation=0)
        self.stretches: dict[int, Floats] = {}  # The rollout's: the memory before each first row.
        self.bonuses: list[float] = []  # One for each step of the rollout.
        self.sightings: Counter[Hashable] = Counter()
        self.blank = np.zeros((2, hidden), dtype=np.float32)
        self.memory = self.blank
        self.previous: Step | None = None
        self.practising = False
        self.updates = 0

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Recordings come from another policy, so they teach it nothing."""
        if any(episode.new_world for episode in episodes):
            self.sightings.clear()

    def begin(self, observation: Any, context: Context) -> None:
        self.memory, self.previous = self.blank, None
        self.practising = context.mode == "practice"
        if context.new_world:
            self.sightings.clear()
        if self.practising:
            self.buffer.begin(observation)

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        logits = self._read(observation)[0][choices]
        return self.menu.action(choices[np.argmax(logits + self.rng.gumbel(size=len(choices)))])

    def observe(self, step: Step) -> None:
        step = replace(step, action=self.menu.number(step.action))
        if self.practising:
            self._collect(step)
        if self.lstm:
            _, self.memory = self._read(step.observation)
        self.previous = step
        if len(self.bonuses) == self.rollout:
            self._train()

    def _collect(self, step: Step) -> None:
        if self.previous is None or not self.stretches:
            self.stretches[self.buffer.size - 1] = self.memory
        self.buffer.add(step, probability=math.nan)  # `_train` asks the unchanged policy for it.
        seen = as_key(step.next_observation)
        self.sightings[seen] += 1
        self.bonuses.append(self.novelty / math.sqrt(self.sightings[seen]))

    def _train(self) -> None:
        starts, memories = np.array(list(self.stretches)), np.stack(list(self.stretches.values()))
        rows = self.buffer.windows(starts, self.rollout)
        rows = rows[:, : rows["acted"].sum(axis=1).max() + 1]
        features = self.inputs.of_rows(rows, before=self.buffer.rows[starts - 1])[..., : self.width]
        rows["reward"][rows["acted"]] += self.bonuses
        log_policy, values = self.trainer.evaluate(features, rows["open"], memories)
        returns = lambda_returns(rows, values, self.discount, self.trace)
        self.trainer.update(
            self.rate,
            epochs=self.epochs,
            features=features,
            open_actions=rows["open"],
            memories=memories,
            actions=rows["action"],
            acted=rows["acted"],
            log_policy=log_policy,
            advantages=returns - values,
            returns=returns,
        )
        self.updates += self.epochs
        self.stretches, self.bonuses = {}, []

    def _read(self, observation: Any) -> tuple[Floats, Floats]:
        """The policy's logits at this observation, and the memory after it."""
        features = self.inputs.after(self.previous, observation)[: self.width]
        return self.trainer.step(features, self.memory)
