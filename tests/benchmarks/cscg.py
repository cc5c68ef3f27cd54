"""The speed of the CSCG's learning, in its authors' room. Run it with `make benchmark`."""

import subprocess
import sys
import time

import numpy as np
from gymnasium.spaces import Discrete

from tolman_agents.cscg import CSCG, chains, dense, kernels
from tolman_agents.cscg.growth import extended, pruned
from tolman_agents.cscg.model import ClonedHMM
from tolman_experiments.validation.reproductions.cscg import ROOM, bits, walk

CLONES, PSEUDOCOUNT, ITERATIONS = 70, 0.002, 3
PUBLISHED_ITERATIONS = 985


def timed(work):
    """What the work returns, and its CPU time."""
    started = time.process_time()
    return work(), time.process_time() - started


def plain_em(data, counts):
    """An iteration in NumPy, step by step. Returns the new counts, and the old bits per step.

    Counts are indexed by symbol, action, clone, next symbol and next clone.
    """
    table = counts + np.float32(PSEUDOCOUNT)
    table /= table.sum(axis=(3, 4), keepdims=True)
    symbols, actions = data.symbols.tolist(), data.actions.tolist()
    blocks = [np.s_[x, a, :, y] for x, a, y in zip(symbols, actions[1:], symbols[1:], strict=False)]
    alphas, p = [np.full(CLONES, 1 / CLONES, dtype=np.float32)], []
    for block in blocks:
        alpha = alphas[-1] @ table[block]
        p.append(alpha.sum())
        alphas.append(alpha / p[-1])
    counts, beta = np.zeros_like(counts), np.ones(CLONES, dtype=np.float32)
    for t in reversed(range(len(blocks))):
        flow = table[blocks[t]] * (beta / p[t])
        counts[blocks[t]] += alphas[t][:, None] * flow
        beta = flow.sum(axis=1)
    return counts, -np.log2(p, dtype=float).mean()


def compilations():
    """How many kernels this process has to compile, rather than load, to use them all."""
    model = ClonedHMM.random(
        walk(ROOM, np.random.default_rng(0)), np.full(4, 2), 1, np.random.default_rng(0)
    )
    pruned(model.after_em(1).after_em(1, beam=1e-4))
    values = [value for module in (chains, dense, kernels) for value in vars(module).values()]
    compiled = [kernel for kernel in values if hasattr(kernel, "py_func")]
    return sum(kernel.stats.cache_misses.total() for kernel in compiled)


def main():
    compilations()
    second = subprocess.check_output([sys.executable, __file__, "compilations"], text=True)
    print(f"kernels that a second process compiles: {second.strip()}")

    rng = np.random.default_rng(0)
    data = walk(ROOM, rng)
    model = ClonedHMM.random(data, np.full(4, CLONES), PSEUDOCOUNT, rng)
    counts = np.zeros((4, 4, CLONES, 4, CLONES), dtype=np.float32)
    symbol, action, after = data.blocks[0].T
    counts[symbol, action, :, after] = model.counts.reshape(-1, CLONES, CLONES)

    times, gaps = [], []
    for _ in range(ITERATIONS):
        (counts, plain_bits), plain_time = timed(lambda c=counts: plain_em(data, c))
        trained, our_time = timed(lambda m=model: m.after_em(1))
        times.append((plain_time, our_time))
        gaps.append(abs(model.bits_per_step() - plain_bits))
        model = trained
    plain, ours = np.median(times, axis=0)
    print(
        f"an iteration of EM: {ours:.3f} s, {plain / ours:.0f} times as fast as plain NumPy "
        f"({plain:.2f} s), and within {max(gaps):.0e} bits per step of it"
    )

    growth = CSCG(Discrete(4), Discrete(4), seed=0).growth
    (fit, _), grown = timed(lambda: growth.search(data, extended(data, np.zeros(0, int)), rng))
    final = ClonedHMM.along(data, fit.path, 0.0)
    print(
        f"growing the clones: {final.blocks.clones.sum()} states and {bits(final):.5f} bits per "
        f"step in {grown:.1f} s, {PUBLISHED_ITERATIONS * plain / grown:.0f} times sooner than "
        f"{PUBLISHED_ITERATIONS} plain iterations (extrapolated)"
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["compilations"]:
        print(compilations())
    else:
        main()
