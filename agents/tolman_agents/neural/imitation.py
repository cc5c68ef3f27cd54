"""An auxiliary behaviour-cloning loss, which favours the recorded actions.

With hundreds of actions, recordings show few of them in each state. A policy gradient then gives
them little weight, and the values of the other actions are overestimated. On action values, this is
the penalty of conservative Q-learning (Kumar et al. 2020).
"""

from torch import Tensor

TEMPERATURE = 0.05
"""In units of the largest reward. It turns action values into the logits of a policy."""


def imitation_loss(logits: Tensor, actions: Tensor, weights: Tensor) -> Tensor:
    """The mean of −weight × log π(action). `logits` has one axis more than the others."""
    return -(logits.log_softmax(-1).gather(-1, actions[..., None])[..., 0] * weights).mean()


def conservative_loss(values: Tensor, actions: Tensor, weights: Tensor) -> Tensor:
    return TEMPERATURE * imitation_loss(values / TEMPERATURE, actions, weights)
