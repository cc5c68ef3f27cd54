"""The blind reference: what a walk's moves and rewards tell of the answer, without its views.

A vandal with more to do walks further, so no walk that follows its trail can hide this.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tolman_envs.conan.questions import Question
from tolman_envs.grid import MOVES

Floats = NDArray[np.float64]

SHRINKAGE = 0.1
"""Added to the variance of each standardised feature, since a template has few cases."""


def walk_features(moves: Sequence[int], found: ArrayLike) -> Floats:
    """Summarise a walk, given the number of traces that came into view at each move."""
    steps, traces = np.array(moves, np.int64), np.asarray(found)
    places = np.vstack([(0, 0), np.array(MOVES)[steps].cumsum(axis=0)])
    turns = np.diff(steps) % len(MOVES)
    counts = [
        len(steps),
        len(steps) - len(np.unique(places @ (1, 1000))) + 1,  # Returns to a tile.
        np.count_nonzero(turns % 2),
        np.count_nonzero(turns == 2),
        np.abs(places[-1]).sum(),
        np.ptp(places, axis=0).sum(),
        traces.sum(),
        np.count_nonzero(traces),
        np.count_nonzero(traces == 0),
        np.count_nonzero(traces > 1),
    ]
    return np.log1p(np.array(counts, np.float64))


class Discriminant:
    """Linear discriminant analysis of the answers to each template, with equal priors.

    Args:
        solved: Each case's question, the position of its answer, and the features of its walk.
    """

    def __init__(self, solved: Iterable[tuple[Question, int, Floats]]) -> None:
        rows: dict[str, dict[str, list[Floats]]] = defaultdict(lambda: defaultdict(list))
        for question, answer, features in solved:
            rows[question.name][question.choices[answer]].append(features)
        self.means: dict[str, dict[str, Floats]] = {}
        self.precisions: dict[str, Floats] = {}
        for name, classes in rows.items():
            self.means[name] = {answer: np.mean(own, axis=0) for answer, own in classes.items()}
            residuals = np.vstack([own - self.means[name][a] for a, own in classes.items()])
            covariance = residuals.T @ residuals / len(residuals)
            ridge = np.diag(SHRINKAGE * covariance.diagonal() + 1e-6)
            self.precisions[name] = np.linalg.inv(covariance + ridge).astype(np.float64)

    def choose(self, question: Question, features: Floats) -> int:
        """Return the position of the likeliest choice. One that was never right comes last."""
        means = self.means.get(question.name, {})

        def distance(choice: str) -> float:
            if choice not in means:
                return np.inf
            gap = features - means[choice]
            return float(gap @ self.precisions[question.name] @ gap)

        return int(np.argmin([distance(choice) for choice in question.choices]))
