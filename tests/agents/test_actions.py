"""Action and observation spaces that do not start at 0, and those that an agent cannot take."""

from functools import partial

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete

from tolman import Context, Episode, InputError, Step
from tolman.config.targets import find_class
from tolman.core.constructors import defaults
from tolman.planning.request import built_in_agents, make_plan
from tolman_agents.actions import ActionSet

NETWORKS = ["dqn", "recurrent", "transformer", "ppo"]
TABULAR = ["random", "q_learning", "dyna_q", "sr", "cml", "spiking", "cscg", "vector_hash", "tem_t"]
BRIEF = {"updates_per_step": 0.02, "rollout_length": 8, "epochs": 2}


def behaviour(name, actions, first_symbol):
    """The indices of its actions round a ring, after a recording, in practice and then a probe."""
    cls = find_class(built_in_agents()[name].target, name)
    space = Dict(symbol=Discrete(5, start=first_symbol), exits=MultiBinary(4))
    agent = cls(space, actions, 0, **{key: BRIEF[key] for key in BRIEF.keys() & defaults(cls)})
    actions.seed(0)
    if isinstance(actions, Discrete):
        listed = [int(actions.start) + index for index in range(4)]
    else:
        listed = [actions.start + offset for offset in np.ndindex(2, 2)]
    exits, shifts = np.array([1, 0, 1, 1], np.int8), [-1, 0, 1, 0]

    walk = [*np.random.default_rng(0).choice([0, 2, 3], 60)]
    places = np.cumsum([0, *(shifts[index] for index in walk)]) % 5
    seen = {"symbol": first_symbol + places, "exits": [exits] * len(places)}
    recorded = [listed[index] for index in walk]
    agent.learn([Episode(seen, recorded, 1.0 * (places[1:] == 2), np.full(60, 1 / 3), False, True)])

    taken = []
    for mode in ("practice", "probe"):
        place, here = 0, {"symbol": first_symbol, "exits": exits}
        agent.begin(here, Context(mode, False, 20))
        for t in range(20):
            action = agent.act(here)
            assert actions.contains(action)
            taken.append([np.array_equal(action, other) for other in listed].index(True))
            place = (place + shifts[taken[-1]]) % 5
            there = {"symbol": first_symbol + place, "exits": exits}
            agent.observe(Step(here, action, float(place == 2), there, False, t == 19))
            here = there
    return taken


@pytest.mark.parametrize("name", [*TABULAR, *NETWORKS])
def test_the_start_of_a_discrete_space_changes_no_choice(name):
    run = partial(behaviour, name)
    plain = run(Discrete(4), 0)
    assert 1 not in plain
    assert run(Discrete(4, start=-1), -2) == run(Discrete(4, start=7), 3) == plain


@pytest.mark.parametrize("name", ["random", *NETWORKS])
def test_the_start_of_a_multi_discrete_space_changes_no_choice(name):
    shifted = behaviour(name, MultiDiscrete([2, 2], start=[-1, 5]), 3)
    assert shifted == behaviour(name, MultiDiscrete([2, 2]), 0)


@pytest.mark.parametrize(
    "space",
    [
        Discrete(3, start=-1),
        MultiDiscrete([2, 3], start=[-1, 4], dtype=np.int8),
        MultiDiscrete([[2, 3], [2, 1]], start=[[1, -1], [0, 2]]),
    ],
    ids=str,
)
def test_each_action_has_one_index(space):
    action_set = ActionSet(space)
    actions = [action_set.action(index) for index in range(action_set.count)]
    assert all(map(space.contains, actions))
    assert list(map(action_set.index, actions)) == list(range(action_set.count))
    assert action_set.count == np.prod(getattr(space, "nvec", 3))


def test_another_kind_of_space_has_no_indices():
    with pytest.raises(TypeError, match="Discrete or MultiDiscrete actions, not Box"):
        ActionSet(Box(0, 1))


OWN_TEST = """
from gymnasium.spaces import Box, Discrete, Tuple

from tolman_envs.env import Task
from tolman_experiments.phases import Arm, Probe, Test, reward

SPACES = {"box": Box(0, 1), "tuple": Tuple([Discrete(2)]), "shifted": Discrete(3, start=-1)}


class Own(Task):
    observation_space, fingerprint = Discrete(1), "own"

    def __init__(self, kind):
        super().__init__()
        self.action_space = SPACES[kind]

    def best_action(self):
        return self.action_space.sample()


class OwnTest(Test):
    def __init__(self, kind):
        self.kind = kind

    def arms(self, family, seeds):
        return {"main": Arm([Probe(Own(self.kind), [], 1, {"score": reward})])}
"""


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_is_refused_before_any_work_where_actions_are_not_finite(name, write, home):
    write("own_test.py", OWN_TEST)
    write(
        "conf/experiment/own.yaml",
        """
        # @package _global_
        defaults: [{override /envs: [landmark_grid]}]
        test: {_target_: own_test.OwnTest, settings: {kind: shifted}}
        """,
    )
    words = ["experiment=own", f"agents=[{name}]"]
    assert name in make_plan(words, home / "conf").agents
    for kind in ("box", "tuple"):
        with pytest.raises(InputError, match=f"{name} needs finite_actions"):
            make_plan([*words, f"test.settings.kind={kind}"], home / "conf")
