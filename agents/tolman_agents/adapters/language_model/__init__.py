"""A language model on any server that speaks OpenAI's chat API."""

from tolman_agents.adapters.language_model.agent import LanguageModel

__all__ = ["LanguageModel"]
