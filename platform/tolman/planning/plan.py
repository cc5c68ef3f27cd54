"""A study's plan: which agents take which tests in which worlds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import cycle, product
from pathlib import Path
from typing import Any, Literal

from tolman.config.schema import AgentConfig, Config, as_plain
from tolman.core.cell import (
    PRETRAINER,
    RUNNER,
    STRETCHES,
    Cell,
    Component,
    Explored,
    Job,
    Pretraining,
    hash_of,
)
from tolman.core.constructors import aliases, class_of
from tolman.core.identity import source_id
from tolman.core.snapshot import Snapshot
from tolman.errors import InputError
from tolman.planning.components import AgentSpec, agent_spec, check_targets
from tolman.planning.pairings import Pairing, home_pairing, pair_up
from tolman.planning.preflight import local_cpus
from tolman.planning.pretraining import check_pretraining
from tolman.planning.registration import Registration
from tolman.planning.support import filter_agents, left_out
from tolman_agents.base import Incidental
from tolman_experiments.seeds import Seeds

HOME_SEEDS = 5

MAX_CELLS = 100_000
"""The limit for one study, since the driver holds the record of every cell in memory."""

_SIZE_KEYS = {"seeds", "worlds", "search", "audited", "split"}
_NOT_IN_ID: Any = {"settings": True, "pace": True, "resources": {"memory_gb"}}


@dataclass(frozen=True)
class Plan:
    """All that a study will run.

    `overlays` has the agents whose values differ in an included experiment, by experiment and name.
    `homes` gives each baseline's home test, and `left_out` the baselines not in the study.
    """

    config: Config
    pairings: tuple[Pairing, ...]
    agents: dict[str, AgentSpec]
    overlays: dict[tuple[str, str], AgentSpec]
    homes: dict[str, Pairing]
    left_out: tuple[str, ...]
    runner: str
    registration: Registration | None
    notices: tuple[str, ...] = ()
    """What the user should know before it runs."""

    @cached_property
    def id(self) -> str:
        """Equal for equal plans and sources, wherever they are run and tracked."""
        description = {
            "size": self.config.model_dump(include=_SIZE_KEYS),
            "commitment": self.registration and self.registration.commitment,
            "pairings": sorted(hash_of(_identity(pairing)) for pairing in self.pairings),
            "agents": {
                name: [asdict(spec.component), _deciding(spec.config)]
                for name, spec in self.specs.items()
            },
            "homes": {name: _identity(home) for name, home in self.homes.items()},
            "runner": self.runner + self.pretrainer,
        }
        if self.takes_published:  # Or it would write over the study whose cells were all run here.
            description["baselines"] = self.config.baselines
        return hash_of(description)[:12]

    @cached_property
    def pretrainer(self) -> str:
        """What identifies the code of pre-training; empty if no agent has any."""
        return source_id(PRETRAINER) if any(s.config.pretrain for s in self.specs.values()) else ""

    def pretraining(self, spec: AgentSpec) -> Pretraining | None:
        if (declared := spec.config.pretrain) and declared.steps:
            return Pretraining(declared.steps, declared.checkpoint_every, self.pretrainer)
        return None

    @property
    def recorded_config(self) -> dict[str, Any]:
        """The config as plain values, without the agents' incidental settings."""
        config = as_plain(self.config)
        for name, spec in self.agents.items():
            config["agents"][name]["settings"] = as_plain(spec.config)["settings"]
            config["agents"][name]["needs_practice"] = spec.config.needs_practice  # Or its class's.
        for (experiment, name), spec in self.overlays.items():
            own = config["overlays"][experiment]["agents"][name]
            own["settings"] = as_plain(spec.config)["settings"]
        return config

    @property
    def output_dir(self) -> Path:
        return self.config.output_dir

    @property
    def cpus(self) -> int:
        """How many its cells may use on this machine."""
        return 1 if self.config.cluster.inline else self.config.cluster.cpus or local_cpus()

    @property
    def folder(self) -> Path:
        return self.output_dir / self.config.experiment / self.id

    @property
    def workspace(self) -> Path:
        return self.output_dir / "workspace" / self.id

    def make_workspace(self) -> None:
        """Create it, if some agent takes one."""
        if any(spec.marked(Incidental.WORKSPACE) for spec in self.specs.values()):
            self.workspace.mkdir(parents=True, exist_ok=True)

    @property
    def variables(self) -> list[str]:
        """The environment variables that agents' settings name."""
        specs = self.specs.values()
        named = (s.incidental.get(name) for s in specs for name in s.marked(Incidental.VARIABLE))
        return sorted(set(filter(None, named)))

    @property
    def sealed(self) -> bool:
        """Whether the study is pre-registered and its criteria are not yet revealed."""
        return bool(self.registration and not self.registration.revealed)

    @property
    def reruns(self) -> list[str]:
        """The agents whose stored cells are run again. In a registered study the first stand."""
        return [] if self.registration else self.config.rerun

    @property
    def takes_published(self) -> bool:
        """A registered study never does, even in its tuning, which picks what is tested."""
        return self.config.baselines == "published" and not self.registration

    @property
    def specs(self) -> dict[str, AgentSpec]:
        """Every agent, and each of its per-experiment versions, by config key."""
        return {f"agents.{name}": spec for name, spec in self.agents.items()} | {
            f"agents.{name}.experiments.{e}": spec for (e, name), spec in self.overlays.items()
        }

    @property
    def snapshots(self) -> dict[str, Snapshot]:
        """The classes that were passed to `tolman.run`, by their agents' names."""
        return {n: s.component.snapshot for n, s in self.agents.items() if s.component.snapshot}

    def spec(self, experiment: str, agent: str) -> AgentSpec:
        """The agent with its values for one of the study's experiments."""
        return self.overlays.get((experiment, agent), self.agents[agent])

    def entered(self, pairing: Pairing) -> dict[str, AgentSpec]:
        """The agents that the pairing supports, with their values for its experiment."""
        specs = {name: self.spec(pairing.experiment, name) for name in self.agents}
        return {name: spec for name, spec in specs.items() if not pairing.lacks(spec.config.needs)}

    def search_jobs(
        self, pairing: Pairing, agent: str, number: int, candidate: Mapping[str, Any]
    ) -> list[Job]:
        """Every candidate has the same development cells, which take the variants in turn."""
        main = replace(pairing, conditions=("main",))
        return [
            self._job("search", main, variant, agent, Seeds("dev", seed, 0), number, candidate)
            for seed, variant in zip(range(self.config.search.cells), cycle(pairing.families))
        ]

    def home_jobs(self) -> list[Job]:
        """Each baseline, with its default hyperparameters, on the test that it is known to pass."""
        return [
            self._job("home", home, variant, agent, Seeds(self.config.split, seed, 0), 0, {})
            for agent, home in self.homes.items()
            for variant, seed in product(home.families, range(HOME_SEEDS))
        ]

    def test_jobs(
        self, pairing: Pairing, agent: str, number: int, winner: Mapping[str, Any]
    ) -> list[Job]:
        salt = self.registration.worlds_salt if self.registration else ""
        cells = product(pairing.families, range(self.config.seeds), range(pairing.worlds))
        return [
            self._job("test", pairing, variant, agent, seeds, number, winner)
            for variant, seed, world in cells
            for seeds in [Seeds(self.config.split, seed, world, salt)]
        ]

    @property
    def sizes(self) -> Counter[str]:
        """The number of jobs of each `Job.kind`, without listing them."""
        sizes = Counter({a: HOME_SEEDS * len(home.families) for a, home in self.homes.items()})
        tuning_cells = self.config.search.candidates * self.config.search.cells
        for pairing in self.pairings:
            for name, spec in self.entered(pairing).items():
                sizes[name] += self.config.seeds * len(pairing.families) * pairing.worlds
                sizes[name] += tuning_cells if spec.config.search else 0
        return sizes + self._stretches()

    def _stretches(self) -> Counter[str]:
        """There is a chain for each seed and variant of a candidate. The winner's serve twice."""
        counts: Counter[str] = Counter()
        for name, home in self.homes.items():
            if own := self.pretraining(self.agents[name]):
                counts[STRETCHES + name] += HOME_SEEDS * len(home.families) * own.stretches
        seeds, search = self.config.seeds, self.config.search
        tuned = search.candidates * search.cells - min(seeds, search.cells)
        for pairing in self.pairings:
            for name, spec in self.entered(pairing).items():
                if own := self.pretraining(spec):
                    chains = seeds * len(pairing.families) + (tuned if spec.config.search else 0)
                    counts[STRETCHES + name] += chains * own.stretches
        return counts

    @property
    def components(self) -> list[Component]:
        """Every test, family and agent that a cell of the study may need."""
        pairings = [*self.pairings, *self.homes.values()]
        return [
            *(part for pairing in pairings for part in (pairing.test, *pairing.families.values())),
            *(spec.component for spec in self.specs.values()),
        ]

    @property
    def parts(self) -> dict[str, Component]:
        """The tests, families and agents, by the names under which a manifest lists their code."""
        return {
            **{f"tests.{p.experiment}": p.test for p in self.pairings},
            **{f"envs.{p.env}": family for p in self.pairings for family in p.families.values()},
            **{key: spec.component for key, spec in self.specs.items()},
        }

    @property
    def sources(self) -> dict[str, str]:
        """What identifies each part's code and files."""
        sources = {n: ".".join([p.source, *p.inputs.values()]) for n, p in self.parts.items()}
        if isinstance(test := self.pairings[0].test, Explored):
            sources["exploration"] = test.explorer_source
        if self.pretrainer:
            sources["pretraining"] = self.pretrainer
        return {"runner": self.runner} | sources

    def _job(
        self,
        stage: Literal["search", "home", "test"],
        pairing: Pairing,
        variant: str,
        agent: str,
        seeds: Seeds,
        number: int,
        candidate: Mapping[str, Any],
    ) -> Job:
        spec = self.agents[agent] if stage == "home" else self.spec(pairing.experiment, agent)
        component, config = spec.component, spec.config
        settings = {**component.settings, **candidate}
        if stage == "home" and config.home:
            names = aliases(class_of(component))
            ignored = [names.get(name, name) for name in config.home.ignores]
            settings = {k: v for k, v in settings.items() if k not in ignored}
        incidental = dict(spec.incidental)
        for name in spec.marked(Incidental.WORKSPACE):
            folders = {"shared": str(self.workspace.parent), "own": str(self.workspace)}
            incidental[name] = folders | {"dry_run": self.config.dry_run}
        cell = Cell(
            test=pairing.test,
            family=pairing.families[variant],
            agent=replace(component, settings=settings),
            runner=self.runner,
            seeds=seeds,
            conditions=pairing.conditions,
            curves=stage == "test",
            fork=config.fork,
            isolate=config.isolate,
            cpus=float(config.resources.cpus),  # 1 and 1.0 must give one key.
            gpus=float(config.resources.gpus),
            incidental=incidental,
            pretraining=self.pretraining(spec),
        )
        memory_gb = config.resources.memory_gb
        return Job(stage, pairing.experiment, pairing.env, variant, agent, number, cell, memory_gb)


