"""An LSTM actor-critic trained by V-trace (Espeholt et al. 2018) on RLlib's IMPALA learner."""

from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.actions import open_actions
from tolman_agents.base import Context, Step
from tolman_agents.neural.encoding import Floats, StepEncoding
from tolman_agents.neural.off_policy import OffPolicyAgent
from tolman_agents.settings import Count, Fraction, NonNegative, Positive


class Recurrent(OffPolicyAgent):
    """A habit learner with memory: it reads each observation with the action and reward before it.

    It trains on stretches of `unroll` steps. Each starts from the memory that the stretch before
    it ended with when that was last replayed (after Kapturowski et al. 2019), and an episode
    starts from a blank one. It always samples its policy, in probes too.

    V-trace weighs a recorded step by the policy's own probability of it, so a policy that has once
    given up on a step never learns it again. A little `imitation` prevents that.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rate: Positive = 3e-3,
        live_share: Fraction = 0.5,
        discount: Fraction = 0.9,
        entropy: NonNegative = 1.5e-3,
        value_weight: NonNegative = 5.0,
        prioritisation: Fraction = 0.6,
        imitation: NonNegative = 0.01,
        decay: NonNegative = 0.0,
        hidden: Count = 32,
        unroll: Count = 32,
        batch: Count = 8,
        updates_per_step: NonNegative = 0.25,
        update_every: Count = 8,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.v_trace import VTraceTrainer  # Takes seconds to load.

        super().__init__(
            observation_space,
            action_space,
            seed,
            rate=rate,
            live_share=live_share,
            updates_per_step=updates_per_step,
            update_every=update_every,
            stride=unroll,
            prioritisation=prioritisation,
            imitation=imitation,
        )
        self.unroll, self.batch = unroll, batch
        self.inputs = StepEncoding(self.encoding, self.actions)
        self.trainer = VTraceTrainer(
            self.inputs.width,
            self.actions,
            seed,
            device,
            image=self.encoding.image,
            hidden=hidden,
            decay=decay,
            discount=discount,
            entropy=entropy,
            value_weight=value_weight,
        )
        self.blank = np.zeros((2, hidden), dtype=np.float32)
        self.memory = self.blank
        self.previous: Step | None = None
        self.after: Floats | None = None  # The memory after the observation last acted on.
        self.stored: dict[int, Floats] = {}  # The memory before a stretch, by its first row.

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.memory, self.previous, self.after = self.blank, None, None

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        logits, self.after = self._read(observation)
        logits = logits[choices].astype(float)
        odds = np.exp(logits - logits.max())
        policy = odds / odds.sum()
        chosen = self.rng.choice(len(choices), p=policy)
        self.probability = policy[chosen]
        return self.menu.action(choices[chosen])

    def take_in(self, step: Step) -> None:
        if self.buffer.at_start:
            self.stored[self.buffer.size - 1] = self.memory
        self.memory = self._read(step.observation)[1] if self.after is None else self.after
        self.previous, self.after = step, None
        super().take_in(step)

    def update(self, rate: float) -> None:
        starts = self.buffer.draw(self.batch, self.rng)
        rows = self.buffer.windows(starts, self.unroll)
        lengths = rows["acted"][:, :-1].sum(axis=1)
        rows = rows[:, : lengths.max() + 1]
        errors, memories = self.trainer.update(
            rate,
            features=self.inputs.of_rows(rows, before=self.buffer.rows[starts - 1]),
            open_actions=rows["open"],
            memories=np.stack([self.stored.get(start, self.blank) for start in starts.tolist()]),
            actions=rows["action"],
            probabilities=rows["probability"],
            rewards=rows["reward"],
            terminated=rows["terminated"],
            lengths=lengths,
            imitated=self.imitation * rows["recorded"],
        )
        self.buffer.reprioritise(starts, errors)
        for index in np.flatnonzero(lengths == self.unroll):
            self.stored[int(starts[index]) + self.unroll] = memories[index].copy()

    def _read(self, observation: Any) -> tuple[Floats, Floats]:
        """The policy's logits at this observation, and the memory after it."""
        return self.trainer.step(self.inputs.after(self.previous, observation), self.memory)
