"""The interface between an agent and every test."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Self, SupportsFloat

import numpy as np
from gymnasium import Env, Space
from numpy.typing import ArrayLike, NDArray


class ContractError(Exception):
    """An agent broke the interface. The message says all, so no traceback is shown."""


@dataclass(frozen=True, slots=True)
class Step:
    """One transition, recorded or live.

    Attributes:
        observation: What the agent saw before the action.
        action: The action taken, an element of the action space.
        reward: The reward that followed.
        next_observation: What the agent saw after the action.
        terminated: Whether the episode reached a terminal state, whose value is 0.
        truncated: Whether the episode was cut off. Values should bootstrap from `next_observation`.
    """

    observation: Any
    action: Any
    reward: float
    next_observation: Any
    terminated: bool
    truncated: bool


@dataclass(frozen=True, slots=True)
class Context:
    """What an agent is told as an episode starts. Control arms are told the same as the main one.

    Attributes:
        mode: "recorded" for an episode of another policy, "practice" for one in which the agent
            acts and may explore, and "probe" for one in which a fork of it is evaluated.
        new_world: Whether the episode takes place in a different world from the previous one.
        steps_left: The length of a recorded episode, what remains of a practice phase, or the steps
            that the agent may take in a probe after its scripted lead-in.
        practice_left: In practice, what remains of this phase and of all later ones, for schedules
            such as a decay of epsilon. Otherwise 0.
    """

    mode: Literal["recorded", "practice", "probe"]
    new_world: bool
    steps_left: int
    practice_left: int = field(default=0, repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Episode:
    """A recorded episode, in read-only arrays. `len(episode)` is its number of steps.

    Attributes:
        observations: One row more than `actions`. For a `Dict` space, a dict of such arrays.
        actions: The action of each step.
        rewards: The reward of each step.
        action_probabilities: The behaviour policy's probability of each action, for importance
            sampling. It is 1 where the route was scripted.
        terminated: Whether the last step reached a terminal state. Otherwise it was truncated.
        new_world: Whether the episode takes place in a different world from the previous one.
    """

    observations: Any
    actions: NDArray[Any]
    rewards: NDArray[np.float64]
    action_probabilities: NDArray[np.float64]
    terminated: bool
    new_world: bool

    def __post_init__(self) -> None:
        for name in ("observations", "actions", "rewards", "action_probabilities"):
            object.__setattr__(self, name, _read_only(getattr(self, name)))

    def __len__(self) -> int:
        return len(self.actions)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # Nothing in it can change, so forks share it.

    def steps(self) -> Iterator[Step]:
        """Iterate over the episode.

        Yields:
            Each transition, as `Agent.observe` would have received it live.
        """
        seen = _rows(self.observations)
        actions, rewards = _rows(self.actions), self.rewards.tolist()
        for t, (action, reward) in enumerate(zip(actions, rewards, strict=True)):
            last = t == len(actions) - 1
            terminated = last and self.terminated
            yield Step(seen[t], action, reward, seen[t + 1], terminated, last and not terminated)


class DevelopmentWorld(Protocol):
    """A world for pre-training: the main arm of a new development cell of the study's test."""

    @property
    def episodes(self) -> Sequence[Episode]:
        """Its recordings, as `Agent.learn` would get them. The budget's end may cut them short."""

    @property
    def tasks(self) -> int:
        """How often `env` can be reset. It is lower, or 0, where the budget ends.

        Reading it sets steps aside for these tasks, so read it before taking the next world.
        """

    @property
    def env(self) -> Env[Any, Any]:
        """Each `reset` starts the next of the test's probes, and takes its lead-in.

        The `info` of `reset` has `lead_in`, a list of `Step`s; `limit`, the steps after which the
        episode is truncated; and `new_world`. That of `step` has the transition as `step`.
        """

    def best_action(self) -> Any:
        """Return the solver's action in `env` now. Reports then say that the agent imitates one."""