def _deciding(config: AgentConfig) -> dict[str, Any]:
    """What a study's id takes from it. Two keys count only if set, so that older ids stay."""
    values = config.model_dump(exclude=_NOT_IN_ID)
    return {k: v for k, v in values.items() if v or k not in ("pretrain", "outside_weights")}


def _identity(pairing: Pairing) -> dict[str, Any]:
    return {k: v for k, v in asdict(pairing).items() if k != "about"} | {"own_config": None}


def build_plan(
    config: Config,
    registration: Registration | None,
    overrides: Sequence[str],
    folder: Path,
    snapshots: Mapping[str, Snapshot],
) -> Plan:
    """Build the plan. Classes and settings are checked first, before worlds and hashes."""
    check_targets(config, snapshots)
    parts = registration.parts(config) if registration else [config]
    pairings = [pairing for part in parts for pairing in pair_up(part, folder)]
    config, pairings = filter_agents(config, pairings, overrides)
    overlays = {e: o for e, o in config.overlays.items() if e in {p.experiment for p in pairings}}
    config = config.model_copy(update={"overlays": overlays})
    wanted = {n: a.home for n, a in config.agents.items() if a.home and config.audited}
    homes = {home: home_pairing(home, folder) for home in set(wanted.values())}
    plan = Plan(
        config=config,
        pairings=tuple(pairings),
        agents={
            name: agent_spec(name, agent, snapshots.get(name))
            for name, agent in config.agents.items()
        },
        overlays={
            (experiment, name): agent_spec(name, agent, snapshots.get(name))
            for experiment, overlay in config.overlays.items()
            for name, agent in overlay.agents.items()
            if name in config.agents
        },
        homes={name: homes[home] for name, home in wanted.items()},
        left_out=left_out(config, pairings),
        runner=source_id(RUNNER),
        registration=registration,
    )
    for pairing in plan.pairings:
        for name, spec in plan.entered(pairing).items():
            check_pretraining(name, spec, pairing)
    for name, home in plan.homes.items():
        check_pretraining(name, plan.agents[name], home)
    if (size := plan.sizes.total()) > MAX_CELLS:
        raise InputError(
            f"this study has {size:,} cells, and the limit is {MAX_CELLS:,}. Lower seeds, "
            "worlds, search or the number of checkpoints, or run some agents at a time "
            "and join them with tolman report"
        )
    return plan
