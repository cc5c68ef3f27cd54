"""The summary table: each measure's mean and interval, the contrasts, and the verdicts."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from tolman.analysis.audit import Audit
from tolman.analysis.contrasts import Verdict, cells_to_settle, contrast, judge
from tolman.analysis.statistics import estimate, scores
from tolman.analysis.tables import fewest_probes, records
from tolman.analysis.validity import may_give
from tolman.core.cell import Finished
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman_experiments.runner.records import CellRecord

GROUP = ["experiment", "env", "variant", "agent"]
COLUMNS = [*GROUP, "condition", "measure", "n", "mean", "low", "high", "verdict"]
COLUMNS += ["protocol", "cells_to_settle"]


def summarise(plan: Plan, finished: Finished, results: pd.DataFrame, audit: Audit) -> pd.DataFrame:
    measures: dict[str, dict[str, None]] = defaultdict(lambda: {"score": None})
    unpractised = set()
    for job, record in records(finished, "test"):
        config = plan.spec(job.experiment, job.agent).config
        if config.needs_practice and not _practised_first(record):
            unpractised.add((job.experiment, job.agent))
        for score in record.scores:
            measures[job.experiment].update(dict.fromkeys(score.measures))

    table = []
    for pairing in plan.pairings:
        here = results[(results.experiment == pairing.experiment) & (results.env == pairing.env)]
        for variant in here.variant.unique() if len(here) else pairing.families:
            for agent in plan.entered(pairing):
                rows = here[(here.variant == variant) & (here.agent == agent)]
                judged = plan.config.audited and plan.agents[agent].config.bound is None
                for row in _estimates(rows, pairing, list(measures[pairing.experiment])):
                    condition, measure, cells = row[:3]
                    verdict: Verdict | None = None
                    if judged and measure == "score":
                        # The cells on which an agent crashed may be those that it would have lost.
                        complete = cells == plan.config.seeds * pairing.worlds
                        withheld = audit.withholds(agent) or not complete
                        applies = (pairing.experiment, agent) not in unpractised
                        verdict = _verdict(rows, pairing, condition, withheld, applies)
                    if verdict and not may_give(verdict, plan, pairing, variant, condition):
                        verdict = "unvalidated"
                    group = (pairing.experiment, pairing.env, variant, agent)
                    # With the scores, this number would give away a sealed threshold.
                    hinted = verdict == "inconclusive" and not plan.sealed
                    criteria = [c for c in pairing.criteria if c.condition == condition]
                    needed = cells_to_settle(rows, criteria) if hinted else math.nan
                    table.append((*group, *row, verdict, pairing.protocol, needed))
    return pd.DataFrame(table, columns=COLUMNS)


def _practised_first(record: CellRecord) -> bool:
    """Whether the main arm had practice before its first probe."""
    main = next(score.arm for score in record.scores if score.condition == "main")
    phases = record.arms[main].phases
    live = [phase.kind for phase in phases if phase.kind != "replay" and phase.used]
    return live[0] == "practice"


def _estimates(
    rows: pd.DataFrame, pairing: Pairing, measures: list[str]
) -> Iterator[tuple[Any, ...]]:
    for condition in pairing.conditions:
        own = rows[rows.condition == condition]
        probes = fewest_probes(own)
        for measure in measures:
            values = own[measure].dropna()
            if len(values) or (condition, measure) == ("main", "score"):
                yield condition, measure, *estimate(scores(values, probes))
    for criterion in pairing.criteria:
        if criterion.control:
            yield criterion.name, "score", *contrast(rows, criterion)


def _verdict(
    rows: pd.DataFrame, pairing: Pairing, condition: str, withheld: bool, applies: bool
) -> Verdict | None:
    criteria = [criterion for criterion in pairing.criteria if criterion.condition == condition]
    if not criteria and condition != "main":
        return None
    if withheld:  # Even without a criterion: thresholds and comparisons go by this.
        return "withheld"
    if not criteria or not applies:
        return "not_applicable"
    own = rows[rows.condition == condition]
    if pairing.mastery is not None and "mastery" in own and own.mastery.mean() < pairing.mastery:
        return "not_learned"
    return judge(rows, criteria)
