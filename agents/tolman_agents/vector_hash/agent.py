"""The agent: it integrates its path, finds that path in its memory, and heads for the goal."""

from collections.abc import Hashable, Sequence
from math import log
from typing import Annotated, Any

from annotated_types import Ge, Interval, MinLen
from gymnasium import Space

from tolman_agents.actions import action_count, open_actions
from tolman_agents.base import Agent, Context, Episode, Step
from tolman_agents.settings import Count, NonNegative
from tolman_agents.tabular.observations import symbol_of
from tolman_agents.vector_hash.atlas import Atlas
from tolman_agents.vector_hash.planner import Planner, Route
from tolman_agents.vector_hash.scaffold import Scaffold
from tolman_agents.vector_hash.trail import BLOCKED, MOVES, OPEN, UNKNOWN, Look, Point, Trail


class VectorHaSH(Agent):
    """Four actions are taken to be left, up, right and down. With any other number it is random.

    An episode's grid state is known only up to its origin, which the agent infers by comparing
    what it sees with what each origin recalls. A finished episode is stored at that origin, or at
    a random one if it fits nowhere. A new world starts an empty memory, so no layout carries over.

    `periods`, `neurons`, `density` and `threshold` shape the scaffold; recall is exact for up to a
    place per hippocampal neuron. `doubt` is the chance that a recalled feature is out of date, and
    `caution` the steps that the planner expects to spend on each step across unknown ground.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        periods: Annotated[Sequence[Annotated[int, Ge(2)]], MinLen(2)] = (3, 4, 5, 7),
        neurons: Count = 400,
        density: Annotated[float, Interval(gt=0, le=1)] = 0.6,
        threshold: NonNegative = 0.5,
        doubt: Annotated[float, Interval(gt=0, lt=1)] = 0.05,
        caution: Annotated[float, Ge(1)] = 2.0,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.actions = action_count(action_space)
        self.spatial = self.actions == len(MOVES)
        self.scaffold = Scaffold(periods, neurons, density, threshold, self.rng)
        self.doubt, self.caution = doubt, caution
        self.trail = Trail()
        self.route: Route = {}
        self.origin: Point = (0, 0)
        self.in_control = False
        self.updates = 0
        self._remap()

    def learn(self, episodes: Sequence[Episode]) -> None:
        super().learn(episodes)
        self._store()

    def begin(self, observation: Any, context: Context) -> None:
        self._store()
        if context.new_world:
            self._remap()
        self.route, self.in_control = {}, False
        if self.spatial:
            self.trail.see(self._look(observation))

    def act(self, observation: Any) -> int:
        self.in_control = True
        if self.spatial:
            origin, evidence = self.atlas.locate(self.trail, self.doubt, self.last_origin)
            here = self.atlas.state(origin, self.trail.here)
            if origin != self.origin or here not in self.route or self._surprised(here):
                self.origin = origin
                self.route = self._plan(self.atlas if evidence > 0 else Atlas(self.scaffold, {}))
            if here in self.route:
                return self.route.pop(here)
        return int(self.rng.choice(open_actions(observation, self.actions)))

    def observe(self, step: Step) -> None:
        if not self.spatial:
            return
        action, look = int(step.action), self._look(step.next_observation)
        if self._moved(action, look):
            self.trail.move(action, look, step.reward > 0)
        else:
            self.trail.bump(action)

    def _remap(self) -> None:
        self.atlas = Atlas(self.scaffold, {})
        self.symbols: dict[Hashable, int] = {}
        self.last_origin: Point | None = None
        self.searched: set[Point] = set()  # The states seen since the last rewarded episode.
        self.walls_show = False

    def _look(self, observation: Any) -> Look:
        """Exits that are all open say nothing, until this world has shown one that is not."""
        exits = open_actions(observation, self.actions).tolist()
        self.walls_show |= len(exits) < self.actions
        shown = OPEN if self.walls_show else UNKNOWN
        ways = tuple(shown if action in exits else BLOCKED for action in range(self.actions))
        return Look(self.symbols.setdefault(symbol_of(observation), len(self.symbols)), ways)

    def _moved(self, action: int, look: Look) -> bool:
        """Where walls do not show, a step of its own that changes nothing has probably met one.

        A guide is trusted to keep clear of such walls.
        """
        before = self.trail.looks[self.trail.here]
        if self.walls_show:
            return before.ways[action] != BLOCKED
        if look.symbol != before.symbol or not self.in_control:
            return True
        recalled = self.atlas.recalled.get(self.atlas.state(self.origin, self.trail.here))
        return before.over(recalled).ways[action] == OPEN

    def _surprised(self, here: Point) -> bool:
        seen, recalled = self.trail.looks[self.trail.here], self.atlas.recalled.get(here)
        return seen.over(recalled) != recalled

    def _plan(self, atlas: Atlas) -> Route:
        """To a goal; failing that to unknown ground; failing that to where walls may have moved."""
        seen = {atlas.state(self.origin, at): look for at, look in self.trail.looks.items()}
        ground = atlas.recalled | {s: look.over(atlas.recalled.get(s)) for s, look in seen.items()}
        planner = Planner(ground, self.scaffold.side, self.caution)
        here = atlas.state(self.origin, self.trail.here)
        return (
            planner.to_goal(here, atlas.goals - seen.keys())
            or planner.to_any_but(here, ground)
            or planner.to_any_but(here, self.searched | seen.keys())
            or planner.to_any_but(here, seen)
        )

    def _store(self) -> None:
        """Put the finished trail in memory, where its evidence outweighs the choice of places."""
        if self.trail.looks:
            origin, evidence = self.atlas.locate(self.trail, self.doubt, self.last_origin)
            if evidence <= log(1 + len(self.atlas.recalled)):
                origin = divmod(int(self.rng.integers(self.scaffold.side**2)), self.scaffold.side)
            self.atlas, self.last_origin = self.atlas.including(self.trail, origin), origin
            self.searched.update(self.atlas.state(origin, at) for at in self.trail.looks)
            if any(self.trail.rewarded.values()):
                self.searched.clear()
            self.updates += len(self.trail.looks)
        self.trail = Trail()
