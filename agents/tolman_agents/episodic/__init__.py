"""Attention over stored transitions, pre-trained across mazes (after Ritter et al. 2021)."""

from tolman_agents.episodic.agent import Episodic

__all__ = ["Episodic"]
