"""What a config may hold. The meaning and the unit of each key are beside it in conf/."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from tolman.errors import InputError, describe, suggest


def _reject_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


Whole = Annotated[int, BeforeValidator(_reject_bool)]
Count = Annotated[Whole, Field(ge=1)]
Number = Annotated[float, BeforeValidator(_reject_bool), Field(allow_inf_nan=False)]
Choices = Annotated[list[Any], Field(min_length=1)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Algorithm = Literal["sobol", "random", "optuna"]
Rule = Literal["mastery", "score"]


class Section(BaseModel):
    """Refuses unknown keys by name. A key left empty in YAML takes its default."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError(f"must hold keys and values, not {values!r}")
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values:
            if key not in valid:
                hint = f" For an argument, write settings.{key}." if "settings" in valid else ""
                raise ValueError(f"there is no key '{key}'. {suggest(key, valid)}{hint}")
        return {key: value for key, value in values.items() if value is not None}


class Range(Section):
    """The search space of one hyperparameter."""

    uniform: tuple[Number, Number] | None = None
    log_uniform: tuple[Number, Number] | None = None
    int_uniform: tuple[int, int] | None = None
    choice: Choices | None = None

    @model_validator(mode="after")
    def _one_valid_range(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError(f"needs exactly one of {', '.join(type(self).model_fields)}")
        if self.choice is None and self.extremes[0] > self.extremes[1]:
            raise ValueError("must give its lower end first")
        if self.log_uniform and self.log_uniform[0] <= 0:
            raise ValueError("log_uniform needs ends above 0")
        return self

    @property
    def extremes(self) -> list[Any]:
        """The ends of the range, or every choice."""
        return list(self.uniform or self.log_uniform or self.int_uniform or self.choice or ())


class Target(Section):
    """A class, and its constructor's keyword arguments (`settings`: an agent's hyperparameters)."""

    target: str = Field(alias="_target_")
    settings: dict[str, Any] = {}
    depends_on: Names = []
    untracked: Names = []


class Resources(Section):
    cpus: Annotated[Number, Field(gt=0)] = 1
    gpus: Annotated[Number, Field(ge=0)] = 0
    memory_gb: Annotated[Number, Field(gt=0)] | None = None

    @field_validator("cpus", "gpus")
    @classmethod
    def _fraction_or_whole(cls, count: float) -> float:
        if (count > 1 and count % 1) or 0 < count < 0.01:
            raise ValueError(f"must be a whole number, or a share from 0.01 to 1, not {count:g}")
        return count


class Home(Section):
    """The test that a baseline is known to pass, which the audit uses to check that it works.

    `ignores` lists the hyperparameters that were set for another experiment, and are unset here.
    """

    experiment: str
    env: str
    ignores: tuple[str, ...] = ()


class Pretrain(Section):
    """Steps in development worlds before any cell, and how many lie between two checkpoints."""

    steps: Annotated[Whole, Field(ge=0)]
    checkpoint_every: Count = 50_000


class AgentConfig(Target):
    search: dict[str, Range] = {}
    fork: Literal["copy", "replay"] = "copy"
    isolate: bool = False
    resources: Resources = Resources()
    home: Home | None = None
    bound: Literal["lower", "upper"] | None = None
    solves: Names = []
    attacks: Names = Field([], exclude=True)  # Only validation reads these two: no study has them.
    training_cells: Count | None = Field(None, exclude=True)
    baseline: bool = Field(True, exclude=True)  # False in a built-in file that only lets others in.
    reproduction: str | None = None
    needs_practice: bool = False
    needs: Names = []
    pace: Number | None = None
    pretrain: Pretrain | None = None
    outside_weights: bool | None = None


class EnvConfig(Target):
    about: str = Field("", exclude=True)  # A sentence on its worlds, for the report.
    variants: Annotated[dict[str, Choices], Field(max_length=1)] = {}


class DifficultyConfig(Section):
    """Levels of one setting of the family. Without `levels`, its own variants are taken.

    `falling` says that lower levels are harder. `criterion` is a score to cross, in place of the
    test's criteria.
    """

    name: str
    setting: str
    levels: list[Number] | None = None
    falling: bool = False
    criterion: Number | None = None

    @model_validator(mode="before")
    @classmethod
    def _chosen(cls, values: Any) -> Any:
        if isinstance(values, dict) and not {"name", "setting"} & values.keys():
            raise ValueError("choose one first, as in difficulty=noise")
        return values

    @field_validator("levels")
    @classmethod
    def _distinct_levels(cls, levels: list[float]) -> list[float]:
        if len(set(levels)) != len(levels) or len(levels) < 2:
            raise ValueError("must be two or more different numbers")
        return levels


class Overlay(Section):
    """The agents and envs that have values of their own for one included experiment."""

    agents: dict[str, AgentConfig] = {}
    envs: dict[str, EnvConfig] = {}


class Search(Section):
    candidates: Count
    cells: Count
    rule: Rule = "score"  # Only a registration of format 1 lacks it: conf/ has the usual default.
    algorithm: Algorithm = "sobol"
    seed: Annotated[Whole, Field(ge=0, lt=2**32)] = 0


class Cluster(Section):
    inline: bool = False
    address: str | None = None
    cpus: Count | None = None
    can_grow: bool = False

    @model_validator(mode="after")
    def _consistent_placement(self) -> Self:
        if self.address and (self.inline or self.cpus):
            raise ValueError("with an address, neither cluster=inline nor cluster.cpus applies")
        if self.can_grow and not self.address:
            raise ValueError("can_grow needs an address: the Ray that is started here cannot")
        return self


class Tracking(Section):
    uri: str | None = None
    experiment: Annotated[str, Field(min_length=1, max_length=400)] | None = None


class About(Section):
    """What a report says of a test. None of it decides a result, or a study's id.

    `passing` completes "A pass shows". `conditions` also has the controls and the variants.
    A `*` in a name stands for any text. `worlds` is by default the env's `about`.
    """

    title: str = ""
    text: str = ""
    worlds: str = ""
    passing: str = ""
    measures: dict[str, str] = {}
    conditions: dict[str, str] = {}


class Config(Section):
    experiment: str
    profile: str
    protocol: str | None = None
    same_test_as: str | None = None  # The experiment whose test this one inherits unchanged.
    test: Target | None = None
    includes: dict[str, dict[str, Any] | None] = {}
    imperfect_oracle: Names = Field([], exclude=True)  # Only validation reads it.
    about: About = Field(default_factory=About, exclude=True)  # Each pairing has it.
    note: str = ""
    figure: str | None = None
    columns: Names = []
    play: str | None = None
    criteria: dict[str, Number] = {}
    mastery: Number | None = None
    conditions: Names
    envs: dict[str, EnvConfig] = {}
    difficulty: DifficultyConfig | None = None
    agents: dict[str, AgentConfig]
    overlays: dict[str, Overlay] = {}
    seeds: Count
    worlds: Count
    search: Search
    audited: bool
    max_recorded_steps: Count | None = None
    split: Literal["dev", "test"] = "test"
    exploration: Literal["recorded", "own"] = "recorded"
    dry_run: bool = False
    cell: str | None = None
    rerun: Names = []
    baselines: Literal["run", "published"] = "run"
    timeout: Annotated[Number, Field(gt=0)]
    output_dir: Annotated[Path, BeforeValidator(str)]
    cluster: Cluster
    tracking: Tracking

    def agents_in(self, experiment: str) -> dict[str, AgentConfig]:
        """Each agent with its values for one of the study's experiments."""
        own = self.overlays.get(experiment, Overlay()).agents
        return {name: own.get(name, agent) for name, agent in self.agents.items()}

    @model_validator(mode="after")
    def _test_or_includes(self) -> Self:
        if self.includes and (self.test or self.criteria or self.protocol):
            raise ValueError(
                "test: this experiment includes others. Change one of them as in "
                f"includes.{next(iter(self.includes))}.test.settings.KEY=VALUE"
            )
        if not self.includes and not self.test:
            raise ValueError(
                "test: an experiment needs one. Does its file start with '# @package _global_'?"
            )
        return self

    @field_validator("agents", "envs", mode="before")
    @classmethod
    def _each_has_a_target(cls, entries: Any) -> Any:
        if not isinstance(entries, dict):
            return entries
        if "_target_" in entries:
            raise ValueError(
                f"the file that names {entries['_target_']} must start with the entry's name, "
                "and hold its keys below it"
            )
        known = [name for name, entry in entries.items() if "_target_" in str(entry)]
        for name, entry in entries.items():
            if isinstance(entry, dict) and name not in known and not set(entry) & _MISSPELT_TARGET:
                raise ValueError(
                    f"'{name}' is not in this study, and has no _target_. {suggest(name, known)}"
                )
        return entries


_MISSPELT_TARGET = {"target", "_target", "target_", "__target__"}


def parse_config(values: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise InputError(describe(error)) from None


def as_plain(section: Section, include: set[str] | None = None) -> dict[str, Any]:
    """As it would be written in YAML or JSON."""
    return section.model_dump(mode="json", by_alias=True, exclude_none=True, include=include)
