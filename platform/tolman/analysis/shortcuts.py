"""Judges a test by its diagnostic agents: solvers must pass it, and impostors fail outright."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from tolman.analysis.contrasts import contrast, judge
from tolman.analysis.statistics import Estimate
from tolman.planning.criteria import Criterion
from tolman.planning.plan import Plan
from tolman.planning.validation import Target, has_solver, is_built_in

SOLVER_SCORE = 0.9
"""The share of the oracle's score that a solver must reach."""


def margin(rows: pd.DataFrame, criteria: Sequence[Criterion]) -> float:
    """The least by which a mean exceeds its threshold. A control without rows counts as 0."""
    means: dict[Any, float] = rows.groupby("condition").score.mean().to_dict()
    return min(
        means.get(c.condition, -math.inf) - means.get(c.control, 0) - c.threshold for c in criteria
    )


@dataclass(frozen=True)
class Result:
    """One agent's scores under one judged condition. Mastery is ignored.

    `settings` has its tuned hyperparameters, and `estimates` its score or gain by criterion.
    """

    agent: str
    role: str
    settings: dict[str, Any]
    cells: int
    mean: float
    least: float
    estimates: dict[str, Estimate]
    verdict: str
    error: str | None

    @classmethod
    def of(
        cls,
        agent: str,
        role: str,
        settings: dict[str, Any],
        rows: pd.DataFrame,
        criteria: Sequence[Criterion],
        error: str | None,
    ) -> Self:
        scores = rows.score[rows.condition == criteria[0].condition]
        error = error or (None if len(scores) else "no probe gave it a `score`")
        judged = not error and role != "oracle"
        estimates = {c.name: contrast(rows, c) for c in criteria if judged}
        verdict = judge(rows, criteria) if judged else ""
        summary = len(scores), float(scores.mean()), float(scores.min())
        return cls(agent, role, settings, *summary, estimates, verdict, error)


@dataclass(frozen=True)
class Finding:
    """What validation found for one verdict of a study. `faults` gives each a reason, by agent."""

    target: Target
    condition: str
    variant: str
    results: list[Result]
    solver: Result | None
    faults: dict[str, str]

    @property
    def title(self) -> str:
        named = [self.variant, "" if self.condition == "main" else self.condition]
        return ", ".join(filter(None, [self.target.title, *named]))

    @property
    def criteria(self) -> list[Criterion]:
        return [c for c in self.target.pairing.criteria if c.condition == self.condition]

    def best(self, criterion: Criterion) -> Result | None:
        """The impostor with the highest score, or gain, under this criterion."""
        impostors = [r for r in self.results if r.role == "impostor" and r.estimates]
        return max(impostors, key=lambda r: r.estimates[criterion.name].mean, default=None)


def assess(
    plan: Plan, target: Target, condition: str, variant: str, results: list[Result]
) -> Finding:
    """Find the faults. Where no solver is declared, one that was tried and failed is none."""
    pairing = target.pairing
    oracle = next(result for result in results if result.role == "oracle")
    declared = has_solver(plan, pairing)
    needed = SOLVER_SCORE * oracle.mean
    solvers = [r for r in results if r.role == "solver"]
    sound = [r for r in solvers if r.verdict == "pass" and r.mean >= needed]
    kept = [r for r in results if r.role != "solver" or declared or r in sound]

    def faults() -> Iterator[tuple[str, str]]:
        if is_built_in(pairing) and not declared:
            yield "solver", f"{pairing.experiment} has no solver"
        if not is_built_in(pairing) or pairing.experiment in plan.config.imperfect_oracle:
            thresholds = [c.threshold for c in pairing.criteria if c.condition == condition]
            if not oracle.mean > max(thresholds):
                yield oracle.agent, "the oracle must score above the criterion"
        elif oracle.least != 1:
            yield oracle.agent, "the oracle must score 1 in every cell"
        for r in kept:
            if r.error:
                yield r.agent, f"it failed: {r.error}"
            elif r.role == "solver" and r not in sound:
                yield r.agent, f"a solver must pass, with a score of at least {needed:.2g}"
            elif r.role == "impostor" and r.verdict != "fail":
                yield r.agent, f"an impostor must fail outright, but this is {r.verdict}"

    solver = max(sound or (solvers if declared else []), key=lambda r: r.mean, default=None)
    return Finding(target, condition, variant, kept, solver, dict(faults()))
