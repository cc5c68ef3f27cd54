"""Paired differences in score: between agents under `main`, and between an agent's conditions."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from tolman.analysis.statistics import differences, estimate, holm, p_value
from tolman.analysis.tables import fewest_probes

PART = ["experiment", "env", "variant"]
SIDES = ["agent", "condition", "other_agent", "other_condition"]

Side = tuple[str, str]
"""An agent and a condition."""


def compare(results: pd.DataFrame, summary: pd.DataFrame, config: dict[str, Any]) -> pd.DataFrame:
    """All paired differences, with Holm's correction within each test and variant.

    Differences between agents are one family of hypotheses, and those between conditions another.
    """
    table = []
    for part, rows in results.groupby(PART, sort=False) if config["audited"] else ():
        judged = summary[(summary[PART] == list(part)).all(axis=1)]
        withheld = set(judged.agent[judged.verdict == "withheld"])
        agents = [name for name in rows.agent.unique() if name not in withheld]
        bounds = {name: config["agents"][name].get("bound") for name in agents}
        scores = rows.pivot(index=["seed", "world"], columns=["agent", "condition"], values="score")
        probes = {side: fewest_probes(own) for side, own in rows.groupby(["agent", "condition"])}
        for family in _families(bounds, list(rows.condition.unique())):
            samples = {}
            for a, b in family:
                if a in scores and b in scores:
                    both = scores[[a, b]].dropna()
                    samples[a, b] = differences(both[a], both[b], min(probes[a], probes[b]))
            p = [p_value(sample) for sample in samples.values()]
            for ((a, b), sample), raw, adjusted in zip(samples.items(), p, holm(p), strict=True):
                table.append((*part, *a, *b, *estimate(sample), raw, adjusted))
    return pd.DataFrame(table, columns=[*PART, *SIDES, "n", "mean", "low", "high", "p", "p_holm"])


def _families(
    bounds: dict[str, str | None], conditions: list[str]
) -> Iterator[list[tuple[Side, Side]]]:
    agents = [name for name, bound in bounds.items() if bound is None]
    lower = [name for name, bound in bounds.items() if bound == "lower"]
    yield [((b, "main"), (a, "main")) for a, b in combinations(lower + agents, 2)]
    yield [((a, "main"), (a, other)) for a in agents for other in conditions if other != "main"]
