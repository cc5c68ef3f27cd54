"""The successor representation as an agent."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval
from gymnasium import Space

from tolman_agents.actions import FiniteAgent, open_actions
from tolman_agents.base import Context, Episode, Step
from tolman_agents.settings import Discount, Fraction, aliases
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


@aliases(rate="learning_rate")
class SuccessorRepresentation(FiniteAgent):
    """Values are expected future occupancies of states, times the reward learned for each.

    States are observations, and a new world starts a new model.

    Args:
        variant: How occupancies are found: by TD learning ("td"), from a one-step model ("mb"), or
            by TD learning with replay ("dyna").
        learning_rate: The step size for the rewards, and for the occupancies or, in "mb", the
            policy.
        discount: The discount factor γ.
        epsilon: The probability of a random action in practice. In probes it is greedy.
        replays: Replayed transitions after each step. Only "dyna" replays.
        rest: Replayed transitions per known (state, action) pair, both after recordings and before
            the first action of an episode.
    """

    version = 1

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        variant: Literal["td", "mb", "dyna"] = "dyna",
        learning_rate: Annotated[float, Interval(gt=0, le=1)] = 0.2,
        discount: Discount = 0.85,
        epsilon: Fraction = 0.1,
        replays: Annotated[int, Ge(0)] = 10,
        rest: Annotated[int, Ge(0)] = 200,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.variant, self.learning_rate, self.discount = variant, learning_rate, discount
        self.epsilon, self.replays, self.rest = epsilon, replays, rest
        self.rested = False
        self._reset()

    def begin(self, observation: Any, context: Context) -> None:
        if context.new_world:
            self._reset()
        self.practising, self.rested = context.mode == "practice", False

    def act(self, observation: Any) -> Any:
        state = self._see(observation)
        if not self.rested:
            self._rest()
        return self.epsilon_greedy(observation, lambda: self.model.action_values(state))

    def observe(self, step: Step) -> None:
        state, arrival = self._see(step.observation), self._see(step.next_observation)
        action = self.action_set.index(step.action)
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

    def _reset(self) -> None:
        self.states = States()
        self.model = VARIANTS[self.variant](self.actions, self.learning_rate, self.discount)
