"""Chooses the best of an agent's hyperparameter candidates."""

import math
from collections import defaultdict
from statistics import fmean

from tolman.core.cell import Finished


def winner(searched: Finished) -> int:
    """The candidate with the highest mean `main` score, then mastery, then the earliest.

    A candidate without a score on some cell cannot win. If none can, the defaults (0) are used.
    """
    outcomes = defaultdict(list)
    for job, outcome in searched:
        outcomes[job.candidate].append(outcome)

    def mean(number: int, measure: str) -> float:
        value = fmean(outcome.measure(measure) for outcome in outcomes[number])
        return -math.inf if math.isnan(value) else round(value, 12)

    complete = [number for number in sorted(outcomes) if mean(number, "score") > -math.inf]
    return max(complete, key=lambda n: (mean(n, "score"), mean(n, "mastery")), default=0)
