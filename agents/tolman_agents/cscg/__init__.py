"""The clone-structured cognitive graph (George et al. 2021).

`model`, `merging` and `growth` learn from integer sequences and know nothing of agents.
`experience` turns episodes into such sequences, `graph` turns what was learned into a map,
`schema` fits an old map to a new world, and `navigator` follows the agent across the map. Numba is
loaded only when a model first needs what is compiled: `kernels`, `chains` or `dense`.
"""

from tolman_agents.cscg.agent import CSCG

__all__ = ["CSCG"]