class Agent(ABC):
    """The base class of all agents. Subclass it and implement `act`.

    Hyperparameters are further keyword arguments of the subclass's `__init__`. A study passes them
    from the agent's `settings`, and tunes those that are listed under `search`. If the agent counts
    its learning updates in an attribute `updates`, the study reports that count.

    Attributes:
        observation_space: The Gymnasium space of the observations.
        action_space: The Gymnasium space of the actions.
        rng: A seeded generator. Take all randomness from it, so that results are reproducible.
        needs_practice: Set it in a class that ignores recordings. A probe that comes before any
            practice then gives no verdict, and a study says so before it starts.
    """

    needs_practice: ClassVar[bool] = False

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], seed: int) -> None:
        """Store the spaces and seed `rng`.

        Args:
            observation_space: The space of the test's observations.
            action_space: The space of the test's actions.
            seed: The seed for all of the agent's randomness. It reveals nothing about the world.
        """
        self.observation_space = observation_space
        self.action_space = action_space
        self.rng = np.random.default_rng(seed)

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """Choose the next action. `observe` then receives the transition.

        Args:
            observation: The current observation, an element of `observation_space`.

        Returns:
            An element of `action_space`.

        Raises:
            FloatingPointError: An implementation may raise this to report that training diverged.
        """

    def begin(self, observation: Any, context: Context) -> None:  # noqa: B027
        """Start an episode, for instance by resetting a recurrent state. By default, do nothing.

        Args:
            observation: The episode's first observation.
            context: The kind of episode, whether its world is new, and the steps that remain.
        """

    def observe(self, step: Step) -> None:  # noqa: B027
        """Receive one transition. By default, do nothing.

        Args:
            step: A recorded step, a step of a probe's lead-in or of a guide, or the result of the
                agent's own action. Only the last kind follows a call of `act`.
        """

    def learn(self, episodes: Sequence[Episode]) -> None:
        """Learn offline from recordings. By default, pass them to `begin` and `observe`.

        Args:
            episodes: The recorded episodes, in order. A test may call this more than once.
        """
        for episode in episodes:
            for t, step in enumerate(episode.steps()):
                if t == 0:
                    context = Context("recorded", episode.new_world, len(episode))
                    self.begin(step.observation, context)
                self.observe(step)

    def pretrain(self, worlds: Iterator[DevelopmentWorld]) -> None:
        """Learn across worlds, before any cell. It is called only if the config has `pretrain`.

        Each call has the next stretch of the budget, and the agent is pickled after it. By default,
        pass each world's recordings to `learn`, and play its tasks as practice.

        Args:
            worlds: New worlds, until their recordings, lead-ins and steps have used up the stretch.
        """
        for world in worlds:
            if world.episodes:
                self.learn(list(world.episodes))
            for _ in range(world.tasks):
                observation, info = world.env.reset()
                lead_in, limit = info["lead_in"], info["limit"]
                first = lead_in[0].observation if lead_in else observation
                self.begin(first, Context("practice", info["new_world"], limit, limit))
                for step in lead_in:
                    self.observe(step)
                ended = False
                while not ended:
                    observation, *_, info = world.env.step(self.act(observation))
                    self.observe(step := info["step"])
                    ended = step.terminated or step.truncated

    def fork(self, seed: int) -> Self:
        """Copy the agent for one probe. Override this if the agent cannot be deep-copied.

        Args:
            seed: The seed for the copy's `rng` and `action_space`.

        Returns:
            An independent copy. Nothing that it learns may change this agent.
        """
        clone = copy.deepcopy(self)
        reseed(clone, seed)
        return clone

    def representation(self) -> ArrayLike | None:
        """Optional: the agent's activity after its latest observation, for the report to analyse.

        A study calls it on forks only, after `observe`, so it must take `next_observation` into
        account, on which the agent has not yet acted.

        Returns:
            A vector of one size, as an array, a list or a torch tensor. By default, None.
        """
        return None

    def close(self) -> None:  # noqa: B027
        """Release any resources. The runner calls this on each fork, and last on the agent."""


