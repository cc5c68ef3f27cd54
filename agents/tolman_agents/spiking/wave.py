"""A wave of spikes that spreads from the goals (Ponulak and Hopfield 2013)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolman_agents.spiking.synapses import Synapses

MEMBRANE = 20.0
"""The membrane time constant in milliseconds. It sets the wave's speed, and not its order."""


class Wave(NamedTuple):
    """When each cell spiked, or ∞: `places` is (places,), and `moves` is (places, actions)."""

    places: NDArray[np.float64]
    moves: NDArray[np.float64]


def spread(
    synapses: Synapses,
    exits: NDArray[np.bool_],
    place_drive: NDArray[np.float64],
    move_drive: NDArray[np.float64],
    threshold: float,
) -> Wave:
    """Drive some cells with a steady current, and let the spikes run out.

    A place cell excites the move cells that predict it, through their learned synapses taken
    backwards and scaled to sum to 1 for each move. A move cell excites the place that it leaves,
    with weight 1. The cell of a move that is not among the `exits` is inhibited.
    """
    from tolman_agents.spiking.kernels import first_spikes, wire

    places, actions = exits.shape
    synapses.grow(exits.size)
    open_moves = np.flatnonzero(exits)
    totals = synapses.weights.take(open_moves, axis=0).sum(axis=1)
    network = wire(synapses.targets, synapses.weights, open_moves, totals, places, actions)
    drive = np.append(place_drive, move_drive * exits)
    spikes = first_spikes(*network, drive, threshold, MEMBRANE)
    return Wave(spikes[:places], spikes[places:].reshape(exits.shape))
