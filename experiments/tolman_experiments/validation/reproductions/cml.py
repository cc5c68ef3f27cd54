"""The Cognitive Map Learner plans near-shortest paths on a random graph of 32 nodes."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path

from tolman_agents.base import Context, Episode
from tolman_agents.cml import CognitiveMapLearner
from tolman_experiments.validation.reproductions.finding import Finding, Source

version = 1

SOURCE = Source("Stöckl, Yang and Maass 2024", "code")
NODES, WALKS, WALK_NODES = 32, 200, 32
GRAPHS = 10

# The published 7% is that of one graph and 1,000 sampled pairs. Ours is a mean over other graphs,
# so it may differ by as much as one graph does from another, which we put at five points.
EXCESS = (2.0, 12.0)


def quick() -> Iterator[Finding]:
    """Every pair of nodes, on each of several graphs."""
    taken, fewest = np.hstack([_paths(seed) for seed in range(GRAPHS)])
    reached = 100 * float(np.mean(taken < NODES))
    excess = 100 * float(taken.sum() / fewest.sum() - 1)
    yield Finding("goals reached on a 32-node graph (%)", 100.0, reached, SOURCE, (100.0, 100.0))
    yield Finding("steps beyond the shortest path (%)", 7.0, excess, SOURCE, EXCESS)


def _paths(seed: int) -> NDArray[np.float64]:
    """The steps taken and the fewest, in two rows. Action n leads to node n, if they are joined."""
    rng = np.random.default_rng(seed)
    joined = _graph(rng)
    agent = CognitiveMapLearner(
        spaces.Dict(symbol=spaces.Discrete(NODES), exits=spaces.MultiBinary(NODES)),
        spaces.Discrete(NODES),
        seed,
        dimensions=1000,
        state_learning_rate=0.1,
        move_learning_rate=0.01,
        epochs=10,
        normalise=False,
    )
    agent.learn([_walk(joined, rng) for _ in range(WALKS)])
    views = [{"symbol": node, "exits": exits} for node, exits in enumerate(joined)]

    def steps(node: int, goal: int) -> int:
        agent.goal = agent.states.identify(views[goal])
        agent.begin(views[node], Context("probe", False, NODES))
        taken = 0
        while node != goal and taken < NODES:
            node, taken = agent.act(views[node]), taken + 1
        return taken

    fewest = shortest_path(joined, unweighted=True)
    return np.array([(steps(*pair), fewest[pair]) for pair in permutations(range(NODES), 2)]).T


def _graph(rng: np.random.Generator) -> NDArray[np.bool_]:
    """A ring, in which each node has an even chance of adding an edge to a random other."""
    joined = np.roll(np.eye(NODES, dtype=np.bool_), 1, axis=1)
    nodes = np.flatnonzero(rng.random(NODES) < 0.5)
    joined[nodes, (nodes + rng.integers(2, NODES, len(nodes))) % NODES] = True
    return joined | joined.T


def _walk(joined: NDArray[np.bool_], rng: np.random.Generator) -> Episode:
    nodes = np.full(WALK_NODES, rng.integers(NODES))
    for t in range(1, WALK_NODES):
        nodes[t] = rng.choice(np.flatnonzero(joined[nodes[t - 1]]))
    return Episode(
        observations={"symbol": nodes, "exits": joined[nodes]},
        actions=nodes[1:],
        rewards=np.zeros(WALK_NODES - 1),
        action_probabilities=1 / joined[nodes[:-1]].sum(axis=1),
        terminated=False,
        new_world=False,
    )
