"""The successor representation (Dayan 1993), in the three forms of Russek et al. (2017).

`model` holds what they share, over numbered states. `td`, `model_based` and `dyna` each estimate
the expected future occupancies in their own way. SciPy and Numba are loaded when first needed.
"""

from tolman_agents.sr.agent import SuccessorRepresentation

__all__ = ["SuccessorRepresentation"]
