"""PPO: what it learns from, and the batches that it hands to RLlib."""

import copy

import numpy as np
import pytest
import torch
from gymnasium import spaces
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.core.learner.learner import Learner

from places import place
from tolman_agents.base import Context, Episode, Step
from tolman_agents.ppo import PPO

PLACES = spaces.Dict(symbol=spaces.Discrete(4), exits=spaces.MultiBinary(2))

each_network = pytest.mark.parametrize("lstm", [False, True])


def build(seed=0, **settings):
    small = {
        "learning_rate": 0.02,
        "hidden_size": 16,
        "rollout_length": 16,
        "epochs": 4,
        "novelty": 0,
    }
    return PPO(PLACES, spaces.Discrete(2), seed, **small | settings)


def play(agent, episodes, corridor=(), mode="practice"):
    """The first symbol says which action pays after the corridor. Gives the rewards."""
    rewards = []
    for index in range(episodes):
        cue = index % 2
        here = place(cue)
        agent.begin(here, Context(mode, False, 1000))
        for there in map(place, corridor):
            agent.observe(Step(here, agent.act(here), 0.0, there, False, False))
            here = there
        action = agent.act(here)
        rewards.append(float(action == cue))
        agent.observe(Step(here, action, rewards[-1], place(3), True, False))
    return rewards


def walk(agent, symbols, rewards, *, terminated=False, new_world=False):
    agent.begin(place(symbols[0]), Context("practice", new_world, 1000))
    for t, reward in enumerate(rewards):
        last = t == len(rewards) - 1
        ends = last and terminated, last and not terminated
        agent.observe(Step(place(symbols[t]), 0, reward, place(symbols[t + 1]), *ends))


def batches(agent):
    """Keeps the agent from training, and gives the list in which its batches gather."""
    handed = []
    agent.trainer._update = lambda lr, columns, epochs: handed.append(columns)
    return handed


def weights(agent):
    return torch.nn.utils.parameters_to_vector(agent.trainer.network.parameters()).tolist()


def test_the_update_and_the_loss_are_rllibs():
    learner = type(build().trainer.learner)
    assert learner.update is Learner.update
    assert learner.compute_loss_for_module is PPOTorchLearner.compute_loss_for_module


def test_recordings_and_probes_teach_it_nothing():
    agent = build(rollout_length=1)
    before = weights(agent)
    seen = {"symbol": [0, 3], "exits": np.ones((2, 2), dtype=np.int8)}
    agent.learn([Episode(seen, [0], [1.0], [0.5], True, True)])
    play(agent, 10, mode="probe")
    assert (agent.updates, weights(agent)) == (0, before)


def test_each_full_rollout_gets_a_gradient_step_in_each_epoch():
    agent = build(rollout_length=5, epochs=3)
    play(agent, 7, corridor=[2])
    assert agent.updates == agent.trainer.learner.optimiser.steps[0] == 6


def test_only_termination_stops_the_bootstrap():
    agent = build(rollout_length=5, discount=0.5, gae_lambda=1)
    torch.nn.init.constant_(agent.trainer.network.value.bias, 8)
    handed = batches(agent)
    walk(agent, [0, 1, 2], [0, 1], terminated=True)
    walk(agent, [0, 1, 2], [0, 1])
    walk(agent, [0, 1, 2], [2, 0])  # The rollout ends after its first step.
    batch = handed[0]
    assert batch["value_targets"][batch["loss_mask"]].tolist() == [0.5, 1, 2.5, 5, 6]
    assert batch["advantages"][batch["loss_mask"]].tolist() == [-7.5, -7, -5.5, -3, -2]


def test_novelty_fades_with_visits_and_returns_in_a_new_world():
    agent = build(rollout_length=5, discount=0, novelty=1)
    handed = batches(agent)
    walk(agent, [0, 1, 1, 2, 1], [0] * 4)
    walk(agent, [0, 1], [0], new_world=True)
    batch = handed[0]
    assert batch["value_targets"][batch["loss_mask"]] == pytest.approx([1, 2**-0.5, 1, 3**-0.5, 1])


def test_an_episode_that_spans_rollouts_is_trained_on_as_it_was_acted():
    def log_policies(rollout_length):
        agent = build(lstm=True, rollout_length=rollout_length)
        agent.trainer.network.policy.weight.data[0] = 1
        handed = batches(agent)
        walk(agent, [0, 1, 2, 3, 2, 1, 0], [0, 1, 0, 0, 1, 0])
        return np.concatenate([batch["action_dist_inputs"][batch["loss_mask"]] for batch in handed])

    assert log_policies(2) == pytest.approx(log_policies(6), abs=1e-4)


def test_a_history_is_trained_on_as_it_was_acted_on():
    agent, read = build(history=2, rollout_length=3), []
    handed = batches(agent)
    agent.trainer.step = lambda features, memory: (read.append(features), (np.zeros(2), memory))[1]
    play(agent, 3, corridor=[2, 3, 2])
    trained = np.concatenate([batch["obs"][batch["loss_mask"]] for batch in handed])
    assert np.array_equal(trained, read)
    assert not np.array_equal(read[1], read[3])  # One observation, after different steps.


def test_earlier_practice_is_only_imitated_and_a_probe_never():
    agent = build(self_imitation_coef=0.5, rollout_length=2)
    handed = batches(agent)
    agent.begin(place(0), Context("probe", False, 1))
    agent.observe(Step(place(0), 1, 9.0, place(3), True, False))
    walk(agent, [0, 1, 2], [0, 1], terminated=True)
    walk(agent, [3, 3, 3], [0, 0])
    batch = handed[1]
    imitated = batch["imitated"] > 0
    assert batch["loss_mask"].sum() == 2
    assert imitated.any()
    assert not (batch["loss_mask"] | batch["actions"])[imitated].any()


def test_it_samples_its_policy_over_the_exits_shown():
    agent = build()
    agent.trainer.network.policy.bias.data[1] = np.log(3)
    assert np.mean([agent.act(place(0)) for _ in range(500)]) == pytest.approx(0.75, abs=0.06)
    assert {agent.act(place(0, (1, 0))) for _ in range(20)} == {0}


def test_it_learns_in_practice():
    agent = build()
    play(agent, 200)
    assert np.mean(play(agent, 40, mode="probe")) > 0.9


@pytest.mark.parametrize(("lstm", "accuracy"), [(False, 0.5), (True, 1.0)])
def test_only_the_lstm_holds_a_cue(lstm, accuracy):
    agent = build(lstm=lstm, rollout_length=32)
    play(agent, 320, corridor=[2])
    assert np.mean(play(agent, 100, [2], "probe")) == pytest.approx(accuracy, abs=0.12)


@each_network
def test_a_copy_trains_on_as_the_original_and_leaves_it_untouched(lstm):
    agent = build(lstm=lstm, novelty=0.1)
    play(agent, 20)
    before, clone = weights(agent), copy.deepcopy(agent)
    rewards = play(clone, 20)
    assert weights(agent) == before != weights(clone)
    assert (play(agent, 20), weights(agent)) == (rewards, weights(clone))


def test_divergence_is_raised():
    with pytest.raises(FloatingPointError, match="diverged"):
        play(build(learning_rate=1e30), 40)
