"""The search for settings: which candidates are tried, and which one wins."""

import json
import math
from collections import defaultdict
from statistics import fmean
from typing import Any

from scipy.stats import qmc

from tolman.config.schema import Range
from tolman.core.cell import Finished, Outcome
from tolman.planning.components import AgentSpec

SAMPLER = "the default settings, then a scrambled Sobol sequence"


def candidates(spec: AgentSpec, count: int) -> list[dict[str, Any]]:
    """Each candidate's changes to the default settings; none at all if there is nothing to tune.

    A larger count extends a smaller one's list. Settings repeat only once the space is used up.
    """
    space = sorted(spec.config.search.items(), key=lambda item: spec.former.get(item[0], item[0]))
    if not space:
        return []
    distinct: dict[str, dict[str, Any]] = {_text(spec.defaults): {}}
    for point in qmc.Sobol(len(space), rng=0).random_base2(4 + count.bit_length()).tolist():
        drawn = {name: _at(where, u) for (name, where), u in zip(space, point, strict=True)}
        distinct.setdefault(_text(drawn), drawn)
    found = list(distinct.values())
    return [found[number % len(found)] for number in range(count)]


def winner(searched: Finished) -> int:
    """The candidate with the highest mean `main` score, then mastery, then the earliest.

    One without a score on some cell cannot win. If that is so of all, the default stands.
    """
    outcomes = defaultdict(list)
    for job, outcome in searched:
        outcomes[job.candidate].append(outcome)

    def mean(number: int, measure: str) -> float:
        value = fmean(main_measure(outcome, measure) for outcome in outcomes[number])
        return -math.inf if math.isnan(value) else round(value, 12)

    complete = [number for number in sorted(outcomes) if mean(number, "score") > -math.inf]
    return max(complete, key=lambda n: (mean(n, "score"), mean(n, "mastery")), default=0)


def main_measure(outcome: Outcome, measure: str = "score") -> float:
    """A cell's measure under `main`, averaged over any variants that it probed; NaN if none."""
    scores = outcome.record.scores if outcome.record else []
    values = [
        s.measures[measure] for s in scores if s.condition == "main" and measure in s.measures
    ]
    return fmean(values) if values else math.nan


def _at(where: Range, share: float) -> Any:
    """The value that lies this share of the way through a range, to four figures."""
    if where.choice:
        return where.choice[int(share * len(where.choice))]
    low, high = where.extremes
    if where.int_uniform:
        return low + int(share * (high - low + 1))
    value = low * (high / low) ** share if where.log_uniform else low + (high - low) * share
    rounded = float(f"{value:.4g}")
    return rounded if low < rounded < high else value


def _text(settings: dict[str, Any]) -> str:
    return json.dumps(settings, sort_keys=True, default=repr)
