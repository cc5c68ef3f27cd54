"""A family of impostors that recall and splice recorded sequences. They have no places."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.base import Context, Episode, Step
from tolman_experiments.mapless import MaplessSearch
from tolman_experiments.validation.diagnostic import Diagnostic
from tolman_experiments.validation.tape import NONE, Cue, Tape

Steps = Annotated[int, Ge(0)]

RUNS = 3
"""How many of the latest rewarded runs show what the goal looks like."""


class Recaller(Diagnostic):
    """Matches its last steps against the recordings, and does what came soonest before the goal.

    It drops stretches through a step that it has seen blocked. Where it recalls nothing, it
    searches as `MaplessSearch` does.

    Args:
        context: How many of its last steps should match.
        backoff: By how many steps the match may fall short, if no longer one leads to the goal.
        goal_context: How many steps must match for a recorded step to be like one of a run.
        cue: What must match besides the actions: `both`, `symbols`, `exits` or `nothing`.
        backwards: Whether it also reads the recordings backwards, with each move inverted.
        splice: Whether it also heads for any step of a rewarded run, and follows that from there.
        commit: Whether it follows a stretch to its end, instead of choosing anew at each step.
        horizon: The most steps to the goal that it trusts.
        patience: How often in an episode it recalls one action in one spot.
        lead_in: How its search treats the lead-in's path: `avoid`, `ignore` or `retrace` it.
        habit: For how many steps its search keeps to the recordings' commonest action.
        popular: Whether its search prefers the action that most often followed its last steps.
        stall: It walks into walls unless the exploration holds this many steps of the lead-in in a
            row. That spoils its control arms. With 0 it never does.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        context: Steps = 3,
        backoff: Steps = 1,
        goal_context: Steps = 3,
        cue: Cue = "both",
        backwards: bool = True,
        splice: bool = True,
        commit: bool = False,
        horizon: Steps = 200,
        patience: Steps = 2,
        lead_in: Literal["avoid", "ignore", "retrace"] = "avoid",
        habit: Steps = 0,
        popular: bool = False,
        stall: Steps = 0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.context, self.backoff, self.goal_context = context, backoff, goal_context
        self.cue, self.backwards, self.splice, self.commit = cue, backwards, splice, commit
        self.horizon, self.patience = horizon, patience
        self.lead_in, self.habit, self.popular, self.stall = lead_in, habit, popular, stall
        self.episodes: list[Episode] = []
        self.tape: Tape | None = None

    def learn(self, episodes: Sequence[Episode]) -> None:
        self.episodes = [*self.episodes, *filter(len, episodes)]
        if not self.episodes:
            return
        self.tape = tape = Tape(self.episodes, self.cue, self.backwards, self.on_grid)
        self.remaining = np.where(tape.rewarded, 0.0, np.inf)
        for run in [episode for episode in self.episodes if episode.rewards[-1] > 0][-RUNS:]:
            matched = tape.unmatched
            arrivals = zip([NONE, *run.actions], tape.looks_of(run.observations), strict=True)
            for t, (action, look) in enumerate(arrivals):
                matched = tape.extend(matched, action, tape.looks == look)
                if self.splice or t == len(run):
                    alike = matched > min(self.goal_context, len(run))
                    self.remaining[alike] = np.minimum(self.remaining[alike], len(run) - t)
        self.unblocked = tape.steps_to(self.remaining, tape.actions == NONE)
        self.commonest = int(np.bincount(tape.actions[tape.actions != NONE]).argmax())

    def begin(self, observation: Any, context: Context) -> None:
        self.search = MaplessSearch(self.observation_space, self.action_space, 0)
        self.search.begin(observation, context)
        self.plan: list[int] = []
        self.recalled: Counter[tuple[Hashable, int]] = Counter()
        self.familiarity = self.own_steps = 0
        if self.tape:
            self.steps_to_goal, self.cuts = self.unblocked, self.tape.actions == NONE
            self.matched = self.by_symbol = self.tape.unmatched
            self._match(self.tape, NONE, observation)

    def observe(self, step: Step) -> None:
        self.search.observe(step)
        if not self.tape:
            return
        if step.observation["exits"][step.action]:
            self._match(self.tape, step.action, step.next_observation)
        else:
            here = self.by_symbol > min(self.context, max(self.by_symbol.max() - 1, 0))
            self.cuts = self.cuts | (here & (self.tape.actions == step.action))
            self.steps_to_goal = self.tape.steps_to(self.remaining, self.cuts)

    def rule(self, observation: Any) -> int | None:
        if self.familiarity < self.stall:
            return int(np.argmin(observation["exits"]))
        if not self.own_steps and self.lead_in != "avoid":
            weight = -1 if self.lead_in == "retrace" else 0
            self.search.visits = Counter(dict.fromkeys(self.search.visits, weight))
            self.search.visits[self.search.here] = 1
        self.own_steps += 1
        self.search.in_control = True
        if self.tape and not (self.plan and observation["exits"][self.plan[0]]):
            self.plan = self._recall(self.tape, observation)
        if self.plan:
            self.recalled[self.search.here, self.plan[0]] += 1
            return self.plan.pop(0)
        if self.tape and self.own_steps <= self.habit and observation["exits"][self.commonest]:
            return self.commonest
        choices = self.search.least_visited(observation)
        if self.tape and self.popular:
            followed = self.tape.actions[self.matched > min(self.context, self.matched.max() - 1)]
            return max(choices, key=lambda action: np.count_nonzero(followed == action))
        return choices[self.rng.integers(len(choices))]

    def _match(self, tape: Tape, action: int, observation: Any) -> None:
        self.matched = tape.extend(self.matched, action, tape.looks == tape.looks_of(observation))
        alike = tape.symbols == observation["symbol"]  # A block changes the exits beside it.
        self.by_symbol = tape.extend(self.by_symbol, action, alike)
        if self.stall and not self.own_steps:
            longest = self.matched[tape.explored].max(initial=0) - 1
            self.familiarity = max(self.familiarity, int(longest))

    def _recall(self, tape: Tape, observation: Any) -> list[int]:
        """Return the next actions of the best stretch, or none if no stretch matches."""
        tries = [self.recalled[self.search.here, a] for a in range(len(observation["exits"]))]
        allowed = (observation["exits"] > 0) & np.less(tries, self.patience)
        times = np.flatnonzero(self.matched > max(self.context - self.backoff, 0))
        times = times[(self.steps_to_goal[times] <= self.horizon) & allowed[tape.actions[times]]]
        if not len(times):
            return []
        times = times[self.matched[times] >= min(self.matched[times].max(), self.context + 1)]
        start = stop = int(times[self.steps_to_goal[times].argmin()])
        stop += 1
        while self.commit and self.steps_to_goal[stop] < self.remaining[stop]:
            stop += 1
        return list(tape.actions[start:stop].tolist())
