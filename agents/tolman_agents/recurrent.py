"""An LSTM actor-critic trained by V-trace (Espeholt et al. 2018) on RLlib's IMPALA learner."""

from typing import Any

import numpy as np
from gymnasium import Space

from tolman_agents.actions import open_actions
from tolman_agents.base import Context, Step
from tolman_agents.neural.encoding import Floats, NetworkSpec
from tolman_agents.neural.off_policy import (
    FORMER_NAMES,
    OffPolicyAgent,
    ReplaySettings,
    Schedule,
    Share,
)
from tolman_agents.settings import Count, Fraction, NonNegative, Positive, aliases


@aliases(
    **FORMER_NAMES,
    hidden="hidden_size",
    unroll="unroll_length",
    entropy="entropy_coef",
    value_weight="value_coef",
)
class Recurrent(OffPolicyAgent):
    """A model-free agent with memory: an LSTM reads each observation, last action and last reward.

    It trains on replayed sequences. Each starts from the recurrent state with which the previous
    sequence ended when it was last replayed (after Kapturowski et al. 2019), and an episode starts
    from zeros. A spliced sequence starts from another's state. It samples its policy, and sharpens
    it in probes.

    V-trace weights a recorded step by the policy's own probability of it, so a step whose
    probability has fallen to zero is never learned again. A small `imitation_coef` prevents that.

    Args:
        learning_rate: AdamW's learning rate. On recordings it falls linearly to a tenth.
        live_share: The share of `learning_rate` that is used on live steps.
        discount: The discount factor γ.
        entropy_coef: The weight of the entropy bonus.
        probe_temperature: What the logits are divided by in probes; near 0 it is greedy there.
        value_coef: The weight of the value loss.
        priority_exponent: The α of prioritised replay; 0 samples uniformly.
        imitation_coef: The weight of an auxiliary loss that favours the recorded actions.
        self_imitation_coef: The weight of one that favours actions by the return that followed.
        rewarded_share: The share of each batch that is sampled from steps that led to a reward.
        return_discount: The discount of the returns by which steps are sampled and imitated. Low
            values favour a run's last steps, and neglect the start of a long route.
        weight_decay: AdamW's weight decay.
        hidden_size: The width of the encoder and of the LSTM.
        unroll_length: Steps per training sequence.
        batch_size: Sequences per update.
        updates_per_step: Gradient updates per recorded step.
        update_every: Live steps per gradient update.
        min_steps: Shorter recordings are trained on for as long as if they had this many steps.
            An LSTM needs some hundreds of updates to hold a cue.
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
        learning_rate: Positive = 4e-3,
        live_share: Fraction = 0.4,
        discount: Fraction = 0.95,
        entropy_coef: NonNegative = 1.5e-3,
        probe_temperature: Positive = 0.25,
        value_coef: NonNegative = 5.0,
        priority_exponent: Fraction = 0.6,
        imitation_coef: NonNegative = 0.01,
        self_imitation_coef: NonNegative = 1.0,
        rewarded_share: Share = 0.5,
        return_discount: Fraction = 0.98,
        weight_decay: NonNegative = 0.0,
        hidden_size: Count = 32,
        unroll_length: Count = 16,
        batch_size: Count = 16,
        updates_per_step: NonNegative = 0.125,
        update_every: Count = 8,
        min_steps: Count = 3000,
        vision_factor: Positive = 1.0,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.neural.rllib.impala import VTraceTrainer  # Takes seconds to load.

        schedule = Schedule(
            learning_rate, live_share, updates_per_step, update_every, min_steps, vision_factor
        )
        replay = ReplaySettings(
            priority_exponent, rewarded_share, imitation_coef, self_imitation_coef, return_discount
        )
        super().__init__(observation_space, action_space, seed, schedule, replay, unroll_length)
        self.unroll_length, self.batch_size = unroll_length, batch_size
        self.probe_temperature = probe_temperature
        image = self.encoding.image
        spec = NetworkSpec(self.inputs.width, self.actions, hidden_size, image, seed, device)
        self.trainer = VTraceTrainer(spec, weight_decay, discount, entropy_coef, value_coef)
        self.zero_state = np.zeros((2, hidden_size), dtype=np.float32)
        self.memory = self.zero_state
        self.after: Floats | None = None  # The memory after the latest observation, once read.
        self.start_states: dict[int, Floats] = {}  # The memory before a sequence, by first row.

    def forget_steps(self) -> None:
        super().forget_steps()
        self.start_states.clear()

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.memory, self.after = self.zero_state, None

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        logits, self.after = self._read(observation)
        logits = logits[choices].astype(float) / (1 if self.practising else self.probe_temperature)
        weights = np.exp(logits - logits.max())
        policy = weights / weights.sum()
        chosen = self.rng.choice(len(choices), p=policy)
        self.probability = policy[chosen]
        return self.action_set.action(choices[chosen])

    def representation(self) -> Floats:
        """The LSTM's output, and then its cells."""
        _, self.after = self._read(self.latest)
        return self.after.flatten()

    def observe_indexed(self, step: Step) -> None:
        if self.buffer.at_start:
            self.start_states[self.buffer.size - 1] = self.memory
        self.memory = self._read(step.observation)[1] if self.after is None else self.after
        self.after = None
        super().observe_indexed(step)

    def update(self, learning_rate: float) -> None:
        sampled, pasts = self.sample(self.batch_size)
        times, own = self.buffer.rows["time"][sampled], np.arange(self.batch_size)
        pasts = np.where(times[pasts] > 0, pasts, own)  # An episode's start has no past to lend.
        whole = pasts == own  # These go back to a row with a stored memory.
        starts = sampled - whole * (times % self.unroll_length)
        rows, features = self.buffer.sequences(starts, self.unroll_length)
        led_to = features[:, 0, self.encoding.width :]  # The last action and reward are past too.
        led_to[:] = led_to[pasts]
        initial = [self.start_states.get(row, self.zero_state) for row in starts[pasts].tolist()]
        errors, memories = self.trainer.update(
            learning_rate, rows, features, np.stack(initial), self.imitation_weights(rows)
        )
        self.buffer.reprioritise(starts[whole], errors[whole])
        lengths = rows["acted"][:, :-1].sum(axis=1)
        for index in np.flatnonzero(whole & (lengths == self.unroll_length)):
            self.start_states[int(starts[index]) + self.unroll_length] = memories[index].copy()

    def _read(self, observation: Any) -> tuple[Floats, Floats]:
        """The policy's logits at this observation, and the memory after it."""
        return self.trainer.step(self.inputs.after(self.previous, observation), self.memory)
