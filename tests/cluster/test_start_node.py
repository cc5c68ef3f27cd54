"""What a node of a Slurm job takes its address and its CPUs to be."""

import socket
from types import SimpleNamespace

import joblib
import psutil
import pytest

from tolman.execution.on_ray.start_node import own_address
from tolman.planning.preflight import local_cpus


@pytest.mark.parametrize(
    ("named", "interfaces", "expected"),
    [
        pytest.param("192.0.2.1", ["127.0.0.1", "192.0.2.9"], "192.0.2.1", id="by its name"),
        pytest.param("127.0.1.1", ["127.0.0.1", "192.0.2.9"], "192.0.2.9", id="as on Debian"),
        pytest.param("127.0.1.1", ["127.0.0.1"], "127.0.0.1", id="without a network"),
    ],
)
def test_a_node_gives_an_address_that_others_can_reach(monkeypatch, named, interfaces, expected):
    entries = [SimpleNamespace(family=socket.AF_INET6, address="::1")]
    entries += [SimpleNamespace(family=socket.AF_INET, address=address) for address in interfaces]
    monkeypatch.setattr(socket, "gethostbyname_ex", lambda name: (name, [], [named]))
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"all": entries})
    assert own_address() == expected


@pytest.mark.parametrize(("given", "expected"), [("4", 4), ("128", 64), ("", 64)])
def test_a_study_keeps_to_the_cpus_that_slurm_gave_without_binding(monkeypatch, given, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", given)
    assert local_cpus() == expected
