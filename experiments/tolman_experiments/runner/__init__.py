"""Runs a test's arms. Nothing else steps a task for an agent, or counts its budget."""
