"""The settings of a family that decide what lies between a place and the agent."""

import pkgutil
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import gymnasium
from annotated_types import Interval

from tolman_envs.sampling import check_choice
from tolman_envs.senses.wrappers import Egocentric, Misread, Pixels, Slip

MAX_SLIP = 0.9
"""A scripted move is repeated until it succeeds, so recordings are then ten times as long."""

Noise = Annotated[float, Interval(ge=0, le=1)]
SlipRate = Annotated[float, Interval(ge=0, le=MAX_SLIP)]
Aliasing = Annotated[float, Interval(ge=0, le=1)]
Explored = Annotated[float, Interval(gt=0, le=1)]
View = Literal["allocentric", "egocentric", "pixels"]


@dataclass(frozen=True)
class Senses:
    """The wrappers around a grid's `Navigation`. It is false if there are none.

    Attributes:
        noise: The probability that a symbol is misread.
        slip: The probability that a move fails.
        view: `allocentric`, `egocentric` or `pixels`.
        wrapper: The `_target_` of a further Gymnasium wrapper, and any `settings`. It is outermost.
        aliasing: The share of places that keep a shared symbol. The others get a landmark.
        explored: The share of each reward-free recording that is kept. This and `aliasing` change
            a test's script, and have no wrapper.

    Raises:
        ValueError: If a setting is out of its range.
    """

    noise: float = 0.0
    slip: float = 0.0
    view: View = "allocentric"
    wrapper: dict[str, Any] | None = None
    aliasing: float = 1.0
    explored: float = 1.0

    def __post_init__(self) -> None:
        for name, value, most in (("noise", self.noise, 1), ("slip", self.slip, MAX_SLIP)):
            if not 0 <= value <= most:
                raise ValueError(f"{name} must be a probability from 0 to {most}, not {value}")
        if not (0 <= self.aliasing <= 1 and 0 < self.explored <= 1):
            raise ValueError("aliasing and explored must be shares from 0 to 1, explored above 0")
        check_choice("view", self.view, get_args(View))
        if self.wrapper is not None and self.wrapper.keys() - {"settings"} != {"_target_"}:
            raise ValueError("wrapper takes a _target_, such as my_module.Blur, and its settings")

    def __bool__(self) -> bool:
        return bool(self.changes)

    @property
    def changes(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        return {name: v for name, v in vars(self).items() if v != getattr(Senses, name)}

    def __str__(self) -> str:
        named = self.changes | ({"wrapper": self.wrapper["_target_"]} if self.wrapper else {})
        return ", ".join(f"{name}={value}" for name, value in named.items())

    def around(self, env: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
        """Return `env`, a `Navigation` on a grid, inside the wrappers."""
        if self.slip:
            env = Slip(env, self.slip)
        if self.noise:
            env = Misread(env, self.noise)
        if self.view != "allocentric":
            env = Egocentric(env) if self.view == "egocentric" else Pixels(env)
        if self.wrapper:
            cls = pkgutil.resolve_name(self.wrapper["_target_"])
            env = cls(env, **self.wrapper.get("settings", {}))
        return env
