"""The adapter to RLlib, and the only place that imports it.

Agents hand NumPy arrays to a trainer, which runs one of RLlib's learners in the calling process.
There is no cluster and no `Algorithm`, since that would own the environment and the budget.
"""
