"""Built-in code behaves as its declared versions say."""

import json

import pytest

import versions
from tolman.config import files
from tolman.core import identity
from tolman.planning.request import built_in_agents
from tolman_agents.q_learning import QLearning
from tolman_experiments.t2_detour import RIGHT_ROUTE

ADVICE = "run `make versions`"


def assert_golden(digests):
    assert versions.changed(digests) == [], "behaviour has changed: declare a new version"
    assert digests.keys() <= json.loads(versions.GOLDEN.read_text()).keys(), ADVICE


def test_the_present_code_is_recorded_as_released():
    assert json.loads(identity.RELEASE.read_text()) == versions.release(), ADVICE


def test_every_experiment_and_env_has_golden_cells():
    assert {*versions.ENVS, "battery", "validation"} == {
        *files.options(files.BUILT_IN, "experiment")
    }
    assert set().union(*versions.ENVS.values()) == set(files.options(files.BUILT_IN, "envs"))


@pytest.mark.parametrize(
    "protocol",
    [
        pytest.param(p, marks=[] if p[:2] in ("t2", "t5") else pytest.mark.slow)
        for p in versions.PROTOCOLS
    ],
)
def test_a_protocol_changes_only_with_its_version(protocol):
    assert_golden(versions.protocol_digests(protocol))


@pytest.mark.slow
@pytest.mark.parametrize("name", built_in_agents())
def test_an_agent_changes_only_with_its_version(name):
    assert_golden(versions.agent_digests(name))


def test_a_changed_protocol_is_noticed(monkeypatch):
    monkeypatch.setitem(RIGHT_ROUTE, "a", 2)
    names = versions.changed(versions.protocol_digests("t2_detour-v1"))
    assert {name.partition("-")[0] for name in names} == {"t2_detour", "Detour"}


def test_a_changed_agent_is_noticed(monkeypatch):
    monkeypatch.setattr(QLearning, "begin", lambda *ignored: None)
    assert versions.changed(versions.agent_digests("q_learning"))
