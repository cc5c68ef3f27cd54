"""From the overrides of `tolman validate` to its targets, in each profile that differs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from tolman.config import files
from tolman.config.compose import compose
from tolman.config.overrides import as_overrides
from tolman.config.schema import AgentConfig, Config, EnvConfig, Overlay, parse_config
from tolman.core.cell import RUNNER, hash_of
from tolman.core.constructors import build
from tolman.core.identity import source_id
from tolman.errors import InputError
from tolman.planning.components import agent_spec, check_targets
from tolman.planning.outlines import capabilities
from tolman.planning.pairings import Pairing, UnsupportedError, pair_up
from tolman.planning.plan import Plan
from tolman.planning.protocols import OWN, SHORT
from tolman.planning.request import checked_config
from tolman.planning.senses import unimpaired, with_senses
from tolman.planning.validation import Target, Validation, is_built_in
from tolman_envs.sampling import ExhaustedError, Split
from tolman_experiments.phases import Arm, Probe, Test
from tolman_experiments.seeds import Seeds

PROFILES = ("quick", "full")

MIN_CELLS, MIN_SEEDS, MIN_CANDIDATES = 100, 5, 128
"""The least that vouches for a test. One with a single world per seed needs only the seeds."""

CLOSING_PRACTICE = "recovery"
"""The setting of built-in tests for the practice after the last probe, which no verdict reads."""

_TEST_KEYS = ("protocol", "test", "criteria", "mastery")
_NARROWING = ("experiment", "profile", "envs", "includes", "exploration")


@dataclass(frozen=True)
class _Request:
    """The tests to validate.

    Attributes:
        config: That of validation.yaml, with the agents and the sizes.
        includes: The values that each experiment takes from there.
        changes: The overrides of a named experiment's test and criteria.
        source: The config whose envs are used.
        chosen: Whether just those envs are wanted, or else an experiment may fall back on its own.
    """

    config: Config
    includes: dict[str, dict[str, Any]]
    changes: list[str]
    source: Config
    chosen: bool


def plan_validation(overrides: Sequence[str], config_dir: Path | None = None) -> Validation:
    """Plan the validation of `experiment=NAME`, or of all that validation.yaml includes.

    Raises:
        InputError: The overrides or the files are bad, or no test has a criterion.
    """
    found: dict[str, Target] = {}
    with files.merged(config_dir) as folder:
        request = _request(overrides, folder)
        requests = [request]
        if _takes_short_too(overrides, folder):
            requests.append(_request([*overrides, f"profile={SHORT}"], folder))
        for own, name in [(each, name) for each in requests for name in each.includes]:
            try:
                for target in _targets_of(name, own, folder):
                    found.setdefault(_identity(target.pairing), target)
            except InputError as error:
                where = f"includes.{name}: " if len(own.includes) > 1 else ""
                raise InputError(f"{where}{error}") from None
    targets, profile = list(found.values()), request.config.profile
    if profile in PROFILES and any(_key(word) == "profile" for word in overrides):
        targets = [t for t in targets if profile in t.pairings] or targets
    if not targets:
        raise InputError("there is nothing to validate: no test suits these envs")
    return Validation(_plan(request.config, targets), targets)


def _takes_short_too(overrides: Sequence[str], folder: Path) -> bool:
    """Whether all is to be validated, and validation.yaml says what that is in that profile."""
    narrowed = any(_key(word) in _NARROWING for word in overrides)
    listed = yaml.safe_load((folder / "experiment/validation.yaml").read_bytes())
    return not narrowed and SHORT in (listed.get("profiles") or ())


def _key(override: str) -> str:
    return re.split(r"[.=]", override.lstrip("+~"))[0]


def _request(overrides: Sequence[str], folder: Path) -> _Request:
    named = [word.partition("=")[2] for word in overrides if _key(word) == "experiment"]
    name = named[-1] if named else "validation"
    envs = [word for word in overrides if _key(word) == "envs"]
    changes = [word for word in overrides if _key(word) in _TEST_KEYS]
    taken = [] if name == "validation" else [*envs, *changes]
    rest = [word for word in overrides if _key(word) != "experiment" and word not in taken]
    config = checked_config(compose(["experiment=validation", *rest], folder))
    if (config.search.algorithm, config.search.seed) != ("sobol", 0):
        raise InputError(
            "search: validation tunes by successive halving, and takes no algorithm or seed"
        )
    check_targets(config, {})
    asked = config.profile in (*PROFILES, SHORT) and "profile" in map(_key, overrides)
    profile = {"profile": config.profile} if asked else {}
    usual = {
        test: (values or {}) | (profile if "profile" in (values or {}) else {})
        for test, values in config.includes.items()
    }
    if name == "validation":
        includes = {test: values for test, values in usual.items() if values.get("envs") != []}
        return _Request(config, includes, [], config, any(w.startswith("envs=") for w in envs))
    short = [f"profile={SHORT}"] if config.profile == SHORT else []  # Its worlds are smaller.
    experiment = parse_config(compose([f"experiment={name}", "agents=[]", *short, *taken], folder))
    own = experiment.includes or {name: {}}
    own = {test: values for test, values in own.items() if (values or {}).get("envs") != []}
    includes = {test: usual.get(test, {}) | (values or {}) for test, values in own.items()}
    chosen = bool(envs) or not includes.keys() <= usual.keys()
    return _Request(config, includes, changes, experiment if chosen else config, chosen)


def _targets_of(name: str, request: _Request, folder: Path) -> Iterator[Target]:
    values = dict(request.includes[name])
    listed, further = values.pop("envs", None), values.pop("senses", ())
    envs = request.source.envs | request.source.overlays.get(name, Overlay()).envs
    envs = {n: env for n, env in envs.items() if request.chosen or not listed or n in listed}
    parts = _parts(name, values, request.changes, request.config, folder)
    pairs = list(_pair(parts, envs, folder, strict=request.chosen and len(request.includes) == 1))
    if request.config.exploration == OWN:
        further = ()
        if not pairs and len(request.includes) > 1:
            return  # Such as HALMA, whose recordings nothing can replace.
    if not pairs and not request.chosen:
        own = (
            _parts(name, values | {"envs": listed}, [], request.config, folder) if listed else parts
        )
        pairs = list(_pair(parts, next(iter(own.values())).envs, folder, strict=True))
    if not request.chosen:
        pairs += [_under(changes, by_profile) for by_profile in pairs for changes in further]
    for by_profile in pairs:
        try:
            yield from _targets(by_profile, request.config, values.get("worlds"))
        except ExhaustedError as error:
            raise InputError(f"{name} cannot be scripted in every cell: {error}") from None


def _under(changes: dict[str, Any], pairings: dict[str, Pairing]) -> dict[str, Pairing]:
    return {
        profile: replace(p, families={v: with_senses(f, changes) for v, f in p.families.items()})
        for profile, p in pairings.items()
    }


def _parts(
    test: str, changes: dict[str, Any], words: Sequence[str], config: Config, folder: Path
) -> dict[str, Config]:
    """The experiment in each profile, with the conditions that it judges and its own `worlds`."""
    usual = [config.profile] if config.profile in ("smoke", SHORT) else PROFILES
    parts = {}
    for profile in [changes["profile"]] if "profile" in changes else usual:
        values = {key: value for key, value in changes.items() if key != "worlds"}
        values |= {"experiment": test, "agents": [], "profile": profile}
        values |= {"exploration": config.exploration}
        part = parse_config(compose([*as_overrides(values), *words], folder))
        if part.criteria:
            judged = {"conditions": [name.partition("-")[0] for name in part.criteria]}
            parts[profile] = part if "conditions" in changes else part.model_copy(update=judged)
    if not parts:
        raise InputError(f"{test} has no criteria, so it gives no pass that could be validated")
    return parts


def _pair(
    parts: dict[str, Config], envs: dict[str, EnvConfig], folder: Path, *, strict: bool
) -> Iterator[dict[str, Pairing]]:
    """For each variant of each env that suits the test, its pairing in each profile."""
    for name, env in envs.items():
        with suppress(*([] if strict else [UnsupportedError])):
            whole = {
                profile: pair_up(part.model_copy(update={"envs": {name: env}}), folder)[0]
                for profile, part in parts.items()
            }
            for variant in dict.fromkeys(v for p in whole.values() for v in p.families):
                yield {
                    profile: replace(pairing, families={variant: pairing.families[variant]})
                    for profile, pairing in whole.items()
                    if variant in pairing.families
                }


def _targets(pairings: dict[str, Pairing], config: Config, worlds: int | None) -> Iterator[Target]:
    alike: dict[str, dict[str, Pairing]] = {}
    for profile, pairing in pairings.items():
        alike.setdefault(_identity(pairing), {})[profile] = pairing
    first = None
    for group in alike.values():
        pairing = next(iter(group.values()))
        single = pairing.worlds == 1
        cells = config.seeds * (worlds or (1 if single else config.worlds))
        test: Test = build(pairing.test).miniature()
        family = build(*pairing.families.values())
        arms = test.arms(family, Seeds("dev", 0, 0))
        references = [c for name, arm in arms.items() if arm.reference for c in _asked(name, arm)]
        fixed = _has_one_world(test, family, "test") and not _has_one_world(test, family, "dev")
        split: Split = "test" if fixed else "dev"
        doubt = _doubt(config, cells >= (MIN_SEEDS if single else MIN_CELLS), set(group))
        own = {profile: replace(p, offers=capabilities(arms)) for profile, p in group.items()}
        target = Target(own, cells, split, frozenset(references), first, doubt)
        if not first and (perfect := unimpaired(target.family)):
            target = replace(target, tuned_on=target.with_family(perfect))
        first = target.tuned_on or target
        yield target


def _asked(name: str, arm: Arm) -> list[str]:
    return [phase.condition or name for phase in arm.phases if isinstance(phase, Probe)]


def _has_one_world(test: Test, family: Any, split: Split) -> bool:
    """A drawn map is the one test world, and development worlds cannot speak for it."""
    seen = set()
    for seed in range(12):
        phases = test.arms(family, Seeds(split, seed, 0, "validation "))["main"].phases
        seen.add(frozenset(phase.task.fingerprint for phase in phases if isinstance(phase, Probe)))
        if len(seen) > 1:
            return False
    return True


def _identity(pairing: Pairing) -> str:
    """Equal for pairings that give the same scores and verdicts."""
    test = asdict(pairing.test)
    if is_built_in(pairing):
        test["settings"].pop(CLOSING_PRACTICE, None)
    families = [asdict(family) for family in pairing.families.values()]
    return hash_of([pairing.protocol, test, families, [asdict(c) for c in pairing.criteria]])


def _doubt(config: Config, enough_cells: bool, profiles: set[str]) -> str:
    small = config.search.candidates < MIN_CANDIDATES or not enough_cells
    if small or "smoke" in {config.profile, *profiles}:
        return f"that takes {MIN_CELLS} cells and {MIN_CANDIDATES} candidates, and not `smoke`"
    usual = _usual_impostors()
    if missing := [name for name in usual if config.agents.get(name) != usual[name]]:
        return f"the built-in impostors {', '.join(missing)} were left out or changed"
    return ""


@cache
def _usual_impostors() -> dict[str, AgentConfig]:
    agents = parse_config(compose(["experiment=validation"], files.BUILT_IN)).agents
    return {name: agent for name, agent in agents.items() if not agent.solves}


def _plan(config: Config, targets: list[Target]) -> Plan:
    return Plan(
        config=config,
        pairings=tuple(
            t.pairing for target in targets for t in (target, target.tuned_on, target.decoded) if t
        ),
        agents={name: agent_spec(name, agent) for name, agent in config.agents.items()},
        overlays={
            (experiment, name): agent_spec(name, agent)
            for experiment, overlay in config.overlays.items()
            for name, agent in overlay.agents.items()
        },
        homes={},
        left_out=(),
        runner=source_id(RUNNER),
        registration=None,
    )
