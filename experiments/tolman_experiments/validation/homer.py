"""A family of impostors that head for the goal without using any earlier world's layout."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge
from gymnasium import Space

from tolman_agents.actions import action_count
from tolman_agents.base import Context, Episode, Step
from tolman_envs.grid import Tile, moved
from tolman_experiments.references import cheapest
from tolman_experiments.validation.chart import Node
from tolman_experiments.validation.diagnostic import Diagnostic

Moves = dict[tuple[Node, int], Node]

EVIDENCE = 12.0
"""The factor by which each symbol that agrees with the run makes a position likelier."""


class Homer(Diagnostic):
    """Uses the last rewarded run and the present episode, and nothing else, to find the goal.

    On a grid it integrates both paths, guesses how they lie to each other from shared symbols and
    the maze's side, and takes the shortest way that may be open. Elsewhere it takes a way that it
    has seen, or searches. It has a map of the new world, so it is an impostor only in T4.

    It spoils its control arms, by repeating one action unless the run's moves fit an earlier walk.
    That is all that it asks of earlier worlds, besides their side.

    Args:
        caution: What it expects a passage that it has not seen to cost, in steps.
        remoteness: How strongly it expects the lead-in to end far from the goal.
        climb: Off a grid, for how many steps its search keeps to the run's commonest action.
    """

    def __init__(
        self,
        observation_space: Space[Any],
        action_space: Space[Any],
        seed: int,
        *,
        caution: Annotated[float, Ge(1)] = 1.5,
        remoteness: Annotated[float, Ge(0)] = 3.0,
        climb: Annotated[int, Ge(0)] = 8,
    ) -> None:
        super().__init__(observation_space, action_space, seed)
        self.caution, self.remoteness, self.climb = caution, remoteness, climb
        self.run_symbols: dict[Node, int] = {}
        self.earlier: Episode | None = None
        self.stalling = False

    def learn(self, episodes: Sequence[Episode]) -> None:
        runs = []
        for episode in filter(len, episodes):
            if episode.rewards[-1] > 0:
                runs.append(episode)
            else:
                self.earlier = episode
        if not runs:
            return
        run, nodes = runs[-1], self._nodes(runs[-1])
        self.goal, self.run_moves = nodes[-1], self._moves(runs[-1])
        self.run_symbols = dict(zip(nodes, run.observations["symbol"].tolist(), strict=True))
        self.commonest = int(np.bincount(run.actions).argmax())
        if self.on_grid:
            self.side = 1 + int(np.ptp(self._nodes(self.earlier or run), axis=0).max())
        earlier = self._moves(self.earlier) if self.earlier else {}
        self.stalling = not _fits(run.actions.tolist(), earlier)

    def begin(self, observation: Any, context: Context) -> None:
        if self.run_symbols:
            self.here: Node = (0, 0) if self.on_grid else observation["symbol"]
            self.symbols = {self.here: observation["symbol"]}
            self.moves: Moves = {}
            self.plan: list[int] = []
            self.start, self.climbs_left = None, self.climb

    def observe(self, step: Step) -> None:
        if not self.run_symbols:
            return
        here, symbol = self.here, step.next_observation["symbol"]
        there = moved(here, step.action) if self.on_grid else symbol
        if self.start is not None and symbol == step.observation["symbol"]:
            there = self.moves.get((here, step.action), here)
        self.moves[here, step.action] = self.here = there
        if there == here:
            self.plan, self.climbs_left = [], 0
        elif self.on_grid:
            self.moves[there, (step.action + 2) % 4] = here
        if there not in self.symbols and symbol in self.run_symbols.values():
            self.plan = []
        self.symbols[there] = symbol

    def rule(self, observation: Any) -> int | None:
        if not self.run_symbols:
            return None
        if self.stalling:
            return 0
        self.start = self.here if self.start is None else self.start
        self.plan = self.plan or (self._home() if self.on_grid else self._search())
        return self.plan.pop(0) if self.plan else None

    def _home(self) -> list[int]:
        """Plan across the grid, with the run placed where it most likely lies."""
        down, right = self._shift()
        run = {
            ((r + down, c + right), action): (to[0] + down, to[1] + right)
            for ((r, c), action), to in self.run_moves.items()
        }
        known = run | self.moves
        tiles = np.array([*known.values(), self.here])
        low, high = tiles.min(axis=0), tiles.max(axis=0)
        (top, left), (bottom, end) = (
            np.minimum(low, high - self.side + 1).tolist(),
            np.maximum(high, low + self.side - 1).tolist(),
        )

        def moves(tile: Tile) -> Iterable[tuple[int, Tile, float]]:
            for action in range(4):
                row, column = beyond = moved(tile, action)
                if (tile, action) in known:
                    yield action, known[tile, action], 1.0
                elif top <= row <= bottom and left <= column <= end:
                    yield action, beyond, self.caution

        return cheapest(self.here, (self.goal[0] + down, self.goal[1] + right).__eq__, moves)

    def _shift(self) -> Tile:
        """Return the likeliest offset from the run's coordinates to this episode's."""
        own, run = np.array(list(self.symbols)), np.array(list(self.run_symbols))
        first = own.max(axis=0) - run.min(axis=0) - self.side + 1
        shape = np.maximum(own.min(axis=0) - run.max(axis=0) + self.side - first, 1)
        shifts = np.indices(tuple(shape)).reshape(2, -1).T + first
        spans = np.maximum(own.max(axis=0), run.max(axis=0) + shifts)
        spans -= np.minimum(own.min(axis=0), run.min(axis=0) + shifts)
        weights = np.log(np.maximum(self.side - spans, 1)).sum(axis=1)
        weights += self.remoteness * np.log1p(abs(shifts + self.goal - self.start).sum(axis=1))

        offsets = own[:, None] - run - first
        same = np.equal.outer(list(self.symbols.values()), list(self.run_symbols.values()))
        evidence = np.where(same, np.log(EVIDENCE), -np.log(EVIDENCE))
        evidence[:, list(self.run_symbols).index(self.goal)] = -np.inf  # It has not been there.
        inside = ((offsets >= 0) & (offsets < shape)).all(axis=2)
        np.add.at(weights, offsets[inside] @ [shape[1], 1], evidence[inside])
        down, right = shifts[weights.argmax()].tolist()
        return down, right

    def _search(self) -> list[int]:
        """Take a way to the goal that has been seen, or climb, or try the nearest new action."""
        known, actions = self.run_moves | self.moves, range(action_count(self.action_space))

        def moves(node: Node) -> Iterable[tuple[int, Node, float]]:
            return ((a, known[node, a], 1.0) for a in actions if (node, a) in known)

        def untried(node: Node) -> list[int]:
            return [a for a in actions if (node, a) not in known]

        if plan := cheapest(self.here, self.goal.__eq__, moves):
            return plan
        if self.climbs_left:
            self.climbs_left -= 1
            return [self.commonest]
        if here := untried(self.here):
            return [int(self.rng.choice(here))]
        return cheapest(self.here, lambda node: bool(untried(node)), moves)

    def _nodes(self, episode: Episode) -> list[Node]:
        if self.on_grid:
            return list(accumulate(episode.actions.tolist(), moved, initial=(0, 0)))
        return list(episode.observations["symbol"].tolist())

    def _moves(self, episode: Episode) -> Moves:
        nodes, actions = self._nodes(episode), episode.actions.tolist()
        moves = dict(zip(zip(nodes, actions, strict=False), nodes[1:], strict=True))
        if self.on_grid:
            moves |= {(there, (action + 2) % 4): here for (here, action), there in moves.items()}
        return moves


def _fits(actions: list[int], moves: Moves) -> bool:
    """Whether `moves` allow the actions from some place."""
    nodes = set(moves.values())
    for action in actions:
        nodes = {moves[node, action] for node in nodes if (node, action) in moves}
    return bool(nodes)
