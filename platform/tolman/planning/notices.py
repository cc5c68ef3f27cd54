"""What a user should know before a study runs: input that will not do what they may expect."""

import re
from collections.abc import Iterator, Sequence
from inspect import isfunction

from tolman.config.overrides import leaves, parse
from tolman.core.constructors import aliases, class_of
from tolman.planning.plan import Plan
from tolman.planning.practice import ignored_recordings

_SETTING = re.compile(r"agents\.([^.]+)\.(?:(?:experiments|profiles)\.[^.]+\.)?settings\.(\w+)")


def notices(plan: Plan, overrides: Sequence[str]) -> tuple[str, ...]:
    """Every notice for a plan that was made from these overrides."""
    given = {o.key_or_group: o.value() for o in parse(overrides) if not o.is_delete()}
    keys = [key for key, _ in leaves(given)]
    return (
        *_replaced_by_search(plan, keys),
        *_replaced_by_levels(plan, keys),
        *ignored_recordings(plan, plan.pairings),
        *_not_pretrained(plan),
    )


def _replaced_by_search(plan: Plan, keys: Sequence[str]) -> Iterator[str]:
    """A notice for each hyperparameter that the overrides set, and tuning may set again."""
    for key in keys if plan.config.search.candidates > 1 else ():
        if not (found := _SETTING.match(key)):
            continue
        agent, setting = found.groups()
        specs = [plan.entered(p)[agent] for p in plan.pairings if agent in plan.entered(p)]
        renamed = aliases(class_of(specs[0].component)) if specs else {}
        if any(renamed.get(setting, setting) in spec.config.search for spec in specs):
            yield (
                f"{found[0]} is also searched: your value is only the first candidate, and tuning "
                f"may replace it. To hold it fixed, add '~agents.{agent}.search.{setting}'"
            )


def _replaced_by_levels(plan: Plan, keys: Sequence[str]) -> Iterator[str]:
    """A notice for each family's setting that the overrides set, and `difficulty` varies."""
    if difficulty := plan.config.difficulty:
        for env in plan.config.envs:
            if (key := f"envs.{env}.settings.{difficulty.setting}") in keys:
                yield f"{key} has no effect: difficulty.levels replaces it"


def _not_pretrained(plan: Plan) -> Iterator[str]:
    """A notice for each user's agent that has its own `pretrain`, and no steps for it."""
    for name in plan.agents:
        specs = [plan.spec(pairing.experiment, name) for pairing in plan.pairings]
        method = getattr(class_of(specs[0].component), "pretrain", None)
        is_own = isfunction(method) and not method.__module__.startswith("tolman_agents.")
        if is_own and not any(spec.config.pretrain for spec in specs):
            yield (
                f"{name} has a pretrain() method, which is not called. Add "
                f"+agents.{name}.pretrain.steps=20000, say, or =0 if that is meant"
            )
