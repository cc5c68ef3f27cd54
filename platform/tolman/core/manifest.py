"""The type of `manifest.json`: how a study was made. Users get it as a plain dictionary."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic cannot check `typing`'s before Python 3.12.


class CriterionEntry(TypedDict):
    """`threshold` is None while a registration is sealed."""

    condition: str
    control: str | None
    threshold: float | None


class DifficultyEntry(TypedDict):
    """`levels` has each variant's level, the easiest first. `criteria` is empty while sealed."""

    name: str
    levels: dict[str, float]
    criteria: list[CriterionEntry]


class DiagnosticScore(TypedDict):
    agent: str
    score: float
    cells: int


class ValidationEntry(TypedDict):
    """What `tolman validate` found. `best` has the best impostor's score or gain, by criterion."""

    protocol: str
    env: str
    profile: str
    condition: str
    variant: str
    valid: bool
    solver: DiagnosticScore | None
    best: dict[str, DiagnosticScore]
    faults: NotRequired[dict[str, str]]


class Standing(TypedDict):
    """Whether a study could give `pass` in one variant and condition, and on what evidence."""

    variant: str
    condition: str
    allows_pass: bool
    note: str
    entry: ValidationEntry | None


class AboutEntry(TypedDict):
    """What the experiment says of its test, with the fields of `config.schema.About`."""

    title: str
    text: str
    worlds: str
    passing: str
    measures: dict[str, str]
    conditions: dict[str, str]


class PairingEntry(TypedDict):
    """One test on one family of worlds, with the fields of `planning.pairings.Pairing`."""

    experiment: str
    env: str
    protocol: str
    departures: list[str]
    test: dict[str, Any]
    families: dict[str, dict[str, Any]]
    worlds: int
    conditions: list[str]
    criteria: list[CriterionEntry]
    mastery: float | None
    notes: list[str]
    figure: str | None
    columns: list[str]
    varied: str | None
    about: NotRequired[AboutEntry]
    difficulty: NotRequired[DifficultyEntry | None]
    validation: NotRequired[list[Standing]]


class Winner(TypedDict):
    """The candidate that was tested. `settings` leaves out the constructor's defaults."""

    experiment: str
    env: str
    agent: str
    candidate: int
    settings: dict[str, Any]


class Usage(TypedDict):
    """What an agent tallied in one test's finished cells, those of its tuning included."""

    experiment: str
    env: str
    agent: str
    counts: dict[str, int]


class PretrainingEntry(TypedDict):
    """What an agent brought to one test's cells.

    `steps` and `cpu_seconds` are means over the pre-trainings that were tested, and
    `solver_actions` is their sum. `total_cpu_seconds` covers tuning too. `outside_weights` has the
    reasons to hold that it has some.
    """

    experiment: str
    env: str
    agent: str
    steps: int
    solver_actions: int
    cpu_seconds: float
    total_cpu_seconds: float
    outside_weights: list[str]


class PublishedEntry(TypedDict):
    """So many `cells`, `of` an agent's in one test and stage, came with the release.

    `machines` has the processor and the libraries' versions of each that ran some.
    """

    experiment: str
    env: str
    agent: str
    stage: str
    cells: int
    of: int
    machines: list[dict[str, str]]


class Failure(TypedDict):
    stage: str
    experiment: str
    env: str
    variant: str
    agent: str
    candidate: int
    seed: int
    world: int
    cell: str
    error: str


class History(TypedDict):
    """What follows from the earlier studies in the same `output_dir`."""

    created: str
    sealed_when_run: bool
    label: Literal["confirmatory", "exploratory"]
    label_reason: str
    commitment: str | None
    further_tuning: dict[str, dict[str, int]]
    earlier_tries: NotRequired[dict[str, int]]


class Manifest(History):
    """`scenes` are worlds to draw paths on, and `rows` is the length of each CSV file.

    `classes` has the digest of each class that was passed to `tolman.run`. `worlds_salt` is empty
    until a registration is revealed.
    """

    format_version: int
    id: str
    config: dict[str, Any]
    versions: dict[str, str]
    sources: dict[str, str]
    seeds: dict[str, list[tuple[int, int]]]
    pairings: list[PairingEntry]
    scenes: list[dict[str, Any]]
    winners: list[Winner]
    left_out: list[str]
    failures: list[Failure]
    usage: NotRequired[list[Usage]]
    pretraining: NotRequired[list[PretrainingEntry]]
    published: NotRequired[list[PublishedEntry]]
    sealed: NotRequired[bool]
    classes: NotRequired[dict[str, str]]
    worlds_salt: NotRequired[str]
    rows: NotRequired[dict[str, int]]


def pretraining_texts(manifest: Manifest) -> dict[tuple[str, str, str], str]:
    """What stands beside an agent's score, by experiment, env and agent. Most have nothing."""
    return {
        (e["experiment"], e["env"], e["agent"]): pretraining_text(
            e["steps"], solver=e["solver_actions"] > 0, outside=bool(e["outside_weights"])
        )
        for e in manifest.get("pretraining", ())
    }


def pretraining_text(steps: int, *, solver: bool, outside: bool) -> str:
    """Such as `50,000 steps, imitating a solver`."""
    terms = {f"{steps:,} steps": steps, "imitating a solver": solver, "unaudited weights": outside}
    return ", ".join(term for term, holds in terms.items() if holds)


def label_text(manifest: Manifest) -> str:
    """Whether the study is confirmatory or exploratory, and why."""
    return f"{manifest['label'].capitalize()}: {manifest['label_reason']}."
