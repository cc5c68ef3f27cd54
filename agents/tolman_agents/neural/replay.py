"""All that an agent has experienced, drawn from by priority (Schaul et al. 2016)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tolman_agents.actions import open_actions
from tolman_agents.base import Step
from tolman_agents.neural.encoding import Encoding

Indices = NDArray[np.intp]
Rows = NDArray[np.void]

LEAST_ERROR = 1e-3
"""Added to every error, so that what is predicted perfectly is still rehearsed."""


class ReplayBuffer:
    """Episodes laid end to end, with a row per observation. Nothing is ever dropped.

    A row holds the packed `observation`, which actions were `open`, its `time` in the episode and
    what followed: `action`, its `probability`, `reward`, `terminated`, and if it was `recorded`. An
    episode's last row is the only one that is not `acted` on. Draws start at every `stride`-th step
    of an episode, in proportion to their last error to the power `prioritisation`.
    """

    def __init__(
        self, encoding: Encoding, actions: int, *, stride: int, prioritisation: float
    ) -> None:
        self.encoding, self.actions = encoding, actions
        self.stride, self.prioritisation = stride, prioritisation
        fields = [
            ("observation", encoding.dtype, (encoding.packed_width,)),
            ("open", np.bool_, (actions,)),
            ("time", np.int32),
            ("acted", np.bool_),
            ("recorded", np.bool_),
            ("action", np.int64),
            ("probability", np.float32),
            ("reward", np.float32),
            ("terminated", np.bool_),
        ]
        self.rows: Rows = np.zeros(0, dtype=fields)
        self.priorities = np.zeros(0)
        self.size = 0

    @property
    def at_start(self) -> bool:
        """Whether draws will start at the newest row, once it is acted on."""
        return bool(self.rows["time"][self.size - 1] % self.stride == 0)

    def begin(self, observation: Any) -> None:
        """Start an episode."""
        self._append(observation, time=0)

    def add(self, step: Step, probability: float, *, recorded: bool = False) -> None:
        """Continue the episode. A new step, with its stride, has the priority of an error of 1."""
        row = self.rows[self.size - 1]
        row["acted"], row["action"], row["probability"] = True, step.action, probability
        row["reward"], row["terminated"], row["recorded"] = step.reward, step.terminated, recorded
        self.priorities[self.size - 1 - int(row["time"]) % self.stride] = 1
        self._append(step.next_observation, time=row["time"] + 1)

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        """Starting rows, one from each of `count` equal shares of the total priority."""
        running = np.cumsum(self.priorities[: self.size])
        shares = (np.arange(count) + rng.random(count)) / count
        starts: Indices = np.searchsorted(running, shares * running[-1], side="right")
        return starts

    def windows(self, starts: Indices, steps: int) -> Rows:
        """`steps` + 1 rows from each start. Past the end of an episode its last row repeats."""
        ahead = np.minimum(starts[:, None] + np.arange(steps + 1), self.size - 1)
        taken = np.logical_and.accumulate(self.rows["acted"][ahead], axis=1).sum(axis=1)
        windows: Rows = self.rows.take(np.minimum(ahead, (starts + taken)[:, None]))
        return windows

    def reprioritise(self, starts: Indices, errors: NDArray[np.float32]) -> None:
        """Note how badly the draws from these starts were predicted."""
        self.priorities[starts] = (errors + LEAST_ERROR) ** self.prioritisation

    def _append(self, observation: Any, time: int) -> None:
        if self.size == len(self.rows):
            room = max(1024, self.size // 2)
            self.rows = np.concatenate([self.rows, np.zeros(room, dtype=self.rows.dtype)])
            self.priorities = np.concatenate([self.priorities, np.zeros(room)])
        row = self.rows[self.size]
        row["observation"], row["time"] = self.encoding.pack(observation), time
        row["open"][open_actions(observation, self.actions)] = True
        self.size += 1
