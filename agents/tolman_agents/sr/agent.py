"""The successor representation as an agent."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval
from gymnasium import Space

from tolman_agents.actions import action_count, highest, open_actions
from tolman_agents.base import Agent, Context, Episode, Step
from tolman_agents.settings import Discount, Fraction
from tolman_agents.sr.dyna import Dyna
from tolman_agents.sr.model import Model
from tolman_agents.sr.model_based import ModelBased
from tolman_agents.sr.td import TemporalDifference
from tolman_agents.tabular.states import States

VARIANTS: dict[str, Callable[[int, float, float], Model]] = {
    "td": TemporalDifference,
    "mb": ModelBased,
    "dyna": Dyna,
}


class SuccessorRepresentation(Agent):
    """Values are expected future occupancies of states, times the reward learned for each.

    States are observations, and a new world starts a new model. It explores with probability
    `epsilon` in practice, and is greedy in probes. Only "dyna" replays: `replays` moves after each
    step, and `rest` for each move that it knows, both after recordings and before the first choice
    of an episode.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        variant: Literal["td", "mb", "dyna"] = "dyna",
        rate: Annotated[float, Interval(gt=0, le=1)] = 0.2,
        discount: Discount = 0.85,
        epsilon: Fraction = 0.1,
        replays: Annotated[int, Ge(0)] = 10,
        rest: Annotated[int, Ge(0)] = 200,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.variant, self.rate, self.discount = variant, rate, discount
        self.epsilon, self.replays, self.rest = epsilon, replays, rest
        self.actions = action_count(action_space)
        self.exploring = self.rested = False
        self.updates = 0
        self._forget()

    def begin(self, observation: Any, context: Context) -> None:
        if context.new_world:
            self._forget()
        self.exploring, self.rested = context.mode == "practice", False

    def act(self, observation: Any) -> int:
        state = self._see(observation)
        if not self.rested:
            self._rest()
        choices = open_actions(observation, self.actions)
        if not (self.exploring and self.rng.random() < self.epsilon):
            choices = highest(choices, self.model.action_values(state)[choices])
        return int(self.rng.choice(choices))

    def observe(self, step: Step) -> None:
        state, arrival = self._see(step.observation), self._see(step.next_observation)
        action = int(step.action)
        if step.terminated and arrival == state:
            # Nothing seen tells this choice's outcome from another's, so it gets its own state.
            arrival = self.states.number(("outcome", state, action))
            self.model.see(arrival, open_actions(step.next_observation, self.actions))
        self.model.move(state, action, arrival, last=step.terminated or step.truncated)
        self.model.reward(arrival, step.reward)
        self.updates += 1 + self.model.replay(self.replays, self.rng)

    def learn(self, episodes: Sequence[Episode]) -> None:
        super().learn(episodes)
        self._rest()

    def _see(self, observation: Any) -> int:
        state = self.states.identify(observation)
        self.model.see(state, open_actions(observation, self.actions))
        return state

    def _rest(self) -> None:
        self.updates += self.model.replay(self.rest * len(self.model.moves), self.rng)
        self.rested = True

    def _forget(self) -> None:
        self.states = States()
        self.model = VARIANTS[self.variant](self.actions, self.rate, self.discount)
