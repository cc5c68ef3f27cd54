"""Pickles a pre-trained agent, and makes the copies that cells start from."""

import io
import pickle
import sys
import warnings
from collections.abc import Hashable
from functools import reduce
from types import FunctionType
from typing import Any

import cloudpickle
from gymnasium import Space

from tolman_agents.base import Agent, ContractError, reseed
from tolman_experiments.runner.handle import AgentFactory, ForkMethod


def dumps(agent: Agent) -> bytes:
    """The agent's state. Raises `ContractError` if it cannot be pickled."""
    try:
        _Pickler(file := io.BytesIO(), type(agent)).dump(agent)
    except Exception as error:
        raise ContractError(
            f"it cannot be pickled for a checkpoint of its pre-training ({error}). Keep no world, "
            "open file or process in an attribute, or leave it out in __getstate__()"
        ) from None
    return file.getvalue()


def loads(checkpoint: bytes, cls: type) -> Agent:
    """A new agent of the class `cls`, in the very state that was pickled."""
    agent: Agent = _Unpickler(io.BytesIO(checkpoint), cls).load()
    return agent


def restoring(checkpoint: bytes, cls: type, fork: ForkMethod) -> AgentFactory:
    """A factory whose every agent is a new copy of the checkpoint, with the seed that it is given.

    It does not call `fork`, since a fork for a probe may lack what further training needs.
    """

    def restore(observation_space: Space[Any], action_space: Space[Any], seed: int) -> Agent:
        agent = loads(checkpoint, cls)
        check_spaces(agent, observation_space, action_space)
        reseed(agent, seed)
        agent.observation_space.seed(seed)
        return agent

    return AgentFactory(restore, fork, pretrained=True)


def check_spaces(agent: Agent, observation_space: Space[Any], action_space: Space[Any]) -> None:
    """Raise `ContractError` unless the agent was built for these spaces."""
    built, met = (agent.observation_space, agent.action_space), (observation_space, action_space)
    if built != met:
        raise ContractError(
            f"pre-training needs the same spaces in all worlds of a test and family, but it was "
            f"built for {built[0]} and {built[1]}, and then met {met[0]} and {met[1]}"
        )


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles state and, where it can, no code: a copy is of the classes that its cell has."""

    def __init__(self, file: io.BytesIO, cls: type) -> None:
        super().__init__(file, protocol=5)
        self.bases = {id(base): number for number, base in enumerate(cls.__mro__)}
        self.storages: dict[Hashable, Any] = {}

    def persistent_id(self, part: Any) -> int | None:
        return self.bases.get(id(part))

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, type | FunctionType) and _is_found_by_name(part):
            return NotImplemented  # Cloudpickle would copy a notebook's.
        if type(part).__module__ == "torch.storage":  # Or views would no longer share memory.
            with warnings.catch_warnings(action="ignore"):
                memory = part.untyped()
            key = (memory.device, memory.data_ptr(), memory.nbytes(), getattr(part, "dtype", None))
            if memory.nbytes() and (first := self.storages.setdefault(key, part)) is not part:
                return _same, (first,)
        return super().reducer_override(part)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, cls: type) -> None:
        super().__init__(file)
        self.cls = cls

    def persistent_load(self, number: int) -> type:
        return self.cls.__mro__[number]


def _is_found_by_name(part: Any) -> bool:
    module = sys.modules.get(part.__module__)
    return reduce(lambda a, n: getattr(a, n, None), part.__qualname__.split("."), module) is part


def _same(part: Any) -> Any:
    return part
