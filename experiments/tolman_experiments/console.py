"""The interfaces of `tolman play`. An experiment can name a subclass of either under `play`.

A `Display` shows a test's phases to a person. A `Round` is an episode of free play.
"""

import base64
import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tolman_envs.env import Task
from tolman_experiments.phases import Attempt, Phase, Scorer
from tolman_experiments.seeds import Seeds


@dataclass(frozen=True)
class History:
    """All that an agent would have been given in the present episode.

    Attributes:
        observations: The first, and one after each action.
        actions: Those of a recording or a lead-in too, as plain numbers and lists.
        rewards: The reward for each.
    """

    observations: list[Any]
    actions: list[Any]
    rewards: list[float]


class Question(NamedTuple):
    """One on the instructions, with its right answer and some wrong ones."""

    text: str
    right: str
    wrong: Sequence[str]


class Display(ABC):
    """Shows a test's observations to a person. It is built anew for each world.

    Args:
        task: One of the world's tasks, for its spaces.
        seeds: The cell's random streams.

    Attributes:
        page: As for a `Round`.
        instructions: Paragraphs on what is seen and how to act. They must hint at no answer.
        questions: On those paragraphs. Play starts once all are answered rightly.
    """

    page: ClassVar[Path]
    instructions: Sequence[str] = ()
    questions: Sequence[Question] = ()

    def __init__(self, task: Task, seeds: Seeds) -> None:
        self.action_space, self.seeds = task.action_space, seeds

    @abstractmethod
    def view(self, history: History) -> dict[str, Any]:
        """Return JSON data for the page's `show`. The player can read all of it."""

    def settled(self, scorer: Scorer) -> Callable[[Attempt], bool] | None:
        """Return a function that says when a scorer of a single choice has seen that choice.

        The probe ends there, without its outcome. Return None for a scorer of whole episodes.
        """
        return None

    def warm_up(self, family: Any) -> list[Phase] | None:
        """Return the phases on which to learn the controls, or None for a cell's last ones."""
        return None


class Round(ABC):
    """One episode played by a person in the browser.

    `tolman play` calls a subclass's constructor with `(family, seeds)`. It builds the task and
    passes it on to this one, which resets it.

    Args:
        task: The environment to play.
        seeds: The episode's random streams. `seeds.world` is its number in the session.

    Attributes:
        page: An HTML file for the main part of the console. Its script defines `show(view)` and
            `press(key)`, and calls `act(action)`.
        display: That of the experiment's own phases, if any. Its instructions are shown here too.
        number: The number of the episode, from 0.
        observations: All observations so far, the first included.
        attempt: The actions, rewards and infos so far.
        over: Whether the episode has terminated or been truncated.
    """

    page: ClassVar[Path]
    display: ClassVar[type[Display] | None] = None

    def __init__(self, task: Task, seeds: Seeds) -> None:
        self.number = seeds.world
        first, info = task.reset(seed=seeds.integer("reset"))
        self.observations = [first]
        self.attempt = Attempt(task, [], [], [info])
        self.over = False

    def step(self, action: Any) -> None:
        """Take the player's `action`, and record the result.

        Raises:
            ValueError: If the task rejects the action.
        """
        seen, _, terminated, truncated = self.attempt.step(action)
        self.observations.append(seen)
        self.over = terminated or truncated

    @abstractmethod
    def view(self) -> dict[str, Any]:
        """Return JSON data for the page's `show`. The player can read all of it."""

    @abstractmethod
    def measures(self) -> dict[str, float]:
        """Return the finished episode's measures by name. The first is shown as the score."""

    def details(self) -> dict[str, Any]:
        """Return further JSON data to save with the actions, rewards and measures."""
        return {}

    @staticmethod
    def as_probe(saved: Mapping[str, Any]) -> tuple[str, dict[str, float]]:
        """Take a saved, finished episode, and return its variant and measures in the experiment."""
        return "", saved["measures"]

    @staticmethod
    def was_helped(saved: Mapping[str, Any]) -> bool:
        """Take a saved episode, and return whether the player saw more than an agent would."""
        return False


def as_url(pixels: NDArray[np.uint8]) -> str:
    """Encode an RGB image as a PNG data URL."""
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def is_image(value: Any) -> bool:
    """Return whether `value` is an RGB image, as `as_url` takes."""
    return isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.shape[2:] == (3,)
