"""Finds how many clones the data need, by rounds of splitting, training and merging."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from math import log
from typing import NamedTuple

import numpy as np

from tolman_agents.cscg.merging import merged, separated
from tolman_agents.cscg.model import BEAM, Blocks, ClonedHMM, Ints, Sequences, distinct_rows
from tolman_agents.cscg.noise import NoisyHMM, Readings

ROUNDS = 30
"""The most rounds in one search."""

FINAL_PATIENCE = 2
"""The patience once every transition is certain. A graph with fewer edges may still exist."""

SPREAD = 0.03
"""After a split each edge between children gains this count."""

SMOOTHED = 500
"""With more clones than this, the pseudocounts of an action in a clone keep the sum that they have
here. Otherwise they would outweigh its counts, which do not grow with the world."""

PRUNING = 1e-4
"""The pseudocount of Viterbi training. It is not 0, so that steps never seen can be decoded."""

RARE = (1, 3)
"""Pruning tries to do without the edges that were used this often or less."""

PROGRESS = 2e-3
"""After a round that shortens the description by less than this share, clones are unfolded."""

DEPTHS = (3, 5, 1)
"""How many steps the unfolded clones remember, in turn."""

UNFOLDED = 10_000
"""They stop lengthening their memory once there are more than this many."""

THOROUGH = 3
"""If the fit is then still uncertain, later rounds run this many times the iterations of EM."""

VISITS = 15
"""Those rounds smooth a world of any size, and a walk of any length, as heavily as `SMOOTHED`
clones with this many visits each. In an open room, less leaves patches that never join up."""

DOUBT = 4
"""A fit with any uncertain transition pays the price of this many edges. Otherwise it could gain a
few nats by taking two corridors for one, which ends now this way and now that."""


class Fit(NamedTuple):
    """A path, the nats that it takes to describe it, and whether every transition is certain."""

    path: Ints
    cost: float
    certain: bool

    def beats(self, other: "Fit") -> bool:
        return self.cost < other.cost - 1e-6


@dataclass(frozen=True)
class Growth:
    """A round splits every clone into `split` children, runs `iterations` of EM, and prunes.

    The search ends after `patience` rounds in a row have not shortened the description of the data.
    If it stalls on an uncertain fit, it goes on from the best one in `thorough` rounds.
    """

    split: int
    iterations: int
    pseudocount: float
    patience: int
    thorough: bool = False

    def search(self, data: Sequences, start: Fit, rng: np.random.Generator) -> tuple[Fit, int]:
        """The best fit found, and the iterations of EM that it took."""
        best = latest = start
        iterations = failures = 0
        depths, growth = cycle(DEPTHS), self
        for assign in islice(cycle([_split_by_origin, _split_at_random]), ROUNDS):
            if failures >= self._patience_with(best):
                break
            children = assign(data, latest.path, self.split, rng)
            model = growth.divided(data, latest.path, children, rng)
            latest = pruned(model.after_em(growth.iterations, BEAM))
            iterations += growth.iterations
            before, best = best, latest if latest.beats(best) else best
            if best.cost > (1 - PROGRESS) * before.cost:
                unfold = partial(_unfolded, depth=next(depths))
                tried = _assessed(data, _revised(data, best.path, unfold), _price(data))
                best, latest = (tried, tried) if tried.beats(best) else (best, latest)
                if not (best.certain or growth.thorough):
                    growth = replace(self, iterations=THOROUGH * self.iterations, thorough=True)
                    latest = best
            failures = 0 if best.beats(before) else failures + 1
        return best, iterations

    def divided(
        self, data: Sequences, path: Ints, children: Ints, rng: np.random.Generator
    ) -> ClonedHMM:
        """The model in which each edge of the path joins all children of its two ends."""
        blocks, t = Blocks(data, data.clones(path) * self.split), data.steps
        eldest, child = path * self.split, np.arange(self.split)
        rows, columns = distinct_rows(blocks.row[t] + eldest[t - 1], eldest[t])[0].T
        spare = blocks.starts[rows[:, None] + child][..., None] + columns[:, None, None] + child
        pseudocount = self._smoothing(int(blocks.clones.sum()), len(data))
        model = _model_for(data).counting(blocks, eldest + children, pseudocount)
        model = model.plus(spare.ravel(), np.full(spare.size, SPREAD))
        noise = rng.standard_exponential(len(model.counts))
        return replace(model, counts=model.counts * noise)

    def _smoothing(self, clones: int, visits: int) -> float:
        if self.thorough:
            return self.pseudocount * SMOOTHED / clones * max(1, visits / clones / VISITS)
        return self.pseudocount * min(1, SMOOTHED / clones)

    def _patience_with(self, fit: Fit) -> int:
        if not fit.certain:
            return self.patience
        return FINAL_PATIENCE if fit.path.any() else 0  # Nothing is simpler than no clones at all.


def extended(data: Sequences, path: Ints) -> Fit:
    """Carry a path on to the end of the data without EM. From no path, symbols are the states."""
    return pruned(_along(data, data.continued(path), PRUNING))


def pruned(model: ClonedHMM) -> Fit:
    """The simplest fit near a model's likeliest path.

    Viterbi training keeps any edge that it has once used, so the rare ones are then forgotten,
    to see whether their steps can be explained with fewer.
    """
    data = model.blocks.data
    best = _settled(model)
    for rare in RARE:
        model = _along(data, best.path, PRUNING)
        common = model.counts * (model.counts > rare)
        if (common != model.counts).any():
            fit = _settled(replace(model, counts=common))
            best = fit if fit.beats(best) else best
    if isinstance(data, Readings) and not best.certain:
        fit = _settled(NoisyHMM.along(data, best.path, PRUNING).without_unlikely_edges())
        best = fit if fit.beats(best) else best
    return best


def _settled(model: ClonedHMM) -> Fit:
    """Viterbi training and merging, twice over, as each opens the way for the other."""
    data = model.blocks.data
    price = _price(data)

    def simplified(clean: Sequences, path: Ints) -> Ints:
        return merged(clean, separated(clean, path), price)

    decoded = model.viterbi_path(PRUNING)
    path = _revised(data, decoded, simplified)
    if not np.array_equal(path, decoded):
        decoded = _along(data, path, PRUNING).viterbi_path(PRUNING)
    if not np.array_equal(path, decoded):
        path = _revised(data, decoded, simplified)
    return _assessed(data, path, price)


def _price(data: Sequences) -> float:
    """The nats that an edge costs: what the Bayesian information criterion asks for a parameter."""
    return log(len(data)) / 2


def _along(data: Sequences, path: Ints, pseudocount: float) -> ClonedHMM:
    return _model_for(data).along(data, path, pseudocount)


def _model_for(data: Sequences) -> type[ClonedHMM]:
    return NoisyHMM if isinstance(data, Readings) else ClonedHMM


def _revised(data: Sequences, path: Ints, revise: Callable[[Sequences, Ints], Ints]) -> Ints:
    """The path after a change that works on sequences without noise."""
    clean, path, times = data.corrected(path)
    path = revise(clean, path)
    return path if clean is data else data.path(clean.states(path)[times])


def _assessed(data: Sequences, path: Ints, price: float) -> Fit:
    """The cost is −Σₜ log P(zₜ | zₜ₋₁, aₜ), plus `price` for each edge.

    Where exits are hidden, it likewise includes P(aₜ | zₜ₋₁, aₜ₋₁).
    """
    clean, clean_path, _ = data.corrected(path)
    states, actions, t = clean.states(clean_path), clean.actions, clean.steps
    cost, certain = _description(states[t - 1], actions[t], states[t], price)
    if clean.exits_hidden:
        t = clean.turns
        cost += _description(states[t - 1], actions[t - 1], actions[t], price)[0]
    cost += 0 if certain else DOUBT * price
    return Fit(path, cost + data.cost_of_noise(path), certain)


def _description(states: Ints, actions: Ints, outcomes: Ints, price: float) -> tuple[float, bool]:
    """The nats that state the outcomes given the rest, and whether all of them are certain."""
    edges, edge = distinct_rows(states, actions, outcomes)
    choices, choice = distinct_rows(edges[:, 0], edges[:, 1])
    uses = np.bincount(edge)
    surprise = uses @ np.log(np.bincount(choice, uses)[choice] / uses)
    return float(surprise + price * len(edges)), len(edges) == len(choices)


def _split_at_random(data: Sequences, path: Ints, split: int, rng: np.random.Generator) -> Ints:
    """A child for each visit, at random."""
    return rng.integers(split, size=len(path))


def _split_by_origin(data: Sequences, path: Ints, split: int, rng: np.random.Generator) -> Ints:
    """A child for each visit, by the edge taken where one action last led several states into one.

    That is where the model forgets. Children that remember it can tell apart two long corridors
    that look alike, which EM seldom learns from noise alone.
    """
    states, t = data.states(path), data.steps
    edges, edge = distinct_rows(states[t], data.actions[t], states[t - 1])
    arrival = distinct_rows(edges[:, 0], edges[:, 1])[1]
    only_way_in = np.bincount(arrival)[arrival] == 1
    children = _split_at_random(data, path, split, rng)
    children[t] = rng.integers(split, size=len(edges))[edge]
    decided_at = np.arange(len(path))
    decided_at[t[only_way_in[edge]]] = 0
    return children[np.maximum.accumulate(decided_at)]


def _unfolded(data: Sequences, path: Ints, depth: int) -> Ints:
    """The path with a clone for each series of states by which a visit came about, merged again.

    Two places that differ only in their ways out predict the same symbols, so EM leaves them as
    one. So it does with the halves of two corridors that are walked in opposite directions. Once
    they are apart, merging neighbours first keeps them so.
    """
    states, t = data.states(path), data.steps
    histories = states
    for _ in range(depth):
        before = np.zeros_like(states)
        before[t] = histories[t - 1] + 1
        histories = distinct_rows(states, before)[1]
        if histories.max() > UNFOLDED:
            break
    price = _price(data)
    return merged(data, merged(data, data.path(histories), price, nearby=True), price)
