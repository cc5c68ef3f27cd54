"""The transformer agent: its inputs, its replay and its policy."""

from collections import deque
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, MultipleOf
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
    width="hidden_size",
    layers="num_layers",
    context="context_length",
    trace="td_lambda",
)
class Transformer(OffPolicyAgent):
    """A causal transformer over recent observations, each with the action and reward before it.

    It learns action values by Peng's Q(λ). As an auxiliary task, the same layers predict the next
    observation and reward. It does not plan with those predictions.

    Args:
        learning_rate: AdamW's learning rate. On recordings it falls linearly to a tenth.
        live_share: The share of `learning_rate` that is used on live steps.
        discount: The discount factor γ.
        td_lambda: The λ of the returns; 0 gives one-step targets.
        prediction_weight: The weight of the auxiliary prediction loss.
        epsilon: The probability of a random action in practice. In probes it is greedy.
        priority_exponent: The α of prioritised replay; 0 samples uniformly.
        imitation_coef: The weight of an auxiliary loss that favours the recorded actions.
        self_imitation_coef: The weight of one that favours actions by the return that followed.
        rewarded_share: The share of each batch that is sampled from steps that led to a reward.
        return_discount: The discount of the returns by which steps are sampled and imitated. Low
            values favour a run's last steps, and neglect the start of a long route.
        weight_decay: AdamW's weight decay.
        hidden_size: The model's width, a multiple of its four attention heads.
        num_layers: The number of transformer blocks.
        context_length: How many observations it attends over, including the current one.
        batch_size: Sequences per update.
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
        live_share: Fraction = 0.2,
        discount: Fraction = 0.95,
        td_lambda: Fraction = 0.8,
        prediction_weight: NonNegative = 0.005,
        epsilon: Fraction = 0.1,
        priority_exponent: Fraction = 0.25,
        imitation_coef: NonNegative = 0.0,
        self_imitation_coef: NonNegative = 0.1,
        rewarded_share: Share = 0.5,
        return_discount: Fraction = 0.98,
        weight_decay: NonNegative = 0.0,
        hidden_size: Annotated[int, Ge(4), MultipleOf(4)] = 32,
        num_layers: Count = 2,
        context_length: Count = 15,
        batch_size: Count = 16,
        updates_per_step: NonNegative = 0.1,
        update_every: Count = 8,
        min_steps: Count = 1000,
        vision_factor: Positive = 1.0,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.transformer.trainer import Loss, Trainer  # Takes seconds to load.

        schedule = Schedule(
            learning_rate, live_share, updates_per_step, update_every, min_steps, vision_factor
        )
        replay = ReplaySettings(
            priority_exponent, rewarded_share, imitation_coef, self_imitation_coef, return_discount
        )
        super().__init__(observation_space, action_space, seed, schedule, replay)
        self.epsilon, self.context_length, self.batch_size = epsilon, context_length, batch_size
        image = self.encoding.image
        spec = NetworkSpec(self.inputs.width, self.actions, hidden_size, image, seed, device)
        loss = Loss(discount, td_lambda, prediction_weight, weight_decay)
        self.trainer = Trainer(spec, self.encoding, num_layers, context_length, loss)
        self.tokens: deque[Floats] = deque(maxlen=context_length - 1)  # Before the current one.

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.tokens.clear()

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        if len(choices) == 1:
            return self.action_set.action(choices[0])
        return self.epsilon_greedy(observation, lambda: self.values(observation))

    def values(self, observation: Any) -> Floats:
        """The value of each action at this observation, given the episode so far."""
        present = self.inputs.after(self.previous, observation)
        return self.trainer.values(np.stack([*self.tokens, present]))

    def representation(self) -> Floats:
        """The last layer's state at the latest token."""
        present = self.inputs.after(self.previous, self.latest)
        return self.trainer.state(np.stack([*self.tokens, present]))

    def observe_indexed(self, step: Step) -> None:
        self.tokens.append(self.inputs.after(self.previous, step.observation))
        super().observe_indexed(step)

    def update(self, learning_rate: float) -> None:
        # A sampled step falls anywhere in its window, so it is learned with any length of history.
        sampled, pasts = self.sample(self.batch_size)
        lags = self.rng.integers(self.context_length, size=self.batch_size)
        starts = sampled - np.minimum(lags, self.buffer.rows["time"][sampled])
        rows, tokens = self.buffer.sequences(starts, self.context_length)
        spliced = np.arange(rows.shape[1]) < (sampled - starts)[:, None]
        spliced[pasts == np.arange(self.batch_size)] = False
        tokens[spliced] = tokens[pasts][spliced]
        rows["acted"][spliced] = False  # They are read, and not learned from.
        errors = self.trainer.update(learning_rate, rows, tokens, self.imitation_weights(rows))
        windows, times = np.nonzero(rows["acted"][:, :-1])
        self.buffer.reprioritise(starts[windows] + times, errors)
