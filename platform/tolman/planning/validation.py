"""What `tolman validate` examines: each test on each family, and the agents that take it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tolman.core.cell import Component
from tolman.core.imports import is_built_in as is_ours
from tolman.planning.components import AgentSpec
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman.planning.protocols import built_in_protocols
from tolman.planning.senses import senses, unimpaired, with_senses
from tolman_envs.sampling import Split

FRONT_END = {"_target_": "tolman_experiments.validation.front_end.FrontEnd"}
"""The wrapper through which impostors take a view other than the allocentric one."""

_RESTORED = ("symbol", "exits", "discrete_observations", "compass")


@dataclass(frozen=True)
class Target:
    """One test on one variant of a family.

    Attributes:
        pairings: By profile. They script the same cells, and each has just this variant.
        cells: The number on which a tuned impostor is scored.
        split: `dev`, unless the family's test split is one fixed world.
        references: The conditions in which the test brings its own agent.
        tuned_on: The same test in another profile or with perfect senses, if impostors take their
            hyperparameters from it.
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
    def where(self) -> str:
        own = senses(self.family)
        variant = "" if self.pairing.varied in own.changes else self.variant
        return " ".join(filter(None, [self.pairing.env, variant, str(own)]))

    @property
    def title(self) -> str:
        return f"{self.pairing.experiment} on {self.where} ({', '.join(self.pairings)})"

    @cached_property
    def impaired(self) -> bool:
        """Whether its senses only take information away. No shortcut can then be any stronger."""
        return unimpaired(self.family) is not None

    @property
    def lossless(self) -> bool:
        """Whether the front end gives back exactly the cells of perfect senses."""
        return senses(self.family).changes == {"view": "pixels"}

    @cached_property
    def decoded(self) -> "Target | None":
        """The same cells behind the front end, if there is a view to decode."""
        if not self.impaired or "view" not in (own := senses(self.family).changes):
            return None
        return self.with_family(with_senses(self.family, own | {"wrapper": FRONT_END}), *_RESTORED)

    def with_family(self, family: Component, *offers: str) -> "Target":
        changes: Any = {"families": {self.variant: family}, "offers": self.pairing.offers + offers}
        return replace(self, pairings={n: replace(p, **changes) for n, p in self.pairings.items()})

    def taken_by(self, spec: AgentSpec) -> "Target":
        """Impostors get the front end, except a user's own that can do without it."""
        wanted = is_ours(spec.component.module) or self.pairing.lacks(spec.config.needs)
        return self.decoded if self.decoded and wanted and role(spec) == "impostor" else self


@dataclass(frozen=True)
class Validation:
    plan: Plan
    targets: list[Target]


def is_built_in(pairing: Pairing) -> bool:
    return pairing.protocol.partition("+")[0] in built_in_protocols()


def role(spec: AgentSpec) -> str:
    config = spec.config
    return "oracle" if config.bound == "upper" else "solver" if config.solves else "impostor"


def entered(plan: Plan, target: Target) -> dict[str, AgentSpec]:
    """The agents that have something to say. A user's test meets all that it supports."""
    pairing, names = target.pairing, _names(target.pairing)
    specs = {
        name: spec
        for name, spec in plan.entered((target.decoded or target).pairing).items()
        if not target.taken_by(spec).pairing.lacks(spec.config.needs)
        and not (target.lossless and _is_searched_for(spec))
    }
    if not is_built_in(pairing) and not has_solver(plan, pairing):
        return specs
    return {
        name: spec
        for name, spec in specs.items()
        if not (listed := spec.config.solves or spec.config.attacks)
        or names & set(listed)
        or not (is_built_in(pairing) or spec.config.solves)
    }


def _is_searched_for(spec: AgentSpec) -> bool:
    """Whether it is a built-in impostor that is tuned or trained, and so takes many cells."""
    return is_ours(spec.component.module) and bool(spec.config.search or spec.config.training_cells)


def has_solver(plan: Plan, pairing: Pairing) -> bool:
    """Whether some agent is declared to solve the test, and can take it in these worlds."""
    return any(_names(pairing) & set(spec.config.solves) for spec in plan.entered(pairing).values())


def _names(pairing: Pairing) -> set[str]:
    """A user's experiment that runs a built-in protocol goes by that one's name too."""
    inherited = [pairing.protocol.rpartition("-")[0]] if is_built_in(pairing) else []
    return {pairing.experiment, *inherited}
