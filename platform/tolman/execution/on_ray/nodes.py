"""Checks that the nodes of a Ray cluster can run a study."""

import time
from collections.abc import Sequence
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from tolman.core.cell import RUNNER, Component
from tolman.core.identity import module_of, present_id
from tolman.core.imports import library_versions, version_of
from tolman.errors import InputError
from tolman.execution.executor import Placement

TIMEOUT = 60
"""Seconds. A node that is slower to answer is still checked with each of its cells."""

_UNITS = {"cpus": ("CPU", 1), "gpus": ("GPU", 1), "memory_gb": ("memory", 2**30)}


def ray_resources(asked: dict[str, float | None]) -> dict[str, float]:
    """Translate an agent's `resources` into Ray's names and units."""
    return {name: amount * unit for key, (name, unit) in _UNITS.items() if (amount := asked[key])}


def check_resources(placement: Placement) -> None:
    """Raise InputError if a cell fits no node. Tune would wait for one for ever."""
    nodes = [node["Resources"] for node in _live_nodes()]
    for agent, resources in placement.resources.items():
        wanted = ray_resources(resources)
        if any(all(node.get(name, 0) >= wanted[name] for name in wanted) for node in nodes):
            continue
        problem = ": no one node has all that a cell asks for"
        for key, (name, unit) in _UNITS.items():
            if wanted.get(name, 0) > (most := max(node.get(name, 0) for node in nodes)):
                problem = (
                    f".{key}: a cell asks for {wanted[name] / unit:g}, "
                    f"but no node has more than {most / unit:.3g}"
                )
        advice = ". If an autoscaler can add one, set cluster.can_grow=true"
        raise InputError(f"{agent}.resources{problem}{advice if placement.address else ''}")


def check_software(components: Sequence[Component]) -> None:
    """Raise InputError if a node lacks the driver's code, files or versions of libraries."""
    versions = library_versions([module_of(RUNNER), *(m for c in components for m in c.modules)])
    needed = (name for c in components if c.snapshot for name in c.snapshot.libraries)
    versions |= {library: version_of(library) for library in needed}
    check = ray.remote(num_cpus=0)(_difference)
    pending = {}
    for node in _live_nodes():
        if node["Resources"].get("CPU"):
            on_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            pending[check.options(scheduling_strategy=on_node).remote(versions, components)] = node
    deadline = time.monotonic() + TIMEOUT
    while ready := ray.wait([*pending], timeout=max(0, deadline - time.monotonic()))[0]:
        node = pending.pop(ready[0])
        try:
            problem = ray.get(ready[0])
        except (ray.exceptions.RayTaskError, ray.exceptions.RuntimeEnvSetupError) as error:
            problem = f"cannot load Tolman: {str(error).strip().splitlines()[-1]}"
        except ray.exceptions.RayError:
            continue  # It has left the cluster.
        if problem:
            name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']})"
            raise InputError(f"cluster.address: the node {name} {problem}")


def _difference(versions: dict[str, str], components: Sequence[Component]) -> str | None:
    differing = [
        f"{library} {version_of(library) or 'missing'} (here: {version})"
        for library, version in versions.items()
        if version_of(library) != version
    ]
    if differing:
        return f"has {', '.join(differing)}. Install the same versions on every node"
    for component in components:
        if present_id(component) != component.source:
            parts = " or ".join([*component.modules, *component.depends_on])
            return f"lacks {parts}, or has another version of it"
    return None


def _live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
