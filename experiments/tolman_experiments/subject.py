"""The oracle: the upper bound of every test."""

from typing import Any

from tolman_agents.base import Agent


class Oracle(Agent):
    """A placeholder. Instead of calling `act`, the runner asks the task for its best action."""

    version = 1

    def act(self, observation: Any) -> Any:
        raise RuntimeError("the oracle cannot act outside the runner")
