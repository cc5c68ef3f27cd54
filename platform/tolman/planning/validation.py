"""What `tolman validate` examines: each test on each family, in each profile that differs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from tolman.config import files
from tolman.config.compose import as_overrides, compose
from tolman.config.schema import AgentConfig, Config, EnvConfig, parse_config
from tolman.core.cell import RUNNER, Component, hash_of
from tolman.core.constructors import build
from tolman.core.identity import source_id
from tolman.errors import InputError
from tolman.planning.components import AgentSpec, agent_spec, check_targets
from tolman.planning.pairings import Pairing, UnsupportedError, pair_up
from tolman.planning.plan import Plan
from tolman.planning.protocols import built_in_protocols
from tolman.planning.request import checked_config
from tolman_envs.sampling import Split
from tolman_experiments.phases import Arm, Probe, Test
from tolman_experiments.seeds import Seeds

PROFILES = ("quick", "full")

MIN_CELLS, MIN_SEEDS, MIN_CANDIDATES = 100, 5, 128
"""The least that vouches for a test. One with a single world per seed needs only the seeds."""

CLOSING_PRACTICE = "recovery"
"""The setting of built-in tests for the practice after the last probe, which no verdict reads."""

_TEST_KEYS = ("protocol", "test", "criteria", "mastery")


@dataclass(frozen=True)
class Target:
    """One test on one variant of a family.

    Attributes:
        pairings: By profile. They script the same cells, and each has just this variant.
        cells: The number on which a tuned impostor is scored.
        split: `dev`, unless the family's test split is one fixed world.
        references: The conditions in which the test brings its own agent.
        tuned_on: The same test in another profile, if impostors take their hyperparameters from it.
        doubt: Why its findings vouch for nothing; empty if they do.
    """

    pairings: dict[str, Pairing]
    cells: int
    split: Split
    references: frozenset[str]
    tuned_on: "Target | None"
    doubt: str

    @property
    def pairing(self) -> Pairing:
        return next(iter(self.pairings.values()))

    @property
    def variant(self) -> str:
        return next(iter(self.pairing.families))

    @property
    def family(self) -> Component:
        return self.pairing.families[self.variant]

    @property
    def title(self) -> str:
        where = f"{self.pairing.env} {self.variant}".strip()
        return f"{self.pairing.experiment} on {where} ({', '.join(self.pairings)})"


@dataclass(frozen=True)
class Validation:
    plan: Plan
    targets: list[Target]


def is_built_in(pairing: Pairing) -> bool:
    return pairing.protocol.partition("+")[0] in built_in_protocols()


def role(spec: AgentSpec) -> str:
    config = spec.config
    return "oracle" if config.bound == "upper" else "solver" if config.solves else "impostor"


def entered(plan: Plan, pairing: Pairing) -> dict[str, AgentSpec]:
    """The agents that have something to say. A user's test meets all that it supports."""
    specs, names = plan.entered(pairing), _names(pairing)
    if not is_built_in(pairing) and not has_solver(plan, pairing):
        return specs
    return {
        name: spec
        for name, spec in specs.items()
        if not (listed := spec.config.solves or spec.config.attacks)
        or names & set(listed)
        or not (is_built_in(pairing) or spec.config.solves)
    }


def has_solver(plan: Plan, pairing: Pairing) -> bool:
    """Whether some agent is declared to solve the test."""
    return any(_names(pairing) & set(spec.config.solves) for spec in plan.agents.values())


def _names(pairing: Pairing) -> set[str]:
    """A user's experiment that runs a built-in protocol goes by that one's name too."""
    inherited = [pairing.protocol.rpartition("-")[0]] if is_built_in(pairing) else []
    return {pairing.experiment, *inherited}


def plan_validation(overrides: Sequence[str], config_dir: Path | None = None) -> Validation:
    """Plan the validation of `experiment=NAME`, or of all that validation.yaml includes.

    Raises:
        InputError: The overrides or the files are bad, or no test has a criterion.
    """
    keyed = [(re.split(r"[.=]", word.lstrip("+~"))[0], word) for word in overrides]
    named = [word.partition("=")[2] for key, word in keyed if key == "experiment"]
    name = named[-1] if named else "validation"
    own = [word for key, word in keyed if key in _TEST_KEYS and name != "validation"]
    rest = [word for key, word in keyed if key != "experiment" and word not in own]
    envs = [word for key, word in keyed if key == "envs"]
    with files.merged(config_dir) as folder:
        # A named experiment resolves `envs` itself, since they may change a family of its own.
        shared = rest if name == "validation" else [word for word in rest if word not in envs]
        config = checked_config(compose(["experiment=validation", *shared], folder))
        check_targets(config)
        asked = config.profile if any(key == "profile" for key, _ in keyed) else None
        chosen = any(re.match(r"envs=", word) for word in envs)
        includes, families = config.includes, config.envs
        if name != "validation":
            words = [f"experiment={name}", "agents=[]", *own, *envs]
            experiment = parse_config(compose(words, folder))
            includes = {
                test: (config.includes.get(test) or {}) | (changes or {})
                for test, changes in (experiment.includes or {name: {}}).items()
            }
            chosen = bool(envs) or not includes.keys() <= config.includes.keys()
            families = experiment.envs if chosen else families
            own = [] if experiment.includes else own
        found: dict[str, Target] = {}
        for test, changes in includes.items():
            changes = dict(changes or {})
            if (listed := changes.pop("envs", None)) == [] and name == "validation":
                continue
            kept = {n: e for n, e in families.items() if chosen or not listed or n in listed}
            try:
                parts = _parts(test, changes, own, config, folder)
                pairs = list(_pair(parts, kept, folder, strict=chosen and len(includes) == 1))
                if not pairs and not chosen:
                    pairs = list(_pair(parts, next(iter(parts.values())).envs, folder, strict=True))
            except InputError as error:
                where = "" if test == name else f"includes.{test}: "
                raise InputError(f"{where}{error}") from None
            for by_profile in pairs:
                for target in _targets(by_profile, config, changes.get("worlds")):
                    if asked not in PROFILES or asked in target.pairings or "profile" in changes:
                        found.setdefault(_identity(target.pairing), target)
    if not found:
        raise InputError("there is nothing to validate: no test with a criterion suits these envs")
    targets = list(found.values())
    return Validation(_plan(config, targets), targets)


def _parts(
    test: str, changes: dict[str, Any], words: Sequence[str], config: Config, folder: Path
) -> dict[str, Config]:
    """The experiment in each profile, with the conditions that it judges and its own `worlds`."""
    usual = ["smoke"] if config.profile == "smoke" else PROFILES
    parts = {}
    for profile in [changes["profile"]] if "profile" in changes else usual:
        values = {key: value for key, value in changes.items() if key != "worlds"}
        values |= {"experiment": test, "agents": [], "profile": profile}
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
        split: Split = "test" if _has_one_test_world(test, family) else "dev"
        doubt = _doubt(config, cells >= (MIN_SEEDS if single else MIN_CELLS), set(group))
        target = Target(group, cells, split, frozenset(references), first, doubt)
        first = first or target
        yield target


def _asked(name: str, arm: Arm) -> list[str]:
    return [phase.condition or name for phase in arm.phases if isinstance(phase, Probe)]


def _has_one_test_world(test: Test, family: Any) -> bool:
    """As with a drawn map, for which development worlds cannot speak."""
    seen = set()
    for seed in range(12):
        phases = test.arms(family, Seeds("test", seed, 0, "validation "))["main"].phases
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
        pairings=tuple(t.pairing for target in targets for t in (target, target.tuned_on) if t),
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
