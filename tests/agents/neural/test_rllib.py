"""The agents on RLlib's learners, and each point of its developer API that they rest on."""

import copy
import pickle
import random
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
import ray
import torch
from gymnasium import spaces
from ray.rllib.algorithms.dqn.torch.dqn_torch_learner import DQNTorchLearner
from ray.rllib.algorithms.impala.torch.impala_torch_learner import IMPALATorchLearner
from ray.rllib.core.learner.learner import Learner
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.util.debug import log_once, reset_log_once

from places import place, practise
from tolman_agents.base import Context, Episode, Step
from tolman_agents.dqn import DQN
from tolman_agents.neural.rllib.trainer import DEPRECATION, LocalLearner
from tolman_agents.ppo import PPO
from tolman_agents.recurrent import Recurrent

PLACES = spaces.Dict(symbol=spaces.Discrete(4), exits=spaces.MultiBinary(2))
BOTH = [1, 1]

each_agent = pytest.mark.parametrize("kind", [DQN, Recurrent])


def build(kind, seed=0, space=PLACES, **settings):
    defaults = {"updates_per_step": 0.2, "discount": 0.5, "learning_rate": 0.01, "hidden_size": 16}
    defaults |= {"history": 0} if kind is DQN else {"updates_per_step": 0.07}
    return kind(space, spaces.Discrete(2), seed, **defaults | settings)


def episode(symbols, actions, reward, *, terminated=True, exits=None, probability=1.0):
    """A recording whose last step brings `reward`."""
    return Episode(
        {"symbol": symbols, "exits": np.array(exits or [BOTH] * len(symbols), dtype=np.int8)},
        np.array(actions),
        np.array([0.0] * (len(actions) - 1) + [reward]),
        np.full(len(actions), probability),
        terminated,
        new_world=False,
    )


def value(agent, symbol, exits=BOTH):
    """What the agent expects from an episode that starts at this place."""
    packed = agent.encoding.pack(place(symbol, exits))
    if isinstance(agent, DQN):
        return agent.trainer.values(agent.encoding.expand(packed))[np.flatnonzero(exits)].max()
    network, features = agent.trainer.network, agent.inputs.expand(packed, -1, 0)
    embedding, _ = network.read(
        torch.tensor(features)[None, None], torch.tensor(agent.zero_state)[None]
    )
    return network.compute_values({}, embedding).item()


def choice(agent, symbols):
    """The action at the end of a lead-in along these symbols."""
    clone = agent.fork(1)
    clone.begin(place(symbols[0]), Context("probe", False, 1))
    for here, there in pairwise(symbols):
        clone.observe(Step(place(here), 0, 0.0, place(there), False, False))
    return clone.act(place(symbols[-1]))


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).tolist()


def state(agent):
    """All that decides what the agent does next."""
    optimiser = agent.trainer.learner.optimiser
    return (
        weights(agent.trainer.network),
        [tensor.tolist() for tensor in (*optimiser.means, *optimiser.squares, *optimiser.steps)],
        pickle.dumps((agent.buffer.rows, agent.buffer.priorities)),
        {row: memory.tolist() for row, memory in getattr(agent, "start_states", {}).items()},
        agent.rng.bit_generator.state,
        agent.updates,
    )


def test_importing_the_agents_loads_neither_torch_nor_ray():
    code = "import sys, tolman_agents.dqn, tolman_agents.ppo, tolman_agents.recurrent"
    code += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "ray"} & set(loaded)


@pytest.mark.parametrize(
    ("kind", "stock"), [(DQN, DQNTorchLearner), (Recurrent, IMPALATorchLearner)]
)
def test_the_update_and_the_loss_are_rllibs(kind, stock):
    learner = type(build(kind).trainer.learner)
    assert learner.update is Learner.update
    assert learner.compute_loss_for_module is stock.compute_loss_for_module


@pytest.mark.parametrize(
    "name",
    [
        "_create_iterator_if_necessary",
        "_compute_off_policyness",
        "_log_metrics",
        "_log_steps_trained_metrics",
    ],
)
def test_rllib_still_calls_each_private_method_that_we_override(name):
    agent, ours = build(DQN, update_every=1), getattr(LocalLearner, name)
    assert hasattr(TorchLearner, name)
    with mock.patch.object(LocalLearner, name, autospec=True, side_effect=ours) as spy:
        practise(agent, 1)
    assert spy.called


