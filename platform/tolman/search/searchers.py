"""The algorithms that suggest hyperparameters, each as one of Tune's `Searcher`s."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from ray.tune.search import Searcher
from scipy.stats import qmc

from tolman.config.schema import Algorithm, Range
from tolman.execution.logs import quiet

METRIC = "merit"

Space = Mapping[str, Range]


def make_searcher(
    algorithm: Algorithm, space: Space, seed: int, default: Mapping[str, Any], warm_up: int
) -> Searcher:
    """Return a searcher whose suggestions depend only on the seed and on what it is told.

    Optuna starts from `default`, and draws at random until `warm_up` trials have been scored.
    """
    if algorithm == "optuna":
        return _optuna(space, seed, default, warm_up)
    if algorithm == "random":
        rng = np.random.default_rng(seed)
        return UnitCubeSearch(space, lambda: rng.random(len(space)).tolist())
    sequence = qmc.Sobol(len(space), rng=seed)
    return UnitCubeSearch(space, lambda: sequence.random()[0].tolist())


class UnitCubeSearch(Searcher):
    """Reads each point that `draw` returns as a quantile of each hyperparameter's range."""

    def __init__(self, space: Space, draw: Callable[[], Sequence[float]]) -> None:
        super().__init__(METRIC, "max")
        self.space, self.draw = space, draw

    def suggest(self, trial_id: str) -> dict[str, Any]:
        pairs = zip(self.space.items(), self.draw(), strict=True)
        return {name: _quantile(values, q) for (name, values), q in pairs}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Scores change nothing."""


def _optuna(space: Space, seed: int, default: Mapping[str, Any], warm_up: int) -> Searcher:
    from optuna import Trial
    from optuna.samplers import TPESampler
    from ray.tune.search.optuna import OptunaSearch

    def draw(trial: Trial, name: str, values: Range) -> Any:
        if values.choice:  # By index, since Optuna takes no list or mapping as a choice.
            return values.choice[trial.suggest_categorical(name, range(len(values.choice)))]
        low, high = values.extremes
        if values.int_uniform:
            return trial.suggest_int(name, low, high)
        value = trial.suggest_float(name, low, high, log=bool(values.log_uniform))
        return value if value == default.get(name) else _rounded(value, low, high)

    start = {
        name: values.choice.index(default[name]) if values.choice else default[name]
        for name, values in space.items()
        if name in default and _holds(values, default[name])
    }
    with quiet("optuna"):
        return OptunaSearch(
            lambda trial: {name: draw(trial, name, values) for name, values in space.items()},
            METRIC,
            "max",
            points_to_evaluate=[start] if len(start) == len(space) else None,
            sampler=TPESampler(seed=seed, n_startup_trials=warm_up),
        )


def _holds(values: Range, value: Any) -> bool:
    if values.choice:
        return value in values.choice
    kinds = (int,) if values.int_uniform else (int, float)
    return type(value) in kinds and bool(values.extremes[0] <= value <= values.extremes[1])


def _quantile(values: Range, q: float) -> Any:
    """The value that lies a fraction `q` of the way through a range."""
    if values.choice:
        return values.choice[int(q * len(values.choice))]
    low, high = values.extremes
    if values.int_uniform:
        return low + int(q * (high - low + 1))
    value = low * (high / low) ** q if values.log_uniform else low + (high - low) * q
    return _rounded(value, low, high)


def _rounded(value: float, low: float, high: float) -> float:
    """To 4 significant figures, unless that would reach an end of the range."""
    rounded = float(f"{value:.4g}")
    return rounded if low < rounded < high else value
