"""Approximate Bayesian inference: simulate vandals, and weigh each answer by the traces seen."""

from functools import cache
from operator import itemgetter
from random import Random

import numpy as np
from numpy.typing import NDArray

from tolman_envs.conan.imagination import simulate_mapless
from tolman_envs.conan.parser import parse
from tolman_envs.conan.questions import Question
from tolman_envs.conan.stories import FIGHTS, NEEDS, evidence_of, story_of
from tolman_envs.conan.templates import TEMPLATES
from tolman_envs.conan.tiles import TRACES, Evidence

Floats = NDArray[np.float64]

THOROUGH, PARTIAL = (0.8, 0.99), (0.1, 0.3, 0.5, 0.7, 0.9)
"""Probabilities of having seen any one trace: after the whole trail, and part of the way."""

MISMATCH = 1e-3
"""The likelihood factor for each observed trace that a simulated vandal did not leave."""

_GROUPS = (FIGHTS, NEEDS, tuple(trace for trace in TRACES if trace not in FIGHTS + NEEDS))
"""Treated as independent given the answer, so that a few thousand samples cover each group."""


class Simulations:
    """The answers and trace counts of `count` vandals, simulated without a map."""

    def __init__(self, count: int, seed: int) -> None:
        rng = Random(seed)
        logs = [
            (script.aim, simulate_mapless(script, rng))
            for script in (parse(rng) for _ in range(count))
        ]
        stories = [story_of(aim, log) for aim, log in logs]
        left = [evidence_of(log) for _, log in logs]
        self.answers = {
            name: np.array([template.answer(story) or "" for story in stories])
            for name, template in TEMPLATES.items()
        }
        self.groups = [
            np.unique([*map(itemgetter(*group), left)], axis=0, return_inverse=True)
            for group in _GROUPS
        ]

    def __deepcopy__(self, memo: object) -> "Simulations":
        return self  # It is immutable, so forks share it.

    def odds(self, question: Question, seen: Evidence, chances: tuple[float, ...]) -> Floats:
        """Return the posterior over the choices under a uniform prior, given the traces `seen`.

        The likelihood of seeing k of n traces is binomial, summed over the rates in `chances`.
        """
        whose = [self.answers[question.name] == choice for choice in question.choices]
        likelihood = np.ones((len(whose), len(chances)))
        for group, (counts, vandals) in zip(_GROUPS, self.groups, strict=True):
            wanted = np.array([seen[trace] for trace in group])
            found = np.minimum(counts, wanted)
            ways = (_FACTORIALS[counts] / _FACTORIALS[found] / _FACTORIALS[counts - found]).prod(1)
            hits, misses = found.sum(1, keepdims=True), (counts - found).sum(1, keepdims=True)
            each = np.power(chances, hits) * np.subtract(1, chances) ** misses
            each *= ways[:, None] * MISMATCH ** (wanted.sum() - hits)
            tallies = np.array([np.bincount(vandals[own], minlength=len(each)) for own in whose])
            likelihood *= (tallies / tallies.sum(1, keepdims=True).clip(min=1)) @ each
        total = likelihood.sum(axis=1) + np.finfo(float).tiny
        return np.asarray(total / total.sum())


_FACTORIALS = np.cumprod(np.arange(100.0).clip(min=1))


@cache
def imagined(count: int = 10_000) -> Simulations:
    """Return the shared set of `count` simulations."""
    return Simulations(count, seed=0)
