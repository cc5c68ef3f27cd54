"""A study's plan: who meets which test in which worlds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import cycle, product
from pathlib import Path
from typing import Any, Literal

from tolman.config.schema import Config
from tolman.core.cell import RUNNER, Cell, Component, Job, hash_of
from tolman.core.identity import source_hash
from tolman.errors import InputError
from tolman.planning.components import AgentSpec, check_targets, enter
from tolman.planning.pairings import Pairing, at_home, pair_up
from tolman.planning.registration import Registration
from tolman.planning.support import filter_agents, left_out
from tolman_experiments.seeds import Seeds

HOME_SEEDS = 5

MOST_CELLS = 100_000
"""In one study. The driver holds the record of every cell."""

_NOT_IN_ID: Any = {"settings": True, "pace": True, "resources": {"memory_gb"}}


@dataclass(frozen=True)
class Plan:
    """`homes` gives each comparator's home test, and `left_out` the comparators not entered."""

    config: Config
    pairings: tuple[Pairing, ...]
    agents: dict[str, AgentSpec]
    homes: dict[str, Pairing]
    left_out: tuple[str, ...]
    runner: str
    registration: Registration | None

    @cached_property
    def id(self) -> str:
        """Equal for equal plans and sources, wherever they are run and tracked."""
        description = {
            "size": self.config.model_dump(
                include={"seeds", "worlds", "search", "audited", "split"}
            ),
            "commitment": self.registration and self.registration.commitment,
            "pairings": sorted(
                hash_of(asdict(pairing) | {"own_config": None}) for pairing in self.pairings
            ),
            "agents": {
                name: [asdict(e.component), e.config.model_dump(exclude=_NOT_IN_ID)]
                for name, e in self.agents.items()
            },
            "homes": {
                name: asdict(home) | {"own_config": None} for name, home in self.homes.items()
            },
            "runner": self.runner,
        }
        return hash_of(description)[:12]

    @property
    def output_dir(self) -> Path:
        return self.config.output_dir

    @property
    def folder(self) -> Path:
        return self.output_dir / self.config.experiment / self.id

    def entered(self, pairing: Pairing) -> list[str]:
        """The agents whose needs it meets."""
        return [name for name, e in self.agents.items() if not pairing.lacks(e.config.needs)]

    def search_jobs(
        self, pairing: Pairing, agent: str, candidates: Sequence[Mapping[str, Any]]
    ) -> list[Job]:
        """Each candidate on the same development cells, which take the variants in turn."""
        cells = list(zip(range(self.config.search.cells), cycle(pairing.families)))
        main = replace(pairing, conditions=("main",))
        return [
            self._job("search", main, variant, agent, Seeds("dev", seed, 0), number, candidate)
            for number, candidate in enumerate(candidates)
            for seed, variant in cells
        ]

    def home_jobs(self) -> list[Job]:
        """Each comparator, with its default settings, on the test that suits it."""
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
    def size(self) -> int:
        """The number of jobs, without listing them."""
        searched = self.config.search.candidates * self.config.search.cells
        return HOME_SEEDS * sum(len(home.families) for home in self.homes.values()) + sum(
            self.config.seeds * len(pairing.families) * pairing.worlds
            + searched * bool(self.agents[name].config.search)
            for pairing in self.pairings
            for name in self.entered(pairing)
        )

    @property
    def components(self) -> list[Component]:
        """Every test, family and agent that a cell of the study may need."""
        pairings = [*self.pairings, *self.homes.values()]
        return [
            *(part for pairing in pairings for part in (pairing.test, *pairing.families.values())),
            *(spec.component for spec in self.agents.values()),
        ]

    @property
    def sources(self) -> dict[str, str]:
        """The hash of each part's code."""
        return {
            "runner": self.runner,
            **{f"tests.{p.experiment}": p.test.source for p in self.pairings},
            **{f"envs.{p.env}": f.source for p in self.pairings for f in p.families.values()},
            **{f"agents.{name}": e.component.source for name, e in self.agents.items()},
        }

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
        component, config = self.agents[agent].component, self.agents[agent].config
        settings = {**component.settings, **candidate}
        if stage == "home" and config.home:
            settings = {k: v for k, v in settings.items() if k not in config.home.ignores}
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
            cpus=config.resources.cpus,
            gpus=config.resources.gpus,
        )
        return Job(stage, pairing.experiment, pairing.env, variant, agent, number, cell)


def plan_of(
    config: Config, registration: Registration | None, overrides: Sequence[str], folder: Path
) -> Plan:
    """Check every class and setting, and only then spend time on worlds and on hashing sources."""
    check_targets(config)
    parts = registration.parts(config) if registration else [config]
    pairings = [pairing for part in parts for pairing in pair_up(part, folder)]
    config, pairings = filter_agents(config, pairings, overrides)
    wanted = {n: a.home for n, a in config.agents.items() if a.home and config.audited}
    homes = {home: at_home(home, folder) for home in set(wanted.values())}
    plan = Plan(
        config=config,
        pairings=tuple(pairings),
        agents={name: enter(name, agent) for name, agent in config.agents.items()},
        homes={name: homes[home] for name, home in wanted.items()},
        left_out=left_out(config, pairings),
        runner=source_hash(RUNNER),
        registration=registration,
    )
    if plan.size > MOST_CELLS:
        raise InputError(
            f"this study has {plan.size:,} cells, and the limit is {MOST_CELLS:,}. Lower seeds, "
            "worlds or search, or run some agents at a time and join them with tolman report"
        )
    return plan
