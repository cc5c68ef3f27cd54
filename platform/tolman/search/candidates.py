"""The hyperparameter values that tuning tries."""

import json
from typing import Any

from scipy.stats import qmc

from tolman.config.schema import Range
from tolman.core.constructors import aliases, class_of, defaults
from tolman.planning.components import AgentSpec

SAMPLER = "the default settings, then a scrambled Sobol sequence"


def candidates(spec: AgentSpec, count: int) -> list[dict[str, Any]]:
    """Each candidate's changes to the default settings; none at all if there is nothing to tune.

    A larger count extends a smaller one's list. Settings repeat only once the space is used up.
    """
    cls = class_of(spec.component)
    # A hyperparameter keeps its dimension of the sequence when it is renamed.
    first_names = {new: old for old, new in aliases(cls).items()}
    space = sorted(spec.config.search.items(), key=lambda item: first_names.get(item[0], item[0]))
    if not space:
        return []
    usual = {n: v for n, v in (defaults(cls) | spec.component.settings).items() if n in dict(space)}
    distinct: dict[str, dict[str, Any]] = {_text(usual): {}}
    for point in qmc.Sobol(len(space), rng=0).random_base2(4 + count.bit_length()).tolist():
        drawn = {name: _at(where, u) for (name, where), u in zip(space, point, strict=True)}
        distinct.setdefault(_text(drawn), drawn)
    found = list(distinct.values())
    return [found[number % len(found)] for number in range(count)]


def _at(where: Range, share: float) -> Any:
    """The value that lies this share of the way through a range, to four figures."""
    if where.choice:
        return where.choice[int(share * len(where.choice))]
    low, high = where.extremes
    if where.int_uniform:
        return low + int(share * (high - low + 1))
    value = low * (high / low) ** share if where.log_uniform else low + (high - low) * share
    rounded = float(f"{value:.4g}")
    return rounded if low < rounded < high else value


def _text(settings: dict[str, Any]) -> str:
    return json.dumps(settings, sort_keys=True, default=repr)
