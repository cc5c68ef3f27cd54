"""What RLlib's learners cost over bare torch. Run it with `make benchmark`.

Each agent trains on a cell of C1, and its last update is then repeated in two ways. RLlib's is the
trainer's whole `update`, from arrays. The bare one has a copy of the network and of the optimiser,
the same batch as ready tensors, and the same loss written out here. PPO's `update` takes a gradient
step in each epoch, after one pass for its advantages, so its time is divided by their number.
"""

import copy
import time
from functools import partial
from unittest import mock

import numpy as np
import torch
from torch.nn import functional

from tolman_agents.dqn import DQN
from tolman_agents.neural.rllib.ppo import PPOTrainer
from tolman_agents.ppo import PPO
from tolman_agents.recurrent import Recurrent
from tolman_envs.families import Grids
from tolman_experiments.c1_habit import Habit
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds

LR = 1e-6  # So small that hundreds of updates on one batch leave the network much as it was.


def q_loss(network, batch, config):
    outputs = network.forward_train(batch)
    best = outputs["qf_next_preds"].argmax(-1, keepdim=True)
    ahead = outputs["qf_target_next_preds"].gather(-1, best)[:, 0] * ~batch["terminateds"]
    targets = batch["rewards"] + config.gamma ** batch["n_step"] * ahead
    chosen = outputs["qf_preds"].gather(-1, batch["actions"][:, None])[:, 0]
    return (batch["weights"] * functional.huber_loss(chosen, targets, reduction="none")).mean()


def actor_critic(network, batch):
    """The log-probabilities of the actions taken, the entropies and the values."""
    outputs = network.forward_train(batch)
    log_policy = outputs["action_dist_inputs"].log_softmax(-1)
    return (
        log_policy.gather(-1, batch["actions"][..., None])[..., 0],
        -(log_policy.exp() * log_policy).sum(-1),
        network.compute_values(batch, outputs["embeddings"]),
    )


def v_trace_loss(network, batch, config):
    taken, entropies, values = actor_critic(network, batch)
    with torch.no_grad():
        weights = (taken - batch["action_logp"]).exp().clamp(max=1)
        discounts = config.gamma * ~batch["terminateds"]
        errors = weights * (batch["rewards"] + discounts * values.roll(-1, 1) - values)
        carried, gains = (discounts * weights).unbind(1), list(errors.unbind(1))
        for t in reversed(range(len(gains) - 1)):
            gains[t] = gains[t] + carried[t] * gains[t + 1]
        targets = values + torch.stack(gains, 1)
        advantages = weights * (batch["rewards"] + discounts * targets.roll(-1, 1) - values)
    critic = config.vf_loss_coeff * (values - targets).square() / 2
    losses = critic - taken * advantages - config.entropy_coeff * entropies
    return losses[batch["loss_mask"]].mean() - (batch["imitated"] * taken).mean()


def surrogate_loss(network, batch, config):
    taken, entropies, values = actor_critic(network, batch)
    ratios, advantages = (taken - batch["action_logp"]).exp(), batch["advantages"]
    clipped = ratios.clamp(1 - config.clip_param, 1 + config.clip_param)
    surrogate = torch.minimum(ratios * advantages, clipped * advantages)
    critic = config.vf_loss_coeff * (values - batch["value_targets"]).square()
    return (critic - surrogate - config.entropy_coeff * entropies)[batch["loss_mask"]].mean()


def last_update(kind):
    """A trainer after a short cell, and its last update's arguments but for the learning rate."""
    agents = []

    def build(*arguments):
        agents.append(agent := kind(*arguments))
        agent.trainer.update = mock.Mock(wraps=agent.trainer.update)
        agent.fork = lambda seed: kind(*arguments)
        return agent

    run_cell(Habit(10, 480, 1), Grids(symbols=None), AgentFactory(build), Seeds("dev", 0, 0))
    trainer = agents[-1].trainer
    return trainer, vars(trainer).pop("update").call_args.args[1:]


def milliseconds(*works, rounds=25, repeats=5):
    """The median CPU time of each. They take turns, so that all meet the same load."""
    times = np.zeros((rounds, len(works)))
    for turn, index in np.ndindex(times.shape):
        started = time.process_time()
        for _ in range(repeats):
            works[index]()
        times[turn, index] = time.process_time() - started
    return 1000 * np.median(times, axis=0) / repeats


def compare(kind, loss_of):
    """Milliseconds for an update through RLlib, and in bare torch."""
    trainer, arrays = last_update(kind)
    through_rllib = partial(trainer.update, LR, *arrays)
    with mock.patch.object(trainer, "_update", wraps=trainer._update) as spy:
        through_rllib()
    columns = spy.call_args.args[1]
    batch = trainer._tensors(columns)
    clone = copy.deepcopy(trainer)

    def bare():
        loss = loss_of(clone.network, batch, clone.config)
        clone.learner.optimiser.minimise(loss, LR)
        return loss

    # Unless the two losses agree, the comparison is of different work.
    torch.testing.assert_close(bare(), trainer._update(LR, columns)["total_loss"])
    rllib, plain = milliseconds(through_rllib, bare)
    epochs = arrays[-1] if isinstance(trainer, PPOTrainer) else 1
    return rllib / epochs, plain


def main():
    torch.set_num_threads(1)
    for name, kind, loss_of in [
        ("dqn", partial(DQN, updates_per_step=0.02), q_loss),
        ("recurrent", partial(Recurrent, updates_per_step=0.02), v_trace_loss),
        ("ppo", PPO, surrogate_loss),
        ("ppo with lstm", partial(PPO, lstm=True), surrogate_loss),
    ]:
        rllib, bare = compare(kind, loss_of)
        print(f"{name}: RLlib {rllib:.2f} ms, bare torch {bare:.2f} ms, {rllib / bare:.2f} times")


if __name__ == "__main__":
    main()
