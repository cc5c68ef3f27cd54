"""An agent with its own training loop, which steps a Gymnasium environment."""

from tolman_agents.adapters.training_loop.agent import TrainingLoop

__all__ = ["TrainingLoop"]
