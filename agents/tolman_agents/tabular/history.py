"""The last few steps, which tell apart places that look alike."""

from collections.abc import Callable, Hashable
from typing import Annotated, Any

from annotated_types import Ge

from tolman_agents.base import Step
from tolman_agents.tabular.copying import PlainData
from tolman_agents.tabular.observations import as_key, symbol_of

Length = Annotated[int, Ge(0)]

Past = str
"""A character for each step's observation and action, the latest last."""


class History(PlainData):
    """Keeps the last `length` steps, so that a state can be an observation with its `past`.

    The past stays empty until one observation and action have led to two different symbols, so
    among landmarks a history changes nothing. A step that changes nothing in view is no such
    evidence, since it may have slipped or met a block.
    """

    def __init__(self, length: int) -> None:
        self.length = length
        self.aliased = False
        self._window: Past = ""
        self._letters: dict[Hashable, str] = {}
        self._led_to: dict[str, Hashable] = {}
        self._episode: list[tuple[Hashable, Past]] = []
        self._latest: dict[Hashable, dict[Past, Past]] = {}

    @property
    def past(self) -> Past:
        """The steps that led to the present observation."""
        return self._window if self.aliased else ""

    def begin(self, *, new_world: bool) -> None:
        """Start an episode. `nearest` can now find the steps of the one before."""
        for seen, past in self._episode:
            endings = (past[start:] for start in range(len(past) + 1))
            self._latest.setdefault(seen, {}).update(dict.fromkeys(endings, past))
        self._window, self._episode = "", []
        if new_world:
            self._letters, self._led_to, self._latest = {}, {}, {}

    def follow(self, step: Step) -> tuple[Past, Past]:
        """Add a step, and return the pasts of its observation and of its next observation."""
        before = self.past
        if self.length:
            seen = as_key(step.observation)
            letter = self._letters.setdefault((seen, int(step.action)), chr(len(self._letters)))
            if not self.aliased and seen != as_key(step.next_observation):
                symbol = symbol_of(step.next_observation)
                self.aliased = self._led_to.setdefault(letter, symbol) != symbol
            self._episode.append((seen, before))
            self._window = (self._window + letter)[-self.length :]
        return before, self.past

    def nearest(self, observation: Any, is_useful: Callable[[Past], bool]) -> Past:
        """The past to act on: the present one, if the agent has learned something useful of it.

        Otherwise it backs off to ever shorter endings of the present past, and tries for each the
        latest past that ended so, at this observation in an earlier episode.
        """
        past = self.past
        if not self.aliased:
            return past
        latest = self._latest.get(as_key(observation), {})
        endings = (past[start:] for start in range(len(past) + 1))
        tried = dict.fromkeys([past, *(latest[ending] for ending in endings if ending in latest)])
        return next(filter(is_useful, tried), past)
