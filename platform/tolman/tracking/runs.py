"""What MLflow should hold for a study, as plain data."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from operator import itemgetter
from typing import Any

import pandas as pd

from tolman.core.cell import hash_of
from tolman.core.manifest import label_text
from tolman.storage.folder import Study

Point = tuple[str, float, int]
"""A metric's name, value and step."""


@dataclass(frozen=True)
class Run:
    name: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[Point] = field(default_factory=list)
    status: str = "FINISHED"

    @property
    def digest(self) -> str:
        return hash_of(asdict(self))[:16]


def parent_metrics(study: Study) -> list[Point]:
    """Each agent's headline score."""
    rows = study.summary.query("condition == 'main' and measure == 'score'").dropna(subset="mean")
    names = rows[["experiment", "env", "variant", "agent"]].to_numpy().tolist()
    return [(key(*name), mean, 0) for name, mean in zip(names, rows["mean"], strict=True)]


def parent_tags(study: Study) -> dict[str, str]:
    """The label and the verdicts, and the label again as the run's description."""
    judged = study.summary[study.summary.verdict != ""]
    names = judged[["experiment", "env", "variant", "agent", "condition"]].to_numpy().tolist()
    return {
        "label": study.manifest["label"],
        "mlflow.note.content": f"{label_text(study.manifest)} See report.html, under Artifacts.",
    } | {key("verdict", *name): found for name, found in zip(names, judged.verdict, strict=True)}


def child_runs(study: Study) -> list[Run]:
    """A run for each hyperparameter candidate, and one for each test seed."""
    return [*_candidates(study), *_seeds(study)]


def key(*parts: object) -> str:
    """Join the parts into a name that MLflow accepts. One invalid name would lose its batch."""
    cleaned = [re.sub(r"[^\w\- ]", "_", str(part)) for part in parts if part != ""]
    # A hash of the original keeps apart the names that cleaning would have made equal.
    plain = cleaned == [str(part) for part in parts if part != ""]
    return ".".join(cleaned)[:240] + ("" if plain else f"-{hash_of(parts)[:6]}")


def params(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return settings as MLflow parameters: with valid names, and text within its limit."""
    return {key(name): str(value)[:6000] for name, value in settings.items()}


def _candidates(study: Study) -> Iterator[Run]:
    columns = ["experiment", "env", "agent", "candidate"]
    for labels, rows in study.search.groupby(columns, sort=False):
        tags = dict(zip(columns, map(str, labels), strict=True))
        means = rows[["score", "mastery"]].mean(skipna=False).dropna()
        yield Run(
            name="{agent} candidate {candidate} · {experiment} {env}".format(**tags),
            tags=tags | {"split": "dev", "stage": "search"},
            params=params(json.loads(rows.settings.iloc[0])),
            metrics=[(str(name), value, 0) for name, value in means.items()],
            status="FAILED" if rows.score.isna().any() else "FINISHED",
        )


def _seeds(study: Study) -> Iterator[Run]:
    columns = ["experiment", "env", "agent", "seed"]
    results, curves = (dict(list(t.groupby(columns))) for t in (study.results, study.curves))
    failed = {itemgetter(*columns)(f) for f in study.failures if f["stage"] == "test"}
    for winner in study.manifest["winners"]:
        for seed in range(study.manifest["config"]["seeds"]):
            labels = (winner["experiment"], winner["env"], winner["agent"], seed)
            tags = dict(zip(columns, map(str, labels), strict=True))
            yield Run(
                name="{agent} seed {seed} · {experiment} {env}".format(**tags),
                tags=tags | {"split": study.manifest["config"]["split"], "stage": "test"},
                params=params(winner["settings"]),
                metrics=[
                    *(_means(results[labels]) if labels in results else ()),
                    *(_curves(curves[labels]) if labels in curves else ()),
                ],
                status="FAILED" if labels in failed else "FINISHED",
            )


def _means(results: pd.DataFrame) -> Iterator[Point]:
    """Means over a seed's worlds. Under `main` a measure goes by its bare name."""
    for (variant, condition), rows in results.groupby(["variant", "condition"]):
        for name, mean in rows.loc[:, "score":].mean(numeric_only=True).dropna().items():
            yield key(variant, "" if condition == "main" else condition, name), mean, 0


def _curves(curves: pd.DataFrame, points: int = 20) -> Iterator[Point]:
    """At evenly spaced steps, the mean score of the episodes that ended since the last."""
    for (variant, condition, phase), rows in curves.groupby(["variant", "condition", "phase"]):
        width = -(-rows.step.max() // points)
        means = rows.groupby(-(-rows.step // width) * width).score.mean()
        name = key(variant, "" if condition == "main" else condition, phase)
        for step, mean in zip(means.index.tolist(), means, strict=True):
            yield name, mean, step
