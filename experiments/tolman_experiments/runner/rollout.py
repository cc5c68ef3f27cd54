"""The one loop that steps a task for an agent."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tolman_agents.base import Context, Step
from tolman_envs.env import Info, Task
from tolman_experiments.episodes import kept
from tolman_experiments.phases import Attempt
from tolman_experiments.runner.handle import AgentHandle


class Rollout(NamedTuple):
    """`ended` says whether the task ended the episode.

    `shown` is a hash of the lead-in, and `seen`, if asked for, of all that was seen after it.
    """

    attempt: Attempt
    ended: bool
    shown: str
    seen: str


def rollout(
    handle: AgentHandle,
    task: Task,
    start: tuple[Any, Info],
    context: Context,
    limit: int,
    lead_in: Sequence[Any] = (),
    *,
    guided: bool = False,
    hashed: bool = False,
) -> Rollout:
    """Run one episode from `start`, which `task.reset` returned.

    The agent observes the actions of the lead-in, and then acts for at most `limit` steps. In a
    `guided` episode it observes the task's best actions instead. It also only observes an action
    that the task names under `info["guided"]`.
    """
    observation, info = kept(start[0]), start[1]
    attempt, shown = Attempt(task, [], [], [info]), hashlib.sha256(as_bytes(observation))
    handle.begin(observation, context)
    ended, seen = False, hashlib.sha256()
    for t in range(-len(lead_in), limit):
        if t < 0:
            action = lead_in[t]
            after, reward, terminated, truncated, attempt.infos[0] = task.step(action)
            if terminated or truncated:
                raise ValueError(
                    "the test's lead-in ended the episode before the agent had control"
                )
            shown.update(as_bytes(action) + outcome_bytes(reward, after))
        else:
            if (action := attempt.infos[-1].get("guided")) is None:
                action = task.best_action() if guided else handle.act(observation, task)
            after, reward, terminated, truncated = attempt.step(action)
            if hashed:
                seen.update(outcome_bytes(reward, after))
        after = kept(after)
        cut_off = not terminated and (truncated or 0 <= t == limit - 1)
        handle.observe(Step(observation, action, float(reward), after, terminated, cut_off))
        if ended := terminated or truncated:
            break
        observation = after
    return Rollout(attempt, ended, short(shown), short(seen))


def short(digest: "hashlib._Hash") -> str:
    return digest.hexdigest()[:16]


def outcome_bytes(reward: Any, observation: Any) -> bytes:
    return as_bytes(reward) + as_bytes(observation)


def as_bytes(value: Any) -> bytes:
    if isinstance(value, dict):
        return b"\0".join([as_bytes(part) for part in value.values()])
    if isinstance(value, tuple):
        return b"".join(map(as_bytes, value))
    return np.asarray(value).tobytes()
