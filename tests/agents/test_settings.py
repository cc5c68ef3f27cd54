"""The former names of hyperparameters."""

import inspect

import pytest
from gymnasium.spaces import Discrete

from tolman.config.targets import find_class
from tolman.core.constructors import aliases
from tolman.planning.request import built_in_agents, make_plan
from tolman.search.candidates import candidates
from tolman_agents.q_learning import QLearning

FORMER = {
    "q_learning": "rate",
    "sr": "rate",
    "spiking": "rate",
    "cml": "state_rate move_rate",
    "tem_t": "rate decay",
    "dqn": "rate decay batch prioritisation imitation hidden target_every",
    "recurrent": "rate decay batch prioritisation imitation hidden unroll entropy value_weight",
    "transformer": "rate decay batch prioritisation imitation width layers context trace",
    "ppo": "rate trace clip entropy hidden rollout",
    "explorer": "rate decay imitation",
    "transformer_reasoner": "rate decay width layers",
}
SPACES = Discrete(2), Discrete(2)


@pytest.mark.parametrize("name", FORMER)
def test_each_former_name_leads_to_a_hyperparameter_of_its_own(name):
    cls = find_class(built_in_agents()[name].target, name)
    names, parameters = aliases(cls), inspect.signature(cls).parameters
    assert set(names) == set(FORMER[name].split())
    assert len(set(names.values()) & set(parameters)) == len(names)
    assert not set(names) & set(parameters)


def test_a_call_takes_either_name_but_not_both():
    assert QLearning(*SPACES, 0, rate=0.25).learning_rate == 0.25
    assert QLearning(*SPACES, 0, learning_rate=0.25).learning_rate == 0.25
    with pytest.raises(TypeError, match="'rate' is the former name of 'learning_rate'"):
        QLearning(*SPACES, 0, rate=0.25, learning_rate=0.25)


def test_a_config_takes_the_former_name():
    words = ["experiment=halma", "profile=smoke", "agents=[dqn]", "agents.dqn.settings.hidden=7"]
    settings = make_plan(words).agents["dqn"].component.settings
    assert (settings["hidden_size"], "hidden" in settings) == (7, False)


def test_renaming_leaves_the_candidates_of_tuning_as_they_were():
    spec = make_plan(["experiment=t2_detour", "agents=[ppo]"]).agents["ppo"]
    assert candidates(spec, 3)[2] == {
        "clip_range": 0.3756,
        "discount": 0.8237,
        "entropy_coef": 0.005533,
        "novelty": 0.03328,
        "learning_rate": 0.007475,
        "gae_lambda": 0.8198,
    }
