"""λ-returns, the targets of Q(λ) and of generalised advantage estimation."""

import numpy as np

from tolman_agents.neural.encoding import Floats
from tolman_agents.neural.replay import Rows


def lambda_returns(rows: Rows, values: Floats, discount: float, lambda_: float) -> Floats:
    """G(t) = r(t) + γ [(1 − λ) V(t + 1) + λ G(t + 1)] along each window.

    G is V at the last row of a window or of an episode, so that what was cut off bootstraps.
    Nothing follows a step that terminated.
    """
    rewards, acted, discounts = rows["reward"], rows["acted"], discount * ~rows["terminated"]
    returns = values.astype(np.float32)
    for t in reversed(range(rows.shape[1] - 1)):
        ahead = (1 - lambda_) * values[:, t + 1] + lambda_ * returns[:, t + 1]
        np.copyto(returns[:, t], rewards[:, t] + discounts[:, t] * ahead, where=acted[:, t])
    return returns
