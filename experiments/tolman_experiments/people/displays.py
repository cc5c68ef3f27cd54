"""The displays that need no more than a task's spaces: places, pairs, and any other observation."""

import json
import string
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Discrete, MultiBinary

from tolman_envs.env import Navigation, Task
from tolman_experiments.console import Display, History, Question, as_url, is_image
from tolman_experiments.navigation import entered_first
from tolman_experiments.people.signs import Signs
from tolman_experiments.phases import Attempt, Scorer
from tolman_experiments.seeds import Seeds

TRAIL = 4
"""The number of earlier steps that stay on the screen."""

_ARROWS = {"←": "ArrowLeft", "↑": "ArrowUp", "→": "ArrowRight", "↓": "ArrowDown"}
_PLACES = (
    "You move between places. At each you see its sign, a shape with a name, and which ways out "
    "are open. There is no map. A closed way leaves you where you are, and costs a step."
)
_CLOSED = Question(
    "What happens if you take a closed way?",
    "I stay where I am",
    ("I go back to the start", "It opens"),
)


class _Buttons(Display):
    """A button for each action. `keys` has each one's label and key, in the actions' order."""

    page = Path(__file__).with_suffix(".html")
    layout = "row"

    def __init__(self, task: Task, seeds: Seeds) -> None:
        super().__init__(task, seeds)
        space = task.action_space
        if not isinstance(space, Discrete) or int(space.n) > len(string.ascii_lowercase):
            raise ValueError(
                f"the console has buttons for up to 26 discrete actions, and not for {space}. Name "
                "a subclass of tolman_experiments.console.Display under `play`"
            )
        self.first, self.signs = int(space.start), Signs(seeds.rng("signs"))
        self.keys = {letter.upper(): letter for letter in string.ascii_lowercase[: int(space.n)]}

    @abstractmethod
    def sight(self, observation: Any) -> list[dict[str, Any]]:
        """Return what stands for an observation: signs, pictures or text."""

    def view(self, history: History) -> dict[str, Any]:
        now = history.observations[-1]
        steps = list(zip(history.observations, history.actions, history.rewards, strict=False))
        return {
            "layout": self.layout,
            "sight": self.sight(now),
            "moves": [
                {"action": self.first + n, "label": label, "key": key}
                | {"open": self._looks_open(now, self.first + n)}
                for n, (label, key) in enumerate(self.keys.items())
            ],
            "trail": [
                {"sight": self.sight(seen), "action": action, "reward": reward}
                | {"open": self._looks_open(seen, action)}
                for seen, action, reward in steps[-TRAIL:]
            ],
        }

    def settled(self, scorer: Scorer) -> Callable[[Attempt], bool] | None:
        if isinstance(scorer, partial) and scorer.func is entered_first and scorer.args:
            return lambda attempt: attempt.places[-1] in scorer.args[0]
        return None

    def _looks_open(self, observation: Any, action: int) -> bool:
        exits = observation.get("exits", ()) if isinstance(observation, dict) else ()
        return len(exits) != len(self.keys) or bool(exits[action - self.first])


class Doors(_Buttons):
    """A place's symbol and its exits, where actions are no directions."""

    instructions = (_PLACES, "Each way has a letter. Press its key, or its button.")
    questions = (_CLOSED,)

    def sight(self, observation: Any) -> list[dict[str, Any]]:
        return [self.signs(observation["symbol"])]


class Grid(Doors):
    """The same on a grid."""

    layout = "grid"

    def __init__(self, task: Task, seeds: Seeds) -> None:
        super().__init__(task, seeds)
        self.keys = _ARROWS
        moves = (
            "Each step takes you one square left, up, right or down."
            if task.compass
            else "You always face up the screen: a step turns you its way, and goes one square."
        )
        self.instructions = (
            _PLACES,
            f"The places lie on a grid. {moves} Use the arrow keys, or the buttons.",
        )


class Pairs(_Buttons):
    """Two symbols, of which one is picked."""

    layout = "pair"
    instructions = (
        "You see two signs, each a shape with a name, and one of them is picked. A pick may "
        "bring a reward. Use the left and right arrow keys, or press the sign.",
    )
    questions = (
        Question("How many of the two signs do you pick?", "One", ("Both", "As many as I like")),
    )

    def __init__(self, task: Task, seeds: Seeds) -> None:
        super().__init__(task, seeds)
        self.keys = {arrow: _ARROWS[arrow] for arrow in "←→"}

    def sight(self, observation: Any) -> list[dict[str, Any]]:
        return [self.signs(observation["left"]), self.signs(observation["right"])]


class Plain(_Buttons):
    """Any other observation: an image as it is, a whole number as a sign, and the rest as text."""

    instructions = (
        "The screen shows all that can be seen. Each action has a letter: press its key, or its "
        "button. What the actions do is for you to find out.",
    )

    def sight(self, observation: Any) -> list[dict[str, Any]]:
        parts = observation if isinstance(observation, dict) else {"": observation}
        return [{"name": name} | self._part(part) for name, part in parts.items()]

    def _part(self, value: Any) -> dict[str, Any]:
        if isinstance(value, int | np.integer):
            return self.signs(int(value))
        if is_image(value):
            return {"picture": as_url(value)}
        return {"text": json.dumps(value, default=lambda array: array.round(3).tolist())}


def display_for(task: Task, seeds: Seeds) -> Display:
    """Return the display that suits a task's spaces.

    Raises:
        ValueError: If its actions do not fit on buttons.
    """
    seen, actions = task.observation_space, getattr(task.action_space, "n", 0)
    parts = seen.spaces if isinstance(seen, Dict) and len(seen) == 2 else {}
    symbols = {name for name, part in parts.items() if isinstance(part, Discrete)}
    if symbols == {"left", "right"} and actions == 2:
        return Pairs(task, seeds)
    if symbols == {"symbol"} and actions and parts.get("exits") == MultiBinary(int(actions)):
        inner = task.unwrapped
        on_grid = isinstance(inner, Navigation) and not inner.world.layout.relations
        return (Grid if on_grid and actions == len(_ARROWS) else Doors)(task, seeds)
    return Plain(task, seeds)
