"""STDP learns the successor representation, and a wave of spikes finds the nearest goal."""

from collections.abc import Iterator

import numpy as np

from tolman_agents.base import Context, Step
from tolman_agents.spiking import Spiking
from tolman_agents.spiking.synapses import Rule, Synapses
from tolman_envs.env import Navigation
from tolman_envs.families import Grids
from tolman_envs.walks import along, explore
from tolman_envs.world import World
from tolman_experiments.navigation import record
from tolman_experiments.validation.reproductions.finding import Finding, Source

version = 1

BONO = Source("Bono et al. 2023", "code")
PONULAK = Source("Ponulak and Hopfield 2013", "paper")

SUCCESSORS = (1.0, 0.89, 0.79, 0.70)
MAZES = 10


def quick() -> Iterator[Finding]:
    # The published figure has three decimals.
    claim = "Discount that the STDP rule implies"
    yield Finding(claim, 0.888, Rule().discount, BONO, (0.887, 0.889))

    # The published row is that of TD(λ). Its derivation drops terms of order epsp / window, which
    # raise the spiking model's fixed point by about 0.05; sampling adds up to 0.02.
    for state, (published, ours) in enumerate(zip(SUCCESSORS, _track(), strict=True), start=1):
        claim = f"Weight from state 1 to state {state} of a four-state track"
        yield Finding(claim, published, ours, BONO, (published - 0.07, published + 0.07))

    # Both claims are qualitative. Learned weights are noisy, and two inputs fire a cell sooner than
    # one, so distances that differ by a step may now and then change places. Chance is 0.5.
    rng = np.random.default_rng(0)
    worlds = [Grids(symbols=None).world(rng, "dev") for _ in range(MAZES)]
    ordered = float(np.mean([pair for world in worlds for pair in _in_order(world, rng)]))
    claim = "Share of pairs of place cells that fire in order of distance from the goal"
    yield Finding(claim, 1, ordered, PONULAK, (0.99, 1))
    nearer = float(np.mean([run for world in worlds for run in _nearer_wins(world, rng)]))
    claim = "Share of runs that end at the nearer of two goals"
    yield Finding(claim, 1, nearer, PONULAK, (0.95, 1))


def _track(runs: int = 30_000, settling: int = 100) -> list[float]:
    """The first state's weights with the authors' parameters, averaged once they have settled."""
    rng, states = np.random.default_rng(0), len(SUCCESSORS)
    synapses, rows = Synapses(Rule(), states), []
    for _ in range(runs):
        synapses.visit([(state, state) for state in range(states)], rng)
        synapses.rest()
        rows.append(synapses.row(0, states))
    return [float(weight) for weight in np.mean(rows[settling:], axis=0)]


def _trained(world: World, goals: list[int], rng: np.random.Generator) -> Spiking:
    """An agent that has explored without reward, and then stepped once into each goal."""
    task = Navigation(world, None)
    agent = Spiking(task.observation_space, task.action_space, int(rng.integers(2**31)))
    walk = record(world, explore(world, 60 * world.places, rng))
    shown = [record(world, along(world, [world.neighbours[goal][0], goal]), goal) for goal in goals]
    agent.learn([recording.episode for recording in (walk, *shown)])
    return agent


def _in_order(world: World, rng: np.random.Generator) -> list[bool]:
    """For each pair of places at different distances, whether the nearer one's cell fires first."""
    goal = int(rng.integers(world.places))
    agent = _trained(world, [goal], rng)
    looks = [Navigation(world, None, place).reset()[0] for place in range(world.places)]
    spikes = agent.plan().places[[agent.cells.see(look) for look in looks]]
    distances = world.distances(goal)
    return list((spikes[:, None] < spikes)[distances[:, None] < distances])


def _nearer_wins(world: World, rng: np.random.Generator) -> Iterator[bool]:
    """From each place that is nearer to one of two goals, whether the agent ends at that one."""
    goals = rng.choice(world.places, 2, replace=False).tolist()
    agent = _trained(world, goals, rng)
    for start, (first, second) in enumerate(zip(*map(world.distances, goals), strict=True)):
        if first != second and start not in goals:
            nearer, farther = goals if first < second else goals[::-1]
            task = Navigation(world, nearer, start, traps=[farther])
            yield _run(agent.fork(start), task) == nearer


def _run(agent: Spiking, task: Navigation) -> int:
    """The place at which a probe ends."""
    observation, _ = task.reset()
    agent.begin(observation, Context("probe", False, task.world.places))
    for _ in range(task.world.places):
        action = agent.act(observation)
        after, reward, terminated, _, _ = task.step(action)
        if terminated:
            break
        agent.observe(Step(observation, action, reward, after, False, False))
        observation = after
    return task.place
