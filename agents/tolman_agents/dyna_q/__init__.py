"""Dyna-Q with prioritised sweeping (Sutton and Barto 2018, chapter 8).

`planner` holds the model and the values, over numbered states, and knows nothing of agents.
"""

from tolman_agents.dyna_q.agent import DynaQ

__all__ = ["DynaQ"]
