"""Event-driven simulation of spikes, compiled. Importing this module loads Numba.

Times are in milliseconds. There is no clock: each kernel goes from one spike to the next.
"""

import heapq
from math import exp, log
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

if TYPE_CHECKING:
    from tolman_agents.spiking.synapses import Rule

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

FAINT = 1e-3
"""A trace below this, a thousandth of what one spike leaves, changes no synapse."""


@compiled()
def trace(inputs: Floats, time: float, window: float) -> float:
    """What an input cell's spikes tₖ leave: x(t) = Σ exp(−(t − tₖ) / window), for tₖ < t."""
    total = 0.0
    for spike in inputs:
        if spike < time:
            total += exp((spike - time) / window)
    return total


@compiled()
def evoke(
    inputs: Floats, weight: float, teaching: float, rule: "Rule", rng: np.random.Generator
) -> tuple[float, float]:
    """Over one output cell's spikes t in a visit: Σ x(t), and Σ exp(−t / window) for older traces.

    It is a Poisson neuron of rate weight · Σₖ exp(−(t − tₖ) / epsp), so each input spike tₖ starts
    a train of its own. It also fires at the rate `teaching`, from the burst's end to the visit's.
    """
    own = lingering = 0.0
    for k in range(len(inputs) + 1):
        taught = k == len(inputs)
        expected = teaching * (rule.dwell - rule.burst) if taught else weight * rule.epsp
        elapsed = -log(1 - rng.random())  # In units of expected spikes, the intervals have mean 1.
        while elapsed < expected:
            if taught:
                time = rule.burst + elapsed / teaching
            else:
                time = inputs[k] - rule.epsp * log(1 - elapsed / expected)
            own += trace(inputs, time, rule.window)
            lingering += exp(-time / rule.window)
            elapsed -= log(1 - rng.random())
    return own, lingering


@compiled()
def potentiate(targets: Ints, weights: Floats, target: int, gain: float) -> None:
    """Add to one cell's synapse on `target`. A new synapse replaces the weakest, if stronger."""
    weakest = 0
    for j in range(len(targets)):
        if targets[j] == target:
            weights[j] += gain
            return
        if weights[j] < weights[weakest]:
            weakest = j
    if gain > weights[weakest]:
        targets[weakest], weights[weakest] = target, gain


@compiled()
def stdp(
    targets: Ints,
    weights: Floats,
    recent: Ints,
    traces: Floats,
    visits: Ints,
    rule: "Rule",
    depression: float,
    teaching: float,
    rng: np.random.Generator,
) -> None:
    """Simulate visits, each a row (input cell, taught cell), and change the synapses in place.

    Δwᵢⱼ = lr · (Σ xᵢ(t) over the spikes t of j − depression · wᵢⱼ · the spikes of i), applied as
    each visit ends. `recent` holds the input cells of the last visits, and `traces` their x.
    """
    for visit in range(len(visits)):
        cell, taught = visits[visit, 0], visits[visit, 1]
        inputs = np.empty(rng.poisson(rule.firing * rule.burst))
        for k in range(len(inputs)):
            inputs[k] = rule.burst * rng.random()

        driven = [
            (targets[cell, j], weights[cell, j], 0.0)
            for j in range(targets.shape[1])
            if weights[cell, j] > 0
        ]
        driven.append((taught, 0.0, teaching))
        for j in range(targets.shape[1]):
            weights[cell, j] *= max(0.0, 1 - rule.learning_rate * depression * len(inputs))
        for target, weight, current in driven:
            own, lingering = evoke(inputs, weight, current, rule, rng)
            potentiate(targets[cell], weights[cell], target, rule.learning_rate * own)
            for back, earlier in enumerate(recent):
                if lingering and traces[back] > FAINT:
                    gain = rule.learning_rate * traces[back] * lingering
                    potentiate(targets[earlier], weights[earlier], target, gain)

        for back in range(len(recent) - 1, 0, -1):
            recent[back] = recent[back - 1]
            traces[back] = traces[back - 1] * exp(-rule.dwell / rule.window)
        recent[0], traces[0] = cell, trace(inputs, rule.dwell, rule.window)


@compiled()
def wire(
    predicted: Ints, learned: Floats, moves: Ints, totals: Floats, places: int, actions: int
) -> tuple[Ints, Ints, Floats]:
    """The wave's synapses through these `moves`, as `first_spikes` takes them.

    Each `predicted` place excites the move with weight learned / total, and the move excites the
    place that it leaves with weight 1. Place cells are numbered first, and move cells after them.
    """
    span = np.zeros(places + places * actions + 1, np.int64)
    for move in moves:
        span[places + move] = 1
        for slot in range(learned.shape[1]):
            if learned[move, slot]:
                span[predicted[move, slot]] += 1
    for cell in range(1, len(span)):
        span[cell] += span[cell - 1]

    # Each span is filled from its end, which leaves `span` with the starts.
    targets, weights = np.empty(span[-1], np.int64), np.empty(span[-1])
    for k, move in enumerate(moves):
        cell = places + move
        span[cell] -= 1
        targets[span[cell]], weights[span[cell]] = move // actions, 1.0
        for slot in range(learned.shape[1]):
            if learned[move, slot]:
                place = predicted[move, slot]
                span[place] -= 1
                targets[span[place]], weights[span[place]] = cell, learned[move, slot] / totals[k]
    return span, targets, weights


@compiled()
def first_spikes(
    span: Ints, targets: Ints, weights: Floats, drive: Floats, threshold: float, membrane: float
) -> Floats:
    """When each leaky integrate-and-fire cell spikes, or ∞. Adaptation allows it one spike.

    membrane · dV/dt = I − V, from V = 0 and I = drive. A spike of cell i adds a lasting current
    through each of its synapses, `span[i]:span[i + 1]`. Until its next input, a cell is due to
    reach the threshold after membrane · ln((I − V) / (I − threshold)).
    """
    spikes = np.full(len(drive), np.inf)
    current, voltage, updated = drive.copy(), np.zeros(len(drive)), np.zeros(len(drive))
    due = [
        (membrane * log(drive[cell] / (drive[cell] - threshold)), cell)
        for cell in range(len(drive))
        if drive[cell] > threshold
    ]
    heapq.heapify(due)
    while due:
        now, cell = heapq.heappop(due)
        if spikes[cell] < np.inf:  # Later input made it fire before this was due.
            continue
        spikes[cell] = now
        for synapse in range(span[cell], span[cell + 1]):
            j = targets[synapse]
            if spikes[j] == np.inf:
                leak = exp((updated[j] - now) / membrane)
                voltage[j], updated[j] = current[j] + (voltage[j] - current[j]) * leak, now
                current[j] += weights[synapse]
                if current[j] > threshold:
                    wait = membrane * log((current[j] - voltage[j]) / (current[j] - threshold))
                    heapq.heappush(due, (now + wait, j))
    return spikes
