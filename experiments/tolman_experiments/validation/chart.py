"""A map built by path integration, and localisation of a trajectory on it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from tolman_agents.base import Step
from tolman_envs.grid import moved

Node = Any
"""A tile on a grid, and elsewhere the symbol that names a place."""

Successors = Callable[[Node], dict[int, Node]]


class Percept(NamedTuple):
    """A hashable observation."""

    symbol: int
    exits: tuple[int, ...]

    @staticmethod
    def of(observation: Any) -> "Percept":
        return Percept(observation["symbol"], tuple(observation["exits"].tolist()))


@dataclass
class Trajectory:
    """An episode so far: the observation at each place, and the actions that hit no wall."""

    percepts: list[Percept]
    actions: list[int] = field(default_factory=list)

    def follow(self, step: Step) -> None:
        if step.observation["exits"][step.action]:
            self.actions.append(step.action)
            self.percepts.append(Percept.of(step.next_observation))


@dataclass
class PlaceMap:
    """The observed places and transitions. `on_grid` says whether path integration applies."""

    on_grid: bool
    percepts: dict[Node, Percept] = field(default_factory=dict)
    moves: dict[Node, dict[int, Node]] = field(default_factory=dict)
    goal: Node = None

    def add(self, trail: Trajectory, nodes: Sequence[Node]) -> None:
        """Add a trajectory, whose places are `nodes`, to the map."""
        self.percepts.update(zip(nodes, trail.percepts, strict=True))
        for here, action, there in zip(nodes, trail.actions, nodes[1:], strict=False):
            self.moves.setdefault(here, {})[action] = there

    def integrate(self, trail: Trajectory) -> list[Node]:
        """Return the trajectory's places: tiles relative to its start, or symbols off a grid."""
        if not self.on_grid:
            return [percept.symbol for percept in trail.percepts]
        return list(accumulate(trail.actions, moved, initial=(0, 0)))

    def match_percepts(self, trail: Trajectory) -> list[Node] | None:
        """Localise the trajectory where no symbol conflicts and most exits agree, if anywhere."""
        own = self.integrate(trail)
        if not self.on_grid:
            return own
        seen = dict(zip(own, trail.percepts, strict=True))
        anchors = {own[0], own[len(own) // 2]}  # Either may lie off the map.
        shifts = {
            (tile[0] - anchor[0], tile[1] - anchor[1])
            for tile, percept in self.percepts.items()
            for anchor in anchors
            if percept.symbol == seen[anchor].symbol
        }
        agreement = {shift: self._agreement(seen, shift) for shift in sorted(shifts)}
        best = max(agreement, key=agreement.__getitem__, default=None)
        if best is None or agreement[best] <= 0:
            return None
        return [(row + best[0], column + best[1]) for row, column in own]

    def match_overlap(self, trail: Trajectory) -> list[Node] | None:
        """Localise a walk that may lie mostly off the map, where most of it fits exactly."""
        own = self.integrate(trail)
        if not self.on_grid:
            return own
        seen = dict(zip(own, trail.percepts, strict=True))
        tiles = defaultdict(list)
        for tile, percept in self.percepts.items():
            tiles[percept].append(tile)
        shifts = Counter(
            (tile[0] - row, tile[1] - column)
            for (row, column), percept in seen.items()
            for tile in tiles[percept]
        )
        for (down, right), _ in shifts.most_common():
            if all(self._fits((r + down, c + right), percept) for (r, c), percept in seen.items()):
                return [(row + down, column + right) for row, column in own]
        return None

    def match_moves(self, trail: Trajectory) -> list[Node] | None:
        """Localise the trajectory by its actions alone, for when the symbols are new."""
        for start in self.moves:
            nodes = [start]
            for action in trail.actions:
                if action not in self.moves.get(nodes[-1], ()):
                    break
                nodes.append(self.moves[nodes[-1]][action])
            else:
                return nodes
        return None

    def walked(self, node: Node) -> dict[int, Node]:
        """Return the successor of `node` for each action that has been taken there."""
        return self.moves.get(node, {})

    def _fits(self, tile: Node, percept: Percept) -> bool:
        """Whether the map allows `percept` at `tile`: it shows no other, and the walls agree."""
        beside = (self.percepts.get(moved(tile, action)) for action in range(4))
        return self.percepts.get(tile, percept) == percept and all(
            other is None or other.exits[(action + 2) % 4] == percept.exits[action]
            for action, other in enumerate(beside)
        )

    def _agreement(self, seen: dict[Node, Percept], shift: tuple[int, int]) -> int:
        total = 0
        for (row, column), percept in seen.items():
            if known := self.percepts.get((row + shift[0], column + shift[1])):
                if known.symbol != percept.symbol:
                    return -1
                total += 1 + (known.exits == percept.exits)
        return total


def shortest(
    start: Node, goal: Node, successors: Successors, avoid: Node = None
) -> list[int] | None:
    """Return the actions of a shortest path that does not visit `avoid`, or None."""
    queue: deque[tuple[Node, list[int]]] = deque([(start, [])])
    reached = {start, avoid}
    while queue:
        here, actions = queue.popleft()
        if here == goal:
            return actions
        for action, there in successors(here).items():
            if there not in reached:
                reached.add(there)
                queue.append((there, [*actions, action]))
    return None