class Incidental(Enum):
    """Marks a setting that decides no result, as in `retries: Annotated[int, Incidental.VALUE]`.

    It needs a default. It is part of no cell's key and no study's id, and no study records it.
    """

    VALUE = auto()
    VARIABLE = auto()
    """It names an environment variable, whose value is passed to the workers and never stored."""
    WORKSPACE = auto()
    """The study sets it to a `Workspace`."""


@dataclass(frozen=True)
class Workspace:
    """Where an agent that uses an outside service keeps files between cells.

    Attributes:
        shared: A folder for all studies in one `output_dir`.
        own: A folder for this study. The driver makes it, so a node that lacks it shares no disk.
        dry_run: Whether to use no service and no file, and only `tally` what would be used.
        offline: Whether to use only what is stored, and raise sooner than call the service.
    """

    shared: Path
    own: Path
    dry_run: bool = False
    offline: bool = False


_Listener = Callable[[Mapping[str, Any]], None]
_listener: _Listener | None = None


def log(**scalars: SupportsFloat) -> None:
    """Record numbers about training, as in `log(loss=0.3)`, for `training.csv` and MLflow.

    A study keeps the mean of each name over bins of the agent's steps, so call it as often as you
    like. The calls within one `learn` are spread evenly over its recorded steps. In a probe, and
    outside a study, it does nothing.

    Args:
        **scalars: Numbers of Python, NumPy or torch. Any other value fails the cell. An agent's
            first 32 names are kept.
    """
    if _listener is not None:
        _listener(scalars)


@contextmanager
def logging_to(listener: _Listener | None) -> Iterator[None]:
    """For the runner: pass the calls of `log` in this block to `listener`, or drop them."""
    global _listener
    previous, _listener = _listener, listener
    try:
        yield
    finally:
        _listener = previous


_tallies: dict[str, int] | None = None


def tally(**counts: int) -> None:
    """Count what an adapter uses, in probes too, for the report and the audit.

    The audit reads `replies` and `invalid_replies`. Outside a study this does nothing.
    """
    if _tallies is not None:
        add_counts(_tallies, counts)


def add_counts(totals: dict[str, int], counts: Mapping[str, int]) -> None:
    """Add each count to its total. Of a name that starts with `max_`, keep the greatest."""
    for name, count in counts.items():
        before = totals.get(name, 0)
        totals[name] = max(before, count) if name.startswith("max_") else before + count


@contextmanager
def tallying_in(totals: dict[str, int] | None) -> Iterator[None]:
    """For the runner: add the calls of `tally` in this block to `totals`, or drop them."""
    global _tallies
    previous, _tallies = _tallies, totals
    try:
        yield
    finally:
        _tallies = previous


def _read_only(values: ArrayLike | dict[str, Any]) -> Any:
    if isinstance(values, dict):
        return {key: _read_only(column) for key, column in values.items()}
    array = np.asarray(values)
    # An array over `bytes` cannot be made writable again, and has no base that shows more.
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def _rows(values: NDArray[Any] | dict[str, Any]) -> list[Any]:
    if isinstance(values, dict):
        columns = [_rows(column) for column in values.values()]
        return [dict(zip(values, row, strict=True)) for row in zip(*columns, strict=True)]
    return list(values.tolist() if values.ndim == 1 else values)


def reseed(agent: Agent, seed: int) -> None:
    """Give a copy of an agent its own random numbers, also in helpers that hold its `rng`."""
    if isinstance(agent.rng, np.random.Generator):
        held = agent.rng.bit_generator
        held.state = type(held)([seed, 1]).state
    agent.rng = np.random.default_rng(seed)
    agent.action_space.seed(seed)