def test_no_other_private_method_of_rllib_is_overridden():
    ours = {name for name in vars(LocalLearner) if name[0] == "_" and name[-1] != "_"}
    assert len(ours & set(dir(TorchLearner)) - {"_abc_impl"}) == 4


def test_the_warning_that_we_mark_as_given_is_still_rllibs():
    reset_log_once(DEPRECATION)
    build(DQN)
    assert not log_once(DEPRECATION)


@pytest.mark.parametrize("kind", [DQN, Recurrent, PPO])
def test_the_network_and_the_optimiser_are_on_the_device_asked_for(kind):
    trainer = kind(PLACES, spaces.Discrete(2), 0, device="meta").trainer
    tensors = [*trainer.network.parameters(), *trainer.learner.optimiser.means]
    assert {tensor.device.type for tensor in tensors} == {"meta"}


@each_agent
def test_training_starts_no_cluster_and_no_thread(kind):
    before = ray.is_initialized(), set(threading.enumerate())
    agent = build(kind, update_every=4)
    practise(agent, 22)
    assert agent.updates == 5
    assert (ray.is_initialized(), set(threading.enumerate())) == before


def test_the_target_network_is_renewed_on_time_in_forks_too():
    agent = build(DQN, target_update_interval=3)
    agent.buffer.begin(place(0))
    agent.buffer.add(Step(place(0), 0, 1.0, place(3), True, False), 1.0)
    renewed = []
    for _ in range(7):
        agent = agent.fork(0)
        agent.update(0.01)
        network = agent.trainer.network
        renewed.append(weights(network.target) == weights(network.online))
    assert renewed == [False, False, True, False, False, True, False]


@each_agent
@pytest.mark.parametrize(("terminated", "expected"), [(False, 0.5), (True, 0.0)])
def test_truncation_bootstraps_and_termination_does_not(kind, terminated, expected):
    one_way = [[1, 0]] * 3
    agent = build(kind, **{"unroll_length": 1} if kind is Recurrent else {"n_step": 3})
    agent.learn(
        [
            episode([0, 1], [0], 0, terminated=terminated, exits=one_way[:2]),
            episode([2, 1, 3], [0, 0], 1, exits=one_way),
            episode([1, 3], [0], 1, exits=one_way[:2]),
        ]
    )
    assert value(agent, 2, [1, 0]) == pytest.approx(0.5, abs=0.03)
    assert value(agent, 0, [1, 0]) == pytest.approx(expected, abs=0.08)


def test_padding_after_a_truncated_sequence_changes_no_value():
    agent = build(Recurrent, updates_per_step=0.1)
    loops = [
        episode([0] * (n + 1), [0] * n, 0, terminated=False, exits=[[1, 0]] * (n + 1))
        for n in (2, 5)
    ]
    agent.learn([replace(loop, rewards=np.ones(len(loop))) for loop in loops])
    assert value(agent, 0, [1, 0]) == pytest.approx(1 / (1 - 0.5), abs=0.03)


def test_a_target_counts_only_the_exits_shown():
    agent = build(DQN, n_step=1, self_imitation_coef=0, rewarded_share=0)
    only_first = [[1, 0], [1, 0]]
    agent.learn(
        [
            episode([0, 1], [0], 0, terminated=False, exits=only_first),
            episode([1, 3], [0], 0.4, exits=only_first),
            episode([1, 3], [1], 1.0, exits=only_first),
        ]
    )
    assert value(agent, 0, [1, 0]) == pytest.approx(0.5 * 0.4, abs=0.02)


@each_agent
def test_an_untrained_agent_picks_among_the_exits_shown(kind):
    agent = build(kind)
    assert {agent.act(place(0, [0, 1])) for _ in range(30)} == {1}
    assert {agent.act(place(0)) for _ in range(30)} == {0, 1}


@each_agent
def test_a_fork_leaves_its_parent_untouched(kind):
    agent = build(kind, update_every=1)
    practise(agent, 15)
    before = state(agent)
    clone = agent.fork(1)
    practise(clone, 15)
    assert state(agent) == before
    assert weights(clone.trainer.network) != weights(agent.trainer.network)


@each_agent
def test_a_copy_trains_on_exactly_as_the_original(kind):
    agent = build(kind, update_every=1)
    practise(agent, 15)
    clone = copy.deepcopy(agent)
    assert practise(clone, 15) == practise(agent, 15)
    assert state(clone) == state(agent)


