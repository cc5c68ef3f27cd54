"""The transformer as an agent: what it reads, what it replays and how it acts."""

from collections import deque
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, MultipleOf
from gymnasium import Space

from tolman_agents.actions import highest, open_actions
from tolman_agents.base import Context, Step
from tolman_agents.neural.encoding import Floats, StepEncoding
from tolman_agents.neural.off_policy import OffPolicyAgent
from tolman_agents.settings import Count, Fraction, NonNegative, Positive


class Transformer(OffPolicyAgent):
    """Reads the last `context` observations, each with the action and the reward before it.

    It learns action values by Peng's Q(λ), with λ the `trace`. The same layers learn to predict
    the next observation and reward, at `prediction_weight`; it does not plan with the predictions.
    It explores with probability `epsilon` in practice, and is greedy in probes.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        rate: Positive = 3e-3,
        live_share: Fraction = 0.2,
        discount: Fraction = 0.95,
        trace: Fraction = 0.8,
        prediction_weight: NonNegative = 0.005,
        epsilon: Fraction = 0.1,
        prioritisation: Fraction = 0.25,
        imitation: NonNegative = 0.0,
        decay: NonNegative = 0.0,
        width: Annotated[int, Ge(4), MultipleOf(4)] = 32,
        layers: Count = 2,
        context: Count = 15,
        batch: Count = 16,
        updates_per_step: NonNegative = 0.2,
        update_every: Count = 8,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.transformer.trainer import Trainer  # Takes seconds to load.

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
        self.epsilon, self.context, self.batch = epsilon, context, batch
        self.inputs = StepEncoding(self.encoding, self.actions)
        self.trainer = Trainer(
            self.encoding,
            self.inputs.width,
            self.actions,
            seed,
            device,
            width=width,
            layers=layers,
            window=context + 1,
            decay=decay,
            discount=discount,
            trace=trace,
            prediction_weight=prediction_weight,
        )
        self.exploring = False
        self.previous: Step | None = None
        self.tokens: deque[Floats] = deque(maxlen=context - 1)  # Those before the present one.

    def begin(self, observation: Any, context: Context) -> None:
        super().begin(observation, context)
        self.exploring, self.previous = context.mode == "practice", None
        self.tokens.clear()

    def act(self, observation: Any) -> Any:
        choices = open_actions(observation, self.actions)
        if not (self.exploring and self.rng.random() < self.epsilon):
            choices = highest(choices, self.values(observation)[choices])
        return self.menu.action(self.rng.choice(choices))

    def values(self, observation: Any) -> Floats:
        """The value of each action at this observation, given the episode so far."""
        present = self.inputs.after(self.previous, observation)
        return self.trainer.values(np.stack([*self.tokens, present]))

    def take_in(self, step: Step) -> None:
        self.tokens.append(self.inputs.after(self.previous, step.observation))
        self.previous = step
        super().take_in(step)

    def update(self, rate: float) -> None:
        # A drawn step falls anywhere in its window, and so is learned with every length of past.
        drawn = self.buffer.draw(self.batch, self.rng)
        past = self.rng.integers(self.context, size=self.batch)
        starts = drawn - np.minimum(past, self.buffer.rows["time"][drawn])
        rows = self.buffer.windows(starts, self.context)
        rows = rows[:, : rows["acted"][:, :-1].sum(axis=1).max() + 1]
        tokens = self.inputs.of_rows(rows, before=self.buffer.rows[starts - 1])
        errors = self.trainer.update(rate, tokens, rows, self.imitation)
        windows, times = np.nonzero(rows["acted"][:, :-1])
        self.buffer.reprioritise(starts[windows] + times, errors)
