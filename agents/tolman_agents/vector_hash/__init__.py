"""Vector-HaSH (Chandra et al. 2025), with a planner of ours.

`scaffold` and `memory` are the published model, and know nothing of agents. `path` integrates one
episode's path, `place_map` stores paths in the memory and finds where a new one lies, and `planner`
finds a way through what is recalled.
"""

from tolman_agents.vector_hash.agent import VectorHaSH

__all__ = ["VectorHaSH"]
