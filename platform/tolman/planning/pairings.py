"""Pairs each test with the families of worlds that it runs on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tolman.config.compose import compose
from tolman.config.overrides import as_overrides, chosen_files
from tolman.config.schema import Config, EnvConfig, Home, Overlay, as_plain, parse_config
from tolman.core.cell import Component
from tolman.core.constructors import build
from tolman.core.departures import definition, departures
from tolman.errors import InputError
from tolman.planning.components import identify, with_settings
from tolman.planning.criteria import Criterion, check_attainable, choose_conditions
from tolman.planning.difficulty import Difficulty, difficulty_of, with_levels
from tolman.planning.exploration import COVERAGE, NOTE, explored
from tolman.planning.outlines import Outline, outline
from tolman.planning.protocols import OWN, protocol_name
from tolman.planning.registration import FREE_KEYS
from tolman.planning.senses import senses
from tolman.planning.sizes import check_recorded_steps, check_size
from tolman_envs.sampling import SPLITS, ExhaustedError
from tolman_experiments.phases import Test


@dataclass(frozen=True)
class Pairing:
    """One test on one family of worlds.

    `families` has each variant that suits the test, and `departures` the config keys in which the
    study differs from its `protocol`.
    """

    experiment: str
    env: str
    protocol: str
    departures: tuple[str, ...]
    test: Component
    families: dict[str, Component]
    worlds: int
    conditions: tuple[str, ...]
    criteria: tuple[Criterion, ...]
    mastery: float | None
    notes: tuple[str, ...]
    about: dict[str, Any]
    figure: str | None
    columns: tuple[str, ...]
    varied: str | None
    difficulty: Difficulty | None
    offers: tuple[str, ...]
    """For agents' `needs`: the keys of an observation, and the kinds of spaces and senses."""
    own_config: dict[str, Any]
    """The keys from which this pairing alone can be planned again."""

    def lacks(self, needs: Sequence[str]) -> str:
        """The needs that are not met, as text; empty if the agent is supported."""
        return " and ".join(need for need in needs if need not in self.offers)


_NO_SENSES = (
    "it would ignore noise, slip, view and wrapper. To take them, decorate its `arms` with "
    "tolman_experiments.sensing.through_senses"
)

_PROTOCOL_KEYS = {"protocol", "test", "worlds", "conditions", "criteria", "mastery", "exploration"}
_REPORT_KEYS = {"experiment", "same_test_as", "profile", "note", "figure", "columns", "difficulty"}
_STUDY_KEYS = {"agents", "seeds", "search", "split", "audited", *FREE_KEYS}


class UnsupportedError(InputError):
    """The test does not support the family."""


def pair_up(config: Config, folder: Path) -> list[Pairing]:
    """Pair the experiment's test, or each included experiment's, with each env.

    An included experiment runs on the envs that it lists, and so is left out if it lists none.
    Without a list, it takes those of the study's that it supports, or else its own.
    """
    if not config.includes:
        if not config.envs:
            raise InputError("envs: name at least one, as in 'envs=[aliased_grid]'")
        return [_pair(config, name, env) for name, env in config.envs.items()]
    if config.mastery is not None:
        first = next(iter(config.includes))
        raise InputError(f"mastery: each test has its own, as in includes.{first}.mastery=VALUE")
    shared = config.model_dump(include={"profile", "worlds", "conditions", "dry_run"})
    shared |= {"max_recorded_steps": config.max_recorded_steps, "exploration": config.exploration}
    pairings = []
    for experiment, changes in config.includes.items():
        if changes and changes.get("envs") == []:
            chosen_files("experiment", experiment, folder, set())  # Refuses a misspelt name.
            continue
        values = shared | (changes or {})
        if config.experiment == "validation":
            values.pop("senses", None)  # Only `tolman validate` reads them.
        if whole := sorted(_STUDY_KEYS.intersection(changes or ())):
            raise InputError(
                f"includes.{experiment}.{whole[0]}: all tests of a study share this, so set "
                f"{whole[0]} itself, or run this test alone"
            )
        try:
            part = _included_config(experiment, values, folder)
            pairings += _pair_included(part, config, values.get("envs"), folder)
        except InputError as error:
            raise InputError(f"includes.{experiment}: {error}") from None
    if not pairings:
        raise InputError("includes: every experiment has envs=[], so there is nothing to run")
    return pairings


def home_pairing(home: Home, folder: Path) -> Pairing:
    """A home test as its own files define it, whatever the study's command line says."""
    pairing = pair_up(_included_config(home.experiment, {"envs": [home.env]}, folder), folder)[0]
    if len(pairing.families) > 1:
        raise InputError(f"home.env: {home.env} has variants. Name a family without any")
    return pairing


def _included_config(experiment: str, changes: Mapping[str, Any], folder: Path) -> Config:
    overrides = as_overrides({"experiment": experiment, "agents": [], **changes})
    # It goes by the name under which it is included, since its parent may be included too.
    return parse_config(compose(list(overrides), folder) | {"same_test_as": None})


