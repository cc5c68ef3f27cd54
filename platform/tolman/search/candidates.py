"""The hyperparameter values that tuning tries."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from tolman.config.schema import Algorithm
from tolman.core.constructors import aliases, class_of, defaults
from tolman.planning.components import AgentSpec

ROUND = 4
"""Optuna's candidates that run at once. It is fixed, so that no cluster's size changes them."""

Candidate = dict[str, Any]
"""Changes to an agent's default hyperparameters."""


class Search:
    """One agent's `count` candidates, a round at a time: `ask`, score them all, `tell`, `ask`.

    The first is the defaults. A larger count extends the list of a smaller one, and candidates
    repeat only once the searcher finds no others.
    """

    def __init__(
        self, spec: AgentSpec, count: int, algorithm: Algorithm = "sobol", seed: int = 0
    ) -> None:
        from tolman.search.searchers import make_searcher  # It loads Tune.

        cls, ranges = class_of(spec.component), spec.config.search
        # A hyperparameter keeps its dimension of the sequence when it is renamed.
        first_names = {new: old for old, new in aliases(cls).items()}
        space = {name: ranges[name] for name in sorted(ranges, key=lambda n: first_names.get(n, n))}
        settings = defaults(cls) | spec.component.settings
        default = {name: settings[name] for name in space if name in settings}
        self.searcher = make_searcher(algorithm, space, seed, default, warm_up=ROUND)
        self.count, self.round = count, ROUND if algorithm == "optuna" else count
        self.candidates: list[Candidate] = []
        self._numbers = {_key(default): 0}
        self._trial_ids = iter(map(str, range(2 ** (4 + count.bit_length()))))
        self._untold: dict[str, int] = {}

    def ask(self) -> range:
        """Add a round to `candidates`, and return their numbers. It is empty at the end."""
        numbers = range(len(self.candidates), min(len(self.candidates) + self.round, self.count))
        for number in numbers:
            self.candidates.append(self._suggest(number) if number else {})
        return numbers

    def tell(self, merits: Sequence[float]) -> None:
        """Take the merit of every candidate so far. The searcher hears them in its own order."""
        for trial_id, number in self._untold.items():
            self.searcher.on_trial_complete(trial_id, {self.searcher.metric: merits[number]})
        self._untold.clear()

    def _suggest(self, number: int) -> Candidate:
        for trial_id in self._trial_ids:
            candidate = dict(self.searcher.suggest(trial_id) or {})
            self._untold[trial_id] = self._numbers.setdefault(_key(candidate), number)
            if self._untold[trial_id] == number:
                return candidate
        return self.candidates[number % len(self._numbers)]


def candidates(spec: AgentSpec, count: int) -> list[Candidate]:
    """The defaults and then a Sobol sequence, `count` in all; [] if nothing is tuned."""
    if not spec.config.search:
        return []
    search = Search(spec, count)
    search.ask()
    return search.candidates


def sampler(algorithm: Algorithm, seed: int) -> str:
    """How the candidates were drawn, in words."""
    if algorithm == "optuna":
        how = f"the TPE of Optuna {version('optuna')} in rounds of {ROUND}"
    else:
        how = "a scrambled Sobol sequence" if algorithm == "sobol" else "random draws"
    return f"the default settings, then {how}, with seed {seed}"


def _key(candidate: Candidate) -> str:
    return json.dumps(candidate, sort_keys=True, default=repr)
