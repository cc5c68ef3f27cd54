"""Writes observations and actions as compact text, and explains that text in a manual.

A manual says what the spaces mean, and is the same in every test that has those spaces. It gives no
strategy, and nothing about what a test changes.
"""

import json
import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Dict, Discrete, MultiBinary

from tolman_agents.base import ContractError, Step

MAX_NUMBERS = 100
"""In one observation of an unknown kind, and the most actions."""

_HEADINGS = (
    'Your history follows, oldest first. "# recorded" heads episodes whose actions were chosen for '
    'you, at times at random. "# practice" heads episodes in which you may explore, and "# probe" '
    'one that is scored. In those two, actions may be chosen for you: from the start or "# led", '
    'until "# your turn". "new world" means that what follows takes place in a different world.'
)

_LINES = (
    '"start" begins an episode, with what you saw. Each further line is an action, and then what '
    'you saw after it, any reward, and "end" if that ended the episode.'
)

_MAZE = (
    "You move between places. Earn reward in as few steps as you can. {actions} At a place you see "
    'its symbol, a number, and then the initials of the actions that look open ("-" if none). '
    "Different places can look alike. An action that is blocked leaves you where you are. In some "
    "worlds a symbol can be misread, or an action can fail."
)
_COMPASS = "The places lie on a grid, and you step west, north, east or south."
_TURNS = (
    "The places lie on a grid. An action turns you left, not at all (ahead), right or about "
    "(back), and then you step forward. The turn is made even if the step is not."
)
_LINKS = "Each action, named by a letter, follows one kind of link."

_PAIRS = (
    "In each trial you see two items, named by numbers, and pick the left or the right one. Earn "
    "as much reward as you can. Each line is a trial: the left item, the right item, the pick and "
    "its reward."
)


class Notation(ABC):
    """`actions` has the name of each action, from the space's first, which is `first_action`."""

    def __init__(self, actions: Sequence[str], manual: str, first_action: int = 0) -> None:
        self.actions, self.first_action = tuple(actions), first_action
        self.manual = f"{manual}\n{_HEADINGS}"

    @abstractmethod
    def sight(self, observation: Any) -> str: ...

    def start(self, observation: Any) -> str:
        return f"\nstart {self.sight(observation)}"

    def step(self, step: Step) -> str:
        action = self.actions[step.action - self.first_action]
        reward = f" reward {step.reward:g}" if step.reward else ""
        end = " end" if step.terminated else ""
        return f"\n{action} {self.sight(step.next_observation)}{reward}{end}"


class Places(Notation):
    """As in `north 12 WS`: an action, then the symbol and the exits where it led."""

    def __init__(self, actions: Sequence[str], meaning: str) -> None:
        super().__init__(actions, f"{_MAZE.format(actions=meaning)}\n{_LINES}")

    def sight(self, observation: Any) -> str:
        exits = "".join(self.actions[i][0] for i in np.flatnonzero(observation["exits"]))
        return f"{observation['symbol']} {exits.upper() or '-'}"


class Pairs(Notation):
    """As in `12 7 left 1`: two items, the pick and its reward."""

    def __init__(self) -> None:
        super().__init__(("left", "right"), _PAIRS)

    def sight(self, observation: Any) -> str:
        return f"{observation['left']} {observation['right']}"

    def start(self, observation: Any) -> str:
        return f"\n{self.sight(observation)}"

    def step(self, step: Step) -> str:
        line = f" {self.actions[step.action]} {step.reward:g}"
        goes_on = not step.terminated and not step.truncated
        return f"{line}\nthen {self.sight(step.next_observation)}" if goes_on else line


class Numbers(Notation):
    """Any small observation as JSON, and each action as its number."""

    def __init__(self, actions: range) -> None:
        manual = f"Earn as much reward as you can. You see JSON, and act by number.\n{_LINES}"
        super().__init__(list(map(str, actions)), manual, actions.start)

    def sight(self, observation: Any) -> str:
        return json.dumps(
            observation, separators=(",", ":"), sort_keys=True, default=lambda a: a.tolist()
        )


def notation_for(observations: Space[Any], actions: Space[Any]) -> Notation:
    """Raises `ContractError` if the spaces cannot be written as short text."""
    if not isinstance(actions, Discrete) or int(actions.n) > MAX_NUMBERS:
        raise ContractError(
            f"a language model needs up to {MAX_NUMBERS} discrete actions, not {actions}"
        )
    count, first = int(actions.n), int(actions.start)
    parts = observations.spaces if isinstance(observations, Dict) and not first else {}
    named = {key for key, part in parts.items() if isinstance(part, Discrete)}
    if len(parts) == 2 and named == {"symbol"} and parts.get("exits") == MultiBinary(count):
        if type(actions).__name__ == "Turns":  # Agents may not import the senses.
            return Places(("left", "ahead", "right", "back"), _TURNS)
        if count == 4:
            return Places(("west", "north", "east", "south"), _COMPASS)
        if count <= len(string.ascii_uppercase):
            return Places(string.ascii_uppercase[:count], _LINKS)
    if len(parts) == count == 2 and named == {"left", "right"}:
        return Pairs()
    if (size := _size(observations.sample())) > MAX_NUMBERS:
        raise ContractError(
            f"an observation here has {size:,} numbers, and a language model is given at most "
            f"{MAX_NUMBERS}. Use a view or a wrapper that gives symbols"
        )
    return Numbers(range(first, first + count))


def _size(value: Any) -> int:
    if isinstance(value, dict | tuple):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return int(np.size(value))
