"""A family's senses as the platform sees them, and the same family with others."""

from dataclasses import replace
from typing import Any

from tolman.core.cell import Component
from tolman.core.constructors import build
from tolman.core.identity import source_id
from tolman_envs.senses.settings import Senses
from tolman_experiments.sensing import senses_of


def senses(family: Component) -> Senses:
    """Those that its settings ask for. A family may have a `noise` that means something else."""
    return senses_of(build(family)) if family.settings.keys() & vars(Senses()) else Senses()


def with_senses(family: Component, changes: dict[str, Any]) -> Component:
    """The family with these settings of `Senses`, and the others at their defaults."""
    kept = {name: v for name, v in family.settings.items() if name not in vars(Senses())}
    family = replace(family, settings=kept | changes)
    return replace(family, source=source_id(family.target, family.depends_on, family.wrappers))


def unimpaired(family: Component) -> Component | None:
    """The family with perfect senses, if its own only take information away from those.

    That is so for noise, slips and views. Landmarks add some, and a user's wrapper might.
    """
    own = senses(family).changes.keys()
    return with_senses(family, {}) if own and own <= {"noise", "slip", "view"} else None
