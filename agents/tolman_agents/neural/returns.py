"""Targets that blend the returns over every number of steps."""

import numpy as np

from tolman_agents.neural.encoding import Floats
from tolman_agents.neural.replay import Rows


def lambda_returns(rows: Rows, values: Floats, discount: float, trace: float) -> Floats:
    """G(t) = r(t) + γ [(1 − λ) V(t + 1) + λ G(t + 1)] along each window, with λ the `trace`.

    G is V at the last row of a window or of an episode, so that what was cut off bootstraps.
    Nothing follows a step that terminated.
    """
    rewards, acted, going_on = rows["reward"], rows["acted"], discount * ~rows["terminated"]
    returns = values.astype(np.float32)
    for t in reversed(range(rows.shape[1] - 1)):
        ahead = (1 - trace) * values[:, t + 1] + trace * returns[:, t + 1]
        np.copyto(returns[:, t], rewards[:, t] + going_on[:, t] * ahead, where=acted[:, t])
    return returns
