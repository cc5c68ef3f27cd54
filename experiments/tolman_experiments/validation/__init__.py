"""Diagnostic agents that validate the tests.

A solver has the ability that a test measures, and must pass. An impostor uses a heuristic instead,
and must fail.
"""
