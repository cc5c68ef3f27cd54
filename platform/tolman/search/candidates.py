"""The hyperparameter values that tuning tries."""

import json
from typing import Any

from scipy.stats import qmc

from tolman.config.schema import Range
from tolman.core.constructors import aliases, class_of, defaults
from tolman.planning.components import AgentSpec

SAMPLER = "the default settings, then a scrambled Sobol sequence"


def candidates(spec: AgentSpec, count: int) -> list[dict[str, Any]]:
    """`count` hyperparameter candidates, as changes to the defaults; [] if nothing is tuned.

    The first is the defaults. A larger count extends the list of a smaller one, and candidates
    repeat only once the search space is exhausted.
    """
    cls = class_of(spec.component)
    # A hyperparameter keeps its dimension of the sequence when it is renamed.
    first_names = {new: old for old, new in aliases(cls).items()}
    space = sorted(spec.config.search.items(), key=lambda item: first_names.get(item[0], item[0]))
    if not space:
        return []
    settings = defaults(cls) | spec.component.settings
    default = {name: settings[name] for name, _ in space if name in settings}
    distinct: dict[str, dict[str, Any]] = {_key(default): {}}
    for point in qmc.Sobol(len(space), rng=0).random_base2(4 + count.bit_length()).tolist():
        drawn = {name: _quantile(r, u) for (name, r), u in zip(space, point, strict=True)}
        distinct.setdefault(_key(drawn), drawn)
    found = list(distinct.values())
    return [found[number % len(found)] for number in range(count)]


def _quantile(space: Range, q: float) -> Any:
    """The value that lies a fraction `q` of the way through a range, to 4 significant figures."""
    if space.choice:
        return space.choice[int(q * len(space.choice))]
    low, high = space.extremes
    if space.int_uniform:
        return low + int(q * (high - low + 1))
    value = low * (high / low) ** q if space.log_uniform else low + (high - low) * q
    rounded = float(f"{value:.4g}")
    return rounded if low < rounded < high else value


def _key(settings: dict[str, Any]) -> str:
    return json.dumps(settings, sort_keys=True, default=repr)
