"""A question with its four choices, as text and as tokens."""

from typing import NamedTuple

import numpy as np

from tolman_envs.conan.stories import explanations
from tolman_envs.conan.templates import TEMPLATES, Template
from tolman_envs.conan.tiles import Codes, Evidence
from tolman_envs.grid import MOVES

ANSWER = len(MOVES)
"""The action that selects the first choice. Lower actions are moves."""

CHOICES = 4
QUESTION_WORDS, CHOICE_WORDS = 12, 4
TOKENS = QUESTION_WORDS + CHOICES * CHOICE_WORDS

_PHRASES = [phrase for own in TEMPLATES.values() for phrase in (own.text, *own.answers)]
WORDS = ("", *sorted({word for phrase in _PHRASES for word in phrase.split()}))
"""A token is a position in this list. 0 is padding."""

_NAMES = {template.text: name for name, template in TEMPLATES.items()}


class Question(NamedTuple):
    """A multiple-choice question.

    Attributes:
        name: The name of its template, whose `text` is the question itself.
        choices: The four possible answers, in the order of their actions.
    """

    name: str
    choices: tuple[str, ...]

    @property
    def template(self) -> Template:
        return TEMPLATES[self.name]

    def tokens(self) -> Codes:
        """The words of the question and then of each choice, each padded to its length."""
        parts = [(self.template.text, QUESTION_WORDS), *((c, CHOICE_WORDS) for c in self.choices)]
        words = [word for text, room in parts for word in (text.split() + [""] * room)[:room]]
        return np.array([WORDS.index(word) for word in words], np.uint8)

    def unseen(self, seen: Evidence) -> list[float]:
        """Return, for each choice, the fewest unseen traces needed to make it correct."""
        fewest = dict.fromkeys(self.choices, float("inf"))
        for story, count in explanations(seen):
            if (answer := self.template.answer(story)) in fewest:
                fewest[answer] = min(fewest[answer], count)
        return list(fewest.values())


def read(tokens: Codes) -> Question:
    """Decode the `question` of an observation.

    Args:
        tokens: The 28 word tokens.

    Returns:
        The question. Its text is `template.text`, and its four answers are `choices`.

    Raises:
        KeyError: If the tokens do not spell one of Conan's questions.
    """
    parts = np.split(tokens, range(QUESTION_WORDS, TOKENS, CHOICE_WORDS))
    text, *choices = (" ".join(WORDS[token] for token in part if token) for part in parts)
    return Question(_NAMES[text], tuple(choices))
