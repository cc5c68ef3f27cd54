"""Cells, their outcomes and identity, and the manifest. It imports nothing above it."""
