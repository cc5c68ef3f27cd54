"""Planning speeds up learning in the Dyna maze, and prioritised sweeping saves updates.

These are Examples 8.1 and 8.4 of Sutton and Barto (2018). The book does not say when a curve or a
policy counts as optimal, so both thresholds are ours.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from tolman_agents.base import Context, Step
from tolman_agents.dyna_q import DynaQ
from tolman_envs.grid import MOVES
from tolman_experiments.validation.reproductions.finding import Finding, Source

version = 1

SOURCE = Source("Sutton and Barto 2018", "paper")
MAZE = """
.......#G
..#....#.
S.#....#.
..#......
.....#...
.........
"""
RUNS = 30

EPISODES = {0: (25, (18, 32)), 5: (5, (4, 7)), 50: (3, (2, 4))}
"""By planning steps: the published episodes to ε-optimal performance, and our tolerance."""

LEARNED = 2
"""A learning curve has levelled once the mean episode is at most this many shortest paths long."""

SAVING = (4.0, 12.5)
"""The published factor of 5 to 10, widened by a quarter for sampling error."""

NEAR_OPTIMAL = 1.2
"""A greedy policy is a solution if its path is at most this many shortest paths long."""


class Maze:
    """The Dyna maze, each tile divided into `scale` × `scale`. A move into a wall stays put."""

    def __init__(self, scale: int = 1) -> None:
        tiles = np.array([list(row) for row in MAZE.split()]).repeat(scale, 0).repeat(scale, 1)
        places = {(r, c): n for n, (r, c) in enumerate(np.argwhere(tiles != "#").tolist())}
        self.moves = [
            [places.get((row + down, column + right), place) for down, right in MOVES]
            for (row, column), place in places.items()
        ]
        self.start = next(place for at, place in places.items() if tiles[at] == "S")
        self.goals = {place for at, place in places.items() if tiles[at] == "G"}
        self.shortest, reached = 0, {self.start}
        while not reached & self.goals:
            reached = {there for place in reached for there in self.moves[place]}
            self.shortest += 1

    def agent(self, seed: int, **settings: Any) -> DynaQ:
        """An agent with the book's γ and ε, which plans only after its steps."""
        places: spaces.Space[Any] = spaces.Discrete(len(self.moves))
        actions: spaces.Space[Any] = spaces.Discrete(len(MOVES))
        return DynaQ(places, actions, seed, discount=0.95, epsilon=0.1, rest=0, **settings)

    def episode(self, agent: DynaQ) -> int:
        """Let the agent practise until it reaches the goal, and return its steps."""
        place, steps = self.start, 0
        agent.begin(place, Context("practice", False, 0))
        while place not in self.goals:
            action = agent.act(place)
            there = self.moves[place][action]
            won = there in self.goals
            agent.observe(Step(place, action, float(won), there, won, False))
            place, steps = there, steps + 1
        return steps

    def is_solved_by(self, agent: DynaQ) -> bool:
        """Whether the agent's greedy path is nearly a shortest one. It learns nothing here."""
        place = self.start
        agent.begin(place, Context("probe", False, 0))
        for _ in range(int(NEAR_OPTIMAL * self.shortest)):
            if (place := self.moves[place][agent.act(place)]) in self.goals:
                return True
        return False


def quick() -> Iterator[Finding]:
    """The learning curves of Figure 8.2."""
    maze = Maze()
    for steps, (published, tolerance) in EPISODES.items():
        settings = {"prioritised": False, "planning_steps": steps, "learning_rate": 0.1}
        agents = [maze.agent(seed, **settings) for seed in range(RUNS)]
        episodes = 1
        while np.mean([maze.episode(agent) for agent in agents]) > LEARNED * maze.shortest:
            episodes += 1
            if episodes > 2 * tolerance[1]:
                break
        claim = f"episodes to learn the Dyna maze with {steps} planning steps"
        yield Finding(claim, published, episodes, SOURCE, tolerance)


def slow() -> Iterator[Finding]:
    """Updates until a solution, summed over mazes of 47 and 188 places, with at most 5 a step."""
    mazes = [Maze(1), Maze(2)]
    uniform, prioritised = (
        sum(_updates(maze, seed, prioritised=kind) for maze in mazes for seed in range(RUNS))
        for kind in (False, True)
    )
    claim = "factor by which prioritised sweeping saves updates"
    yield Finding(claim, "5 to 10", uniform / prioritised, SOURCE, SAVING)


def _updates(maze: Maze, seed: int, *, prioritised: bool) -> int:
    """Each real step counts as an update too, even if it only computes a priority."""
    agent = maze.agent(seed, prioritised=prioritised, planning_steps=5)
    while not maze.is_solved_by(agent):
        maze.episode(agent)
    return agent.updates
