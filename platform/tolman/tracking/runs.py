"""What MLflow should hold, as plain data that the driver sends to the writer."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Point = tuple[str, float, int]
"""A metric's name, value and step."""

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]

EXPERIMENT_ID, RUN_ID = "<experiment>", "<run>"
"""In a description's links, these stand for the ids that the store gives."""

FOR_TRAINING = "workflowType=machine_learning"
"""Without this in its address, a page has the menus for language models."""

_IDENTITY = ("stage", "experiment", "env", "agent", "candidate", "seed")


@dataclass(frozen=True)
class Address:
    """Where the parent run of the study or sweep `id` is. A `uri` of None is the default store.

    `swept` has the values that tell a study from the others of its sweep.
    """

    uri: str | None
    output_dir: Path
    experiment: str
    id: str
    swept: str = ""


@dataclass(frozen=True)
class Run:
    """A run, as far as it is known. `seconds` is the time that its cells took.

    `later_metrics` and `later_tags` depend on other runs' cells too, and so are added afterwards.
    """

    name: str
    tags: dict[str, str]
    params: dict[str, str]
    metrics: list[Point] = field(default_factory=list)
    status: Status = "RUNNING"
    seconds: float = 0.0
    later_metrics: list[Point] = field(default_factory=list)
    later_tags: dict[str, str] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Empty while the run lacks cells. Each digest begins with those of earlier ones."""
        if self.status in ("RUNNING", "KILLED"):
            return ""
        later = (self.later_metrics, self.later_tags)
        own = short_hash([self.tags, self.params, self.metrics, self.status, self.seconds])
        return own + (short_hash(later) if any(later) else "")


@dataclass(frozen=True)
class Start:
    """Opens a session. `members` are the studies to nest under the parent, as in a sweep."""

    address: Address
    parent: Run
    members: tuple[Address, ...]
    variables: dict[str, str]
    working_dir: Path


@dataclass(frozen=True)
class Progress:
    """The share of the work that is done, and the parent's description meanwhile."""

    share: float
    description: str


@dataclass(frozen=True)
class View:
    """A saved view of a study's runs. `state` is what the UI keeps of its filters and charts."""

    study: str
    name: str
    state: dict[str, Any]


@dataclass(frozen=True)
class End:
    """Closes a session. With a `folder`, the work is complete and that folder is its result."""

    status: Status
    folder: Path | None = None
    description: str = ""
    tags: dict[str, str] = field(default_factory=dict)


def view_path(experiment: str, study: str, name: str, *, charts: bool = False) -> str:
    """The UI's path to a saved view."""
    query = f"viewStateShareKey={study}-{name}&compareRunsMode={'CHART' if charts else 'TABLE'}"
    return f"#/experiments/{experiment}/runs?{query}&{FOR_TRAINING}"


def identity(tags: Mapping[str, str]) -> tuple[str | None, ...]:
    """What tells a study's runs apart."""
    return tuple(map(tags.get, _IDENTITY))


def key(*parts: object) -> str:
    """Join the parts into a name that MLflow accepts. One invalid name would lose its batch."""
    given = [str(part) for part in parts if part != ""]
    cleaned = [re.sub(r"[^\w\- ]", "_", part) for part in given]
    # A hash of the original keeps apart the names that cleaning would have made equal.
    plain = cleaned == given and len(".".join(given)) <= 110
    return ".".join(cleaned)[:110] + ("" if plain else f"-{short_hash(given)[:6]}")


def params(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return settings as MLflow parameters: with valid names, and text within its limit."""
    return {key(*name.split(".")): str(value)[:6000] for name, value in settings.items()}


def short_hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
