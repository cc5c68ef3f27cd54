"""Schema reuse: keep the transitions of an earlier world's graph, and learn new emissions.

A walk is placed on the old graph by its moves, since most states lack some of the actions, and by
its repeats, since a state looks the same at every visit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_agents.cscg.experience import Experience
from tolman_agents.cscg.graph import BUMP, LOST, Floats, Graph
from tolman_agents.cscg.model import START, Ints, distinct_rows
from tolman_agents.cscg.noise import Noise

ITERATIONS = 10
"""The most iterations of EM. It ends sooner once the likeliest states stay the same."""

PSEUDOCOUNT = 1e-3
"""What each state is taken to have emitted of each view."""

MISFITS = 2
"""A schema is of this world if it fails at no more steps than this, as a flaw in it may cause."""


class Binding(NamedTuple):
    """A schema, its state at each time, and the number of steps that contradict it."""

    schema: Graph
    states: Ints
    misfits: int


def recognised(
    schemas: Sequence[Graph], experience: Experience, noise: Noise | None = None
) -> tuple[Binding | None, int]:
    """The latest of the schemas that fit best, if any fits, and the iterations of EM taken."""
    best, spent = None, 0
    for schema in reversed(schemas):
        binding, iterations = bound(schema, experience, noise)
        spent += iterations
        if binding.misfits < (best.misfits if best else MISFITS + 1):
            best = binding
        if not binding.misfits:
            break
    return best, spent


def bound(schema: Graph, experience: Experience, noise: Noise | None = None) -> tuple[Binding, int]:
    """Learn E(view | z) by EM from a uniform start. Returns the iterations too."""
    kinds, kind = np.unique(experience.views(), axis=0, return_inverse=True)
    views, actions = kind[experience.symbols], experience.actions
    counts = np.zeros((len(kinds), schema.size))
    slips = _slips(noise, views, len(kinds)) * ~experience.endings() if noise else None
    before = None
    for iteration in range(1, ITERATIONS + 1):  # noqa: B007
        emissions = (counts + PSEUDOCOUNT) / (counts + PSEUDOCOUNT).sum(axis=0)
        if noise:
            emissions = (1 - noise.misread) * emissions + noise.misread / len(kinds)
        beliefs = posterior(schema, emissions, views, actions, slips)
        states = beliefs.argmax(axis=1)
        counts = np.array([beliefs[views == view].sum(axis=0) for view in range(len(kinds))])
        del beliefs  # In a large world, two of these at once would double the peak of memory.
        if before is not None and np.mean(states != before) < 0.01:
            break
        before = states
    return Binding(schema, states, _misfits(schema, states, views, actions, noise)), iteration


def posterior(
    schema: Graph, emissions: Floats, views: Ints, actions: Ints, slips: Floats | None = None
) -> NDArray[np.float32]:
    """P(zₜ | all views and actions), by the forward-backward algorithm.

    A step follows an edge, or with weight `LOST` leads anywhere. Where there is no edge and the
    view stays the same, it may with weight `BUMP` have met a wall. Any move may have failed, with
    the weight `slips[t]`.
    """
    size, lost = schema.size, LOST / schema.size
    edges = [
        (schema.source[its], schema.target[its], schema.probability[its])
        for its in schema.action == np.arange(schema.actions)[:, None]
    ]
    walls = BUMP * ~schema.known.T
    steps = list(enumerate(zip(actions.tolist(), views.tolist(), strict=True)))

    def carried(message: Floats, t: int, origins: Ints, ends: Ints, weights: Floats) -> Floats:
        moved: Floats = np.bincount(ends, message[origins] * weights, size) + lost * message.sum()
        if slips is not None:
            moved += slips[t] * message
        return moved + walls[actions[t]] * message if views[t] == views[t - 1] else moved

    beliefs = np.empty((len(steps), size), dtype=np.float32)
    alpha = beta = uniform = np.ones(size)
    for t, (action, view) in steps:
        expected = uniform if action == START else carried(alpha, t, *edges[action])
        alpha = expected * emissions[view]
        beliefs[t] = alpha = alpha / alpha.sum()
    for t, (action, view) in reversed(steps):
        joint = beliefs[t] * beta
        total = joint.sum()
        beliefs[t] = joint / total
        if action == START:
            beta = uniform
        else:
            source, target, probability = edges[action]
            beta = carried(beta * emissions[view] / total, t, target, source, probability)
    return beliefs


def _slips(noise: Noise, views: Ints, variety: int) -> Floats:
    """The odds that each move failed, given whether the view changed.

    Emissions that are yet to be learned cannot say that a place looks as it just did.
    """
    same, other = (noise.repeat(alike, variety) * variety for alike in (True, False))
    return noise.slip / (1 - noise.slip) * np.where(views == np.roll(views, 1), same, other)


def _misfits(schema: Graph, states: Ints, views: Ints, actions: Ints, noise: Noise | None) -> int:
    """The steps that the schema lacks, plus the visits at which a state shows an unusual view.

    Slips do not count, nor do as many unusual views as misreading could explain.
    """
    t = np.flatnonzero(actions != START)
    source, target = states[t - 1], states[t]
    steps = (source * schema.actions + actions[t]) * schema.size + target
    on_edge = np.isin(steps, schema.choice * schema.size + schema.target)
    stayed = (source == target) & (~schema.known[source, actions[t]] | (noise is not None))

    pairs, pair = distinct_rows(states, views)
    usual = np.zeros(schema.size, dtype=np.int64)
    np.maximum.at(usual, pairs[:, 0], np.bincount(pair))
    expected = noise.misread * len(states) if noise else 0
    unusual = len(states) - usual.sum() - expected - 2 * expected**0.5
    return int(np.sum(~on_edge & ~stayed) + max(unusual, 0))