@each_agent
def test_the_seed_alone_decides(kind):
    def run(seed, noise):
        torch.manual_seed(noise)
        agent = build(kind, seed, update_every=1)
        return practise(agent, 20), state(agent)

    assert run(1, noise=0) == run(1, noise=1) != run(2, noise=0)


@each_agent
def test_the_global_generators_are_left_alone(kind):
    def generators():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), legacy, torch.get_rng_state().tolist()

    before = generators()
    practise(build(kind).fork(1), 10)
    assert generators() == before


@each_agent
def test_divergence_is_raised(kind):
    with pytest.raises(FloatingPointError, match="diverged"):
        build(kind, learning_rate=1e30).learn([episode([0, 1, 3], [0, 1], 1)])


@pytest.mark.parametrize(("kind", "least"), [(DQN, 5), (Recurrent, 15)])
def test_updates_grow_with_the_recordings(kind, least):
    agent, counts = build(kind, updates_per_step=0.005), []
    for episodes in (0, 1, 2000):
        agent.learn([episode([0, 1, 3], [0, 1], 1)] * episodes)
        counts.append(agent.updates)
    assert counts == [0, least, least + 20]


@each_agent
def test_it_learns_from_practice_alone(kind):
    agent = build(kind, update_every=1)
    practise(agent, 200)
    assert [choice(agent, [0]), choice(agent, [1])] == [0, 1]


@each_agent
def test_it_learns_pairs_that_show_no_exits(kind):
    agent = build(kind, space=spaces.Dict(left=spaces.Discrete(2), right=spaces.Discrete(2)))
    agent.learn(
        [
            Episode(
                {"left": [left] * 2, "right": [1 - left] * 2}, [a], [a == left], [0.5], True, False
            )
            for left in (0, 1)
            for a in (0, 1)
        ]
    )
    assert [agent.act({"left": left, "right": 1 - left}) for left in (0, 1)] == [0, 1]


def cued_trials():
    """The first symbol says which action pays four steps later."""
    return [
        episode([cue, 2, 2, 2, 3, 3], [0, 0, 0, 0, action], float(action == cue), probability=0.5)
        for cue in (0, 1)
        for action in (0, 1)
    ]


def test_only_the_recurrent_agent_holds_a_cue():
    choices = {}
    for kind in (DQN, Recurrent):
        agent = build(kind, discount=0.9, update_every=100)
        agent.learn(cued_trials())
        choices[kind] = [choice(agent, [cue, 2, 2, 2, 3]) for cue in (0, 1)]
    assert choices[Recurrent] == [0, 1]
    assert len(set(choices[DQN])) == 1


def test_dqn_holds_a_cue_for_as_long_as_its_history():
    agent = build(DQN, history=4, discount=0.9, update_every=100)
    agent.learn(cued_trials())
    assert [choice(agent, [cue, 2, 2, 2, 3]) for cue in (0, 1)] == [0, 1]


def test_the_recurrent_agent_sharpens_its_policy_in_probes_alone():
    agent, shares = build(Recurrent, probe_temperature=0.5), []
    agent.trainer.network.policy.bias.data[1] = np.log(3)
    for mode in ("practice", "probe"):
        agent.begin(place(0), Context(mode, False, 1))
        action = agent.act(place(0))
        shares.append(agent.probability if action else 1 - agent.probability)
    assert shares == pytest.approx([0.75, 0.9])


def test_replay_stores_the_memory_that_acting_would_have():
    agent = build(
        Recurrent, unroll_length=2, learning_rate=1e-12, updates_per_step=0.01, update_every=100
    )
    recording = episode([0, 1, 2, 3, 2, 1], [0, 1, 1, 0, 1], 1)
    agent.learn([recording])
    first_row = agent.buffer.size
    agent.begin(place(0), Context("practice", False, 5))
    for step in recording.steps():
        agent.observe(step)
    for t in (2, 4):
        assert np.abs(agent.start_states[t]).max() > 0.01
        assert agent.start_states[t] == pytest.approx(agent.start_states[first_row + t], abs=1e-5)


def test_a_sequence_read_step_by_step_leaves_the_memory_of_one_read_whole():
    network = build(Recurrent).trainer.network
    features = torch.rand(2, 5, network.encoder.in_features)
    memories = first = torch.rand(2, 2, network.lstm.hidden_size)
    embeddings = []
    for step in features.split(1, dim=1):
        embedding, memories = network.read(step, memories)
        embeddings.append(embedding)
    torch.testing.assert_close((torch.cat(embeddings, 1), memories), network.read(features, first))
