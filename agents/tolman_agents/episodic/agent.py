"""The episodic agent: what it stores, how it acts, and its pre-training."""

import copy
import math
from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from annotated_types import Ge, MultipleOf
from gymnasium import Space
from numpy.typing import NDArray

from tolman_agents.actions import FiniteAgent, highest, open_actions
from tolman_agents.base import Context, DevelopmentWorld, Step, log
from tolman_agents.episodic.memory import Demonstration, Memory
from tolman_agents.settings import Count, NonNegative, Positive

DECAY_UPDATES = 100
"""The learning rate falls as 1 / √(1 + updates / this), however long the pre-training is."""
UPDATES_PER_STEP_BACK = 8
"""Imitation starts three steps from the goal, and reaches a step farther after so many updates."""


class Episodic(FiniteAgent):
    """Stores the transitions of a world, and reads them through repeated self-attention.

    Its weights change only in pre-training, where it imitates the solver. Within a cell it learns
    by storing alone. It is given no geometry and no planner.

    Args:
        learning_rate: Adam's first learning rate.
        hidden_size: The width of a slot, a multiple of its four attention heads.
        iterations: How often its one layer is applied. It is blind to a goal more steps away.
        tracked_iterations: Training backpropagates through this many of the last.
        batch_size: Episodes per update.
        updates_per_step: Gradient updates per recorded step of the pre-training.
        temperature: Of the policy from which it samples; 0 is greedy.
        capacity: The most transitions that it stores.
        reads_exits: Whether observations with other exits differ. That tells some aliased places
            apart, but makes a blocked place a new one.
        device: The torch device.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        learning_rate: Positive = 1e-2,
        hidden_size: Annotated[int, Ge(4), MultipleOf(4)] = 16,
        iterations: Count = 32,
        tracked_iterations: Count = 8,
        batch_size: Count = 4,
        updates_per_step: NonNegative = 0.004,
        temperature: NonNegative = 0.1,
        capacity: Count = 512,
        reads_exits: bool = False,
        device: str = "cpu",
    ) -> None:
        from tolman_agents.episodic.network import Trainer  # Takes seconds to load.

        super().__init__(observation_space, action_space, seed)
        self.learning_rate, self.batch_size = learning_rate, batch_size
        self.iterations, self.tracked_iterations = iterations, tracked_iterations
        self.updates_per_step, self.temperature = updates_per_step, temperature
        self.trainer = Trainer(self.actions, hidden_size, seed, device)
        self.demonstrations: list[Demonstration] = []
        self.pretraining_updates = 0
        self.memory = Memory(capacity, reads_exits)
        self.logits: NDArray[Any] | None = None  # By code, until the memory changes.

    def begin(self, observation: Any, context: Context) -> None:
        if context.new_world:
            self.memory.clear()
            self.logits = None

    def observe(self, step: Step) -> None:
        if self.memory.store(self.action_set.indexed(step)):
            self.logits = None

    def act(self, observation: Any) -> Any:
        memory, choices = self.memory, open_actions(observation, self.actions)
        code, scores = (
            memory.code(observation),
            self.temperature * self.rng.gumbel(size=self.actions),
        )
        if self.logits is None and memory.transitions:
            self.logits = self.trainer.logits(memory.slots(), len(memory.codes), self.iterations)
        if self.logits is not None and code < len(self.logits):
            scores += self.logits[code]
        return self.action_set.action(self.rng.choice(highest(choices, scores[choices])))

    def fork(self, seed: int) -> Self:
        """Forks share the weights and the demonstrations, which only pre-training changes."""
        clone = copy.deepcopy(
            self, {id(part): part for part in (self.trainer, self.demonstrations)}
        )
        clone.rng = np.random.default_rng(seed)
        return clone

    def pretrain(self, worlds: Iterator[DevelopmentWorld]) -> None:
        for world in worlds:
            self.demonstrations += self._follow_solver(world)
            due = self.updates_per_step * sum(map(len, world.episodes))
            for _ in range(math.ceil(due) if self.demonstrations else 0):
                self._update()

    def _follow_solver(self, world: DevelopmentWorld) -> Iterator[Demonstration]:
        self.memory.clear()
        self.learn(world.episodes)
        for _ in range(world.tasks):
            memory = copy.deepcopy(self.memory)
            observation, info = world.env.reset()
            if info["new_world"]:
                memory.clear()
            for step in info["lead_in"]:
                memory.store(self.action_set.indexed(step))
            seen, actions, ended = [], [], False
            while not ended:
                seen.append(memory.code(observation))
                actions.append(self.action_set.index(action := world.best_action()))
                observation, _, terminated, truncated, _ = world.env.step(action)
                ended = terminated or truncated
            if memory.transitions:
                yield Demonstration(memory.slots(), np.array(seen), np.array(actions))

    def _update(self) -> None:
        """Imitate the last steps of some episodes, with a few iterations more than steps."""
        horizon = min(self.iterations, 3 + self.pretraining_updates // UPDATES_PER_STEP_BACK)
        steps = int(self.rng.integers(horizon // 2, horizon)) + 1
        chosen = self.rng.integers(len(self.demonstrations), size=self.batch_size)
        batch = [self.demonstrations[index].last(steps) for index in chosen]
        iterations = steps + int(self.rng.integers(1, 6))
        rate = self.learning_rate / (1 + self.pretraining_updates / DECAY_UPDATES) ** 0.5
        log(loss=self.trainer.update(batch, iterations, self.tracked_iterations, rate))
        self.pretraining_updates += 1
