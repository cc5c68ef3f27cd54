"""A prioritised replay buffer (Schaul et al. 2016)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tolman_agents.actions import open_actions
from tolman_agents.base import Step
from tolman_agents.neural.encoding import Encoding, Floats, StepEncoding

Indices = NDArray[np.intp]
Rows = NDArray[np.void]

PRIORITY_EPSILON = 1e-3
"""Added to every error, so that what is predicted perfectly is still replayed."""


class ReplayBuffer:
    """Concatenated episodes, with a row per observation. Nothing is ever evicted.

    A row holds the packed `observation`, which actions were `open`, its `time` in the episode and
    what followed: `action`, its `probability`, `reward`, `terminated`, whether it was
    `recorded`, and its `return` so far. An episode's last row is the only one that is not `acted`
    on. Samples start at every `stride`-th step of an episode, in proportion to their last error to
    the power `priority_exponent`. The returns, discounted by `return_discount`, are no targets.
    """

    def __init__(
        self,
        encoding: Encoding,
        actions: int,
        stride: int,
        priority_exponent: float,
        return_discount: float = 1.0,
    ) -> None:
        self.encoding, self.actions = encoding, actions
        self.inputs = StepEncoding(encoding, actions)
        self.stride, self.priority_exponent = stride, priority_exponent
        self.return_discount = return_discount
        fields = [
            ("observation", encoding.dtype, (encoding.packed_width,)),
            ("open", np.bool_, (actions,)),
            ("time", np.int32),
            ("acted", np.bool_),
            ("recorded", np.bool_),
            ("action", np.int64),
            ("probability", np.float32),
            ("reward", np.float32),
            ("return", np.float32),
            ("terminated", np.bool_),
        ]
        self.rows: Rows = np.zeros(0, dtype=fields)
        self.clear()

    def clear(self) -> None:
        """Drop every step."""
        self.rows = np.zeros(1024, dtype=self.rows.dtype)
        self.priorities = np.zeros(len(self.rows))
        self.size = 0
        self._running_returns: NDArray[np.float64] | None = None  # Kept until the next reward.

    @property
    def at_start(self) -> bool:
        """Whether samples can start at the newest row, once it is acted on."""
        return bool(self.rows["time"][self.size - 1] % self.stride == 0)

    def begin(self, observation: Any) -> None:
        """Start an episode."""
        self._append(observation, time=0)

    def record(self, steps: Sequence[Step], probabilities: ArrayLike) -> None:
        """Add a whole recorded episode, as `begin` and `add` would, but column by column."""
        first, observations = self.size, [steps[0].observation]
        observations += [step.next_observation for step in steps]
        self._reserve(len(observations))
        self.size += len(observations)
        rows = self.rows[first : self.size]
        rows["time"] = np.arange(len(rows))
        columns = zip(observations, rows["observation"], rows["open"], strict=True)
        for observation, packed, is_open in columns:
            packed[:] = self.encoding.pack(observation)
            is_open[open_actions(observation, self.actions)] = True
        acted = rows[:-1]
        acted["acted"], acted["recorded"], acted["probability"] = True, True, probabilities
        for name in ("action", "reward", "terminated"):
            acted[name] = [getattr(step, name) for step in steps]
        self.priorities[first : self.size - 1 : self.stride] = 1
        for time in np.flatnonzero(acted["reward"]).tolist():
            self._credit(first + time, steps[time].reward)

    def add(self, step: Step, probability: float) -> None:
        """Continue the episode. A new step, with its stride, has the priority of an error of 1."""
        row = self.rows[self.size - 1]
        row["acted"], row["action"], row["probability"] = True, step.action, probability
        row["reward"], row["terminated"] = step.reward, step.terminated
        self.priorities[self.size - 1 - int(row["time"]) % self.stride] = 1
        if step.reward:
            self._credit(self.size - 1, step.reward)
        self._append(step.next_observation, time=row["time"] + 1)

    def sample(self, count: int, rng: np.random.Generator) -> Indices:
        """Start rows, in proportion to their priorities."""
        return _stratified(self.priorities[: self.size].cumsum(), count, rng)

    def sample_rewarded(self, count: int, rng: np.random.Generator) -> Indices:
        """Rows at any stride, in proportion to their returns; none if no return is positive."""
        if not count:
            return np.arange(0)
        if self._running_returns is None:
            returns = np.maximum(self.rows["return"][: self.size], 0, dtype=float)
            self._running_returns = returns.cumsum()
        running = self._running_returns
        return _stratified(running, count, rng) if running[-1] else np.arange(0)

    def windows(self, starts: Indices, steps: int) -> Rows:
        """`steps` + 1 rows from each start. Past the end of an episode its last row repeats."""
        windows: Rows = self.rows.take(self._ahead(starts, steps))
        return windows

    def sequences(self, starts: Indices, steps: int) -> tuple[Rows, Floats]:
        """The `windows`, cut to the longest of them, and their features by `StepEncoding`."""
        indices = self._ahead(starts, steps)
        indices = indices[:, : (indices[:, -1] - starts).max() + 1]
        rows = self.rows.take(indices)
        # Before an episode's first row lies one that was not acted on, which reads as no action.
        before = np.concatenate([starts[:, None] - 1, indices[:, :-1]], axis=1)
        actions = np.where(self.rows["acted"][before], self.rows["action"][before], -1)
        return rows, self.inputs.expand(rows["observation"], actions, self.rows["reward"][before])

    def histories(self, indices: Indices, steps: int) -> Floats:
        """The features of the `steps` observations and actions before each row, the latest first.

        They are 0 before the episode's start, and leave out any image.
        """
        lags = np.arange(1, steps + 1)
        rows = self.rows.take(indices[:, None] - lags, mode="clip")
        seen = self.encoding.expand(rows["observation"])[..., : self.encoding.plain_width]
        taken = rows["action"][..., None] == np.arange(self.actions)
        within = lags <= self.rows["time"][indices, None]
        features: Floats = np.concatenate([seen, taken], axis=-1) * within[..., None]
        return features.reshape(len(indices), -1)

    def reprioritise(self, starts: Indices, errors: NDArray[np.float32]) -> None:
        """Set the priorities of these start rows from their absolute TD errors."""
        self.priorities[starts] = (errors + PRIORITY_EPSILON) ** self.priority_exponent

    def _ahead(self, starts: Indices, steps: int) -> Indices:
        """The indices of the rows of `windows`."""
        ahead = np.minimum(starts[:, None] + np.arange(steps + 1), self.size - 1)
        taken = np.logical_and.accumulate(self.rows["acted"][ahead], axis=1).sum(axis=1)
        indices: Indices = np.minimum(ahead, (starts + taken)[:, None])
        return indices

    def _credit(self, index: int, reward: float) -> None:
        """Add the reward of this row to its return, and to those before it in its episode."""
        lags = np.arange(self.rows["time"][index] + 1)
        self.rows["return"][index - lags] += reward * self.return_discount**lags
        self._running_returns = None

    def _reserve(self, count: int) -> None:
        if self.size + count > len(self.rows):
            room = max(1024, count, self.size // 2)
            self.rows = np.concatenate([self.rows, np.zeros(room, dtype=self.rows.dtype)])
            self.priorities = np.concatenate([self.priorities, np.zeros(room)])

    def _append(self, observation: Any, time: int) -> None:
        self._reserve(1)
        row = self.rows[self.size]
        row["observation"], row["time"] = self.encoding.pack(observation), time
        row["open"][open_actions(observation, self.actions)] = True
        self.size += 1


def _stratified(running: NDArray[np.float64], count: int, rng: np.random.Generator) -> Indices:
    """One index from each of `count` equal shares of the weights that have these running sums."""
    shares = (np.arange(count) + rng.random(count)) / count
    indices: Indices = running.searchsorted(shares * running[-1], side="right")
    return indices
