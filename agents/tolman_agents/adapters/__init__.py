"""Agents that live elsewhere: in a training loop, another process or a language model."""
