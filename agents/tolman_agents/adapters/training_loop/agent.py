"""The agent whose practice is a training loop, and whose probes are a frozen policy."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from tolman_agents.adapters.training_loop.copying import copy_for_probe
from tolman_agents.adapters.training_loop.env import Loop, LoopEnv
from tolman_agents.base import (
    Agent,
    Context,
    ContractError,
    DevelopmentWorld,
    Episode,
    Step,
    reseed,
)

UNUSED_SHARE = 0.1
"""Of the budget. A loop that rounds down to whole rollouts leaves less, and gets no warning."""


class TrainingLoop(Agent):
    """The base class of agents that step a Gymnasium environment themselves.

    Build the model in `__init__`, on `self.env`, and implement `train` and `predict`. The agent
    learns in practice only. In a probe nothing changes but the state that `predict` returns.

    It ignores recordings, and so has `needs_practice`, unless the subclass overrides `learn`.

    Attributes:
        env: The environment. Only `train` may reset or step it.
    """

    needs_practice = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        inherited = [base.learn for base in cls.__bases__ if issubclass(base, TrainingLoop)]
        if cls.learn not in inherited and "needs_practice" not in vars(cls):
            cls.needs_practice = False
        if cls.activity is not TrainingLoop.activity and cls.representation is Agent.representation:
            cls.representation = TrainingLoop.__latest_activity  # type: ignore[method-assign,assignment]

    def __init__(
        self, observation_space: gymnasium.Space[Any], action_space: gymnasium.Space[Any], seed: int
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.__loop = Loop()
        self.env: gymnasium.Env[Any, Any] = LoopEnv(observation_space, action_space, self.__loop)
        self.__training = self.__acted = self.__new_world = False
        self.__budget = 0
        self.__guided: list[Step] = []
        self.__state: Any = None

    @abstractmethod
    def train(self, steps: int) -> None:
        """Run the training loop on `self.env`. This is called once, as the first practice starts.

        The loop waits during probes and recordings, and then goes on. If it asks for more than
        `steps`, that call of `env.step` does not return. If it returns early, `predict` takes the
        remaining steps.

        Args:
            steps: The budget: all the steps of practice that this agent will get.
        """

    @abstractmethod
    def predict(self, observation: Any, state: Any) -> tuple[Any, Any]:
        """The policy that probes measure. It may be called before `train`.

        It is called on every observation of an episode. In a lead-in its action is dropped.

        Args:
            observation: An element of `observation_space`, which no wrapper of `env` has changed.
            state: None as an episode starts, and then what the previous call returned.

        Returns:
            An action, and the next state: a recurrent policy's memory, or None.
        """

    def activity(self, observation: Any, state: Any) -> ArrayLike | None:
        """Optional: the policy's activity, given what `predict` is. It becomes `representation`."""
        return None

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Ignore the steps that others chose. Override this to use them, as in a replay buffer.

        Args:
            episodes: Recordings, or a stretch of practice through which the test guided the agent.
        """

    def pretrain(self, worlds: Iterator[DevelopmentWorld]) -> None:
        """Override this to train on each `world.env`. By default, refuse."""
        raise ContractError(
            "a TrainingLoop cannot pre-train through train(), since a running loop cannot be "
            "stored. Write a pretrain() method that trains on each world.env"
        )

    def begin(self, observation: Any, context: Context) -> None:
        self.__state, self.__new_world = None, context.new_world
        self.__latest = observation
        self.__training = context.mode == "practice" and not self.__loop.ended
        if self.__training:
            self.__loop.left = context.practice_left or context.steps_left
            self.__budget = self.__budget or self.__loop.left

    def act(self, observation: Any) -> Any:
        self.__acted = True
        if self.__training:
            self.__learn_guided()
            self.__loop.advance(observation, self.train)
            self.__check_progress()
        if self.__training:
            return self.__loop.action
        return self.__predict(observation)

    def observe(self, step: Step) -> None:
        guided, self.__acted = not self.__acted, False
        self.__latest = step.next_observation
        if self.__training:
            self.__loop.observe(step, guided=guided)
            self.__check_progress()
            if guided:
                self.__guided.append(step)
            if step.terminated or step.truncated:
                self.__learn_guided()
        elif guided:
            self.__predict(step.observation)

    def fork(self, seed: int) -> Self:
        """Copy the agent without its loop. Large NumPy arrays are shared, and read-only."""
        try:
            clone = copy_for_probe(self)
        except Exception as error:
            error.add_note(
                "A probe needs a copy of the agent's attributes. Make what cannot be copied, such "
                "as a log writer, a local variable of train(), or write a fork() method."
            )
            raise
        reseed(clone, seed)
        return clone

    def close(self) -> None:
        self.__loop.stop()

    def __latest_activity(self) -> ArrayLike | None:
        return self.activity(self.__latest, self.__state)

    def __predict(self, observation: Any) -> Any:
        match self.predict(observation, self.__state):
            case action, state:
                self.__state = state
                return action
            case other:
                raise ContractError(
                    f"{type(self).__name__}.predict() returned {other!r}, but must return "
                    "(action, state). For a policy without memory, return (action, None)"
                )

    def __learn_guided(self) -> None:
        steps, self.__guided = self.__guided, []
        if steps:
            self.learn([_as_episode(steps, self.__new_world)])
        self.__new_world = False

    def __check_progress(self) -> None:
        """Hand over to `predict` once the loop has ended."""
        loop = self.__loop
        self.__training = not loop.ended
        if loop.ended and loop.left > UNUSED_SHARE * self.__budget:
            logging.getLogger(__name__).warning(
                "%s.train() returned after %d of its %d steps. predict() takes the rest, and "
                "nothing is learned from them",
                type(self).__name__,
                self.__budget - loop.left,
                self.__budget,
            )


def _as_episode(steps: Sequence[Step], new_world: bool) -> Episode:
    seen = [steps[0].observation, *(step.next_observation for step in steps)]
    return Episode(
        {key: [each[key] for each in seen] for key in seen[0]}
        if isinstance(seen[0], dict)
        else seen,
        actions=np.array([step.action for step in steps]),
        rewards=np.array([step.reward for step in steps]),
        action_probabilities=np.ones(len(steps)),
        terminated=steps[-1].terminated,
        new_world=new_world,
    )
