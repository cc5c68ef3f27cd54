"""Builds recordings by stepping an environment."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tolman_agents.base import Episode
from tolman_envs.env import Task
from tolman_experiments.phases import Recording


class Transition(NamedTuple):
    """An action, its probability under the behaviour policy, and the environment's response."""

    action: Any
    probability: float
    observation: Any
    reward: float
    terminated: bool
    truncated: bool


def kept(observation: Any) -> Any:
    """Return what later steps cannot change, since an environment may reuse its arrays."""
    if isinstance(observation, dict):
        return {key: kept(part) for key, part in observation.items()}
    if isinstance(observation, np.ndarray):
        return observation.copy() if observation.flags.writeable else observation
    return tuple(map(kept, observation)) if type(observation) is tuple else observation


def play(task: Task, action: Any, probability: float = 1.0) -> Transition:
    """Take `action` in `task`, and return the transition."""
    observation, reward, terminated, truncated, _ = task.step(action)
    return Transition(action, probability, kept(observation), float(reward), terminated, truncated)


def to_recording(
    task: Task, first: Any, steps: Iterable[Transition], *, new_world: bool
) -> Recording:
    """Return the recording of an episode, from its `first` observation and its transitions."""
    first = kept(first)
    actions, probabilities, seen, rewards, ends, _ = zip(*steps, strict=True)
    columns = np.array(actions), np.array(rewards), np.array(probabilities)
    episode = Episode(_stacked([first, *seen]), *columns, ends[-1], new_world)
    return Recording(episode, task.fingerprint)


def _stacked(observations: list[Any]) -> Any:
    if isinstance(observations[0], dict):
        return {key: np.array([seen[key] for seen in observations]) for key in observations[0]}
    return np.array(observations)


def shortened(episode: Episode, steps: int) -> Episode:
    """Return the episode, truncated if it has more steps than these."""
    if len(episode) <= steps:
        return episode
    seen = episode.observations
    return replace(
        episode,
        observations={key: seen[key][: steps + 1] for key in seen}
        if isinstance(seen, dict)
        else seen[: steps + 1],
        actions=episode.actions[:steps],
        rewards=episode.rewards[:steps],
        action_probabilities=episode.action_probabilities[:steps],
        terminated=False,
    )
