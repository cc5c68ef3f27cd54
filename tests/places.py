"""Places with two exits, on which the neural agents are tested."""

import numpy as np

from tolman import Context, Step


def place(symbol, exits=(1, 1)):
    return {"symbol": symbol, "exits": np.array(exits, dtype=np.int8)}


def practise(agent, steps):
    """Choices at alternate places, of which each pays for the action of its own number."""
    actions = []
    for t in range(steps):
        agent.begin(place(t % 2), Context("practice", False, steps - t))
        actions.append(action := agent.act(place(t % 2)))
        agent.observe(Step(place(t % 2), action, float(action == t % 2), place(3), True, False))
    return actions