def _pair_included(part: Config, whole: Config, given: Any, folder: Path) -> list[Pairing]:
    """`given` is the include's own `envs`: a list of names, changes to its own envs, or None."""
    if not part.test:
        return pair_up(part, folder)
    envs = whole.envs | whole.overlays.get(part.experiment, Overlay()).envs
    graded = part.model_copy(update={"difficulty": whole.difficulty or part.difficulty})
    if isinstance(given, list | str):
        return [_pair(graded, name, envs.get(name, own)) for name, own in part.envs.items()]
    pairings, objections = [], {}
    for name, env in envs.items():
        try:
            pairings.append(_pair(graded, name, env))
        except UnsupportedError as error:
            objections[name] = f"{error}. So {name} has its usual settings here, not the study's."
    if pairings and given:
        raise InputError(
            "envs: this test takes the study's. To change one for it alone, set "
            f"envs.{pairings[0].env}.experiments.{part.experiment}.settings.KEY=VALUE"
        )
    return pairings or [
        replace(own, notes=(*own.notes, objections[own.env])) if own.env in objections else own
        for own in pair_up(part, folder)
    ]


def _pair(config: Config, name: str, env: EnvConfig) -> Pairing:
    assert config.test is not None
    _, component = identify(config.test, "test", Test)
    test: Test = build(component)
    conditions, criteria = choose_conditions(config.criteria, config.conditions, test.conditions)
    families, reasons, offers = {}, {}, []
    alike = defaultdict(list)
    graded = with_levels(config.difficulty, env, f"envs.{name}")
    for variant, family in _variants(graded, f"envs.{name}").items():
        try:
            if objection := test.objection(built := build(family)):
                reasons[variant] = objection
            else:
                check_size(test, built, name, dry_run=config.dry_run)
                script = _checked_outline(component, family, config, test)
                families[variant] = family
                offers.append(script.offers)
                alike[script.walks].append(variant)
        except ValueError as error:
            where = f"{name} {variant}".strip()
            message = f"{config.experiment} cannot run on {where}: {error}"
            if isinstance(error, ExhaustedError):
                message += f". See test.settings and envs.{name}"
            raise InputError(message) from None
    if len(families) < (2 if config.difficulty and config.difficulty.levels else 1):
        reason = "; ".join(dict.fromkeys(reasons.values()))
        raise UnsupportedError(f"{config.experiment} cannot run on {name}: {reason}")
    check_attainable(config.criteria, config.mastery, script.fractions)
    of_variants = [
        f"Not run on {', '.join(v for v in reasons if reasons[v] == why)}: {why}."
        for why in dict.fromkeys(reasons.values())
    ]
    of_variants += [
        f"In a trial cell, {' and '.join(same)} gave the same worlds and recordings, so they may "
        "not differ in this test."
        for walks, same in alike.items()
        if walks and len(same) > 1
    ]
    sensed = {str(senses(family)) for family in families.values()}
    shared = [f"Senses: {text}." for text in sensed if text and len(sensed) == 1]
    own = definition(vars(component), config.criteria, config.mastery)
    about = as_plain(config.about)
    about["worlds"] = about["worlds"] or env.about
    columns = list(config.columns)
    if config.exploration == OWN:
        if objection := script.why_not_live:
            raise UnsupportedError(f"{config.experiment} cannot run on {name}: {objection}")
        component, shared = explored(component), [*shared, NOTE]
        columns += COVERAGE if script.walks else ()
        about["measures"] |= COVERAGE
    return Pairing(
        experiment=config.same_test_as or config.experiment,
        env=name,
        protocol=protocol_name(config, component),
        departures=departures(str(config.protocol), config.profile, own),
        test=component,
        families=families,
        worlds=config.worlds,
        conditions=conditions,
        criteria=criteria,
        mastery=config.mastery,
        notes=tuple(filter(None, (config.note, *shared, *of_variants))),
        about=about,
        figure=config.figure,
        columns=tuple(columns),
        offers=tuple(offer for offer in offers[0] if all(offer in own for own in offers)),
        varied=next(iter(graded.variants), None),
        difficulty=difficulty_of(config.difficulty, graded, families, criteria),
        own_config=as_plain(config, _PROTOCOL_KEYS | _REPORT_KEYS)
        | {"envs": {name: as_plain(env)}, "about": about},
    )


def _checked_outline(
    component: Component, family: Component, config: Config, test: Test
) -> Outline:
    """Script a cell of each split, so that worlds that cannot be generated fail now.

    Raises:
        ValueError: A cell cannot be scripted, records too many steps, or ignores the senses.
    """
    for split in SPLITS:
        script = outline(component, family, split)
        check_recorded_steps(script.recorded_steps, config)
    if config.max_recorded_steps and test.miniature() is not test:
        whole = outline(component, family, "dev", miniature=False)
        check_recorded_steps(whole.recorded_steps, config)
    if script.ignores_senses:
        raise ValueError(_NO_SENSES)
    return script


def _variants(env: EnvConfig, key: str) -> dict[str, Component]:
    cls, plain = identify(env, key, choices=env.variants)
    return {
        str(value): with_settings(plain, cls, {setting: value}, f"{key}.variants")
        for setting, values in env.variants.items()
        for value in values
    } or {"": plain}
