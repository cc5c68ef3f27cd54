"""An agent in another process, which speaks JSON lines. docs/processes.md has the protocol."""

from tolman_agents.adapters.process.agent import Process

__all__ = ["Process"]
