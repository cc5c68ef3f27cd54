"""`difficulty=`: one setting of a family at several levels, each of which is a variant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tolman.config.schema import DifficultyConfig, EnvConfig
from tolman.config.targets import find_class
from tolman.core.constructors import defaults
from tolman.errors import InputError
from tolman.planning.criteria import Criterion


@dataclass(frozen=True)
class Difficulty:
    """`levels` has each variant's level, the easiest first. Thresholds are of these `criteria`."""

    name: str
    levels: dict[str, float]
    criteria: tuple[Criterion, ...]


def with_levels(config: DifficultyConfig | None, env: EnvConfig, key: str) -> EnvConfig:
    """The env with the levels as its variants. Raises `InputError` if it cannot take them."""
    if not config or not config.levels:
        return env
    if config.setting not in defaults(find_class(env.target, key)) | env.settings | env.variants:
        raise InputError(f"difficulty={config.name}: {key} has no setting '{config.setting}'")
    if varied := env.variants.keys() - {config.setting}:
        raise InputError(
            f"difficulty={config.name}: {key} already varies '{varied.pop()}', and only one "
            "setting can vary. Take a family without variants, such as aliased_grid"
        )
    levels = sorted(config.levels, reverse=config.falling)
    return env.model_copy(update={"variants": {config.setting: [*map(_plain, levels)]}})


def difficulty_of(
    config: DifficultyConfig | None,
    env: EnvConfig,
    variants: Iterable[str],
    criteria: Sequence[Criterion],
) -> Difficulty | None:
    """The levels among the `variants` that suit the test; None if there are fewer than two."""
    if not config or config.setting not in env.variants:
        return None
    levels = {name: float(name) for name in sorted(variants, key=float, reverse=config.falling)}
    main = [c for c in criteria if c.condition == "main"]
    if config.criterion is not None:
        main = [Criterion("main", None, config.criterion)]
    if not main and config.levels:
        raise InputError("difficulty: this test has no criterion. Set difficulty.criterion=SCORE")
    return Difficulty(config.name, levels, tuple(main)) if len(levels) > 1 else None


def _plain(level: float) -> float:
    return int(level) if level.is_integer() else level
