"""The Cognitive Map Learner's local rules, compiled. Importing this module loads Numba."""

import numpy as np
from numpy.typing import NDArray

from tolman_agents.compiled import compiled

Floats = NDArray[np.float32]


@compiled(fastmath=True)
def learn(
    q: Floats, v: Floats, w: Floats, steps: NDArray[np.int64], q_lr: np.float32, v_lr: np.float32
) -> None:
    """For each step (s, a, s'), with d = Q(s') − Q(s) and the error e = d − V(s, a):

    Q(s') ← Q(s') − q_lr · e,  V(s, a) ← V(s, a) + v_lr · e,  W(s, a) ← W(s, a) + v_lr · d.
    """
    for state, action, arrival in steps:
        here, there = q[state], q[arrival]
        forward, inverse = v[state, action], w[state, action]
        for i in range(len(here)):
            difference = there[i] - here[i]
            error = difference - forward[i]
            there[i] -= q_lr * error
            forward[i] += v_lr * error
            inverse[i] += v_lr * difference
