import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete

from cells import configured
from tolman import Context, Step
from tolman_agents.episodic import Episodic
from tolman_agents.episodic.memory import Memory
from tolman_agents.episodic.network import Trainer
from tolman_experiments.runner import checkpoints
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.pretraining import run_stretch
from tolman_experiments.seeds import Seeds


def ring(symbols):
    """Both ways round, with a reward for entering the first place."""
    for here, symbol in enumerate(symbols):
        for action, shift in enumerate((-1, 1)):
            there = (here + shift) % len(symbols)
            yield Step(symbol, action, float(there == 0), symbols[there], there == 0, False)


def memory_of(steps, capacity=100):
    memory = Memory(capacity, reads_exits=False)
    return memory, [memory.store(step) for step in steps]


def test_a_transition_is_kept_once_and_the_longest_unseen_is_forgotten():
    first, second, third, *_ = ring("abc")
    memory, new = memory_of([first, second, first, third], capacity=2)
    assert new == [True, True, False, True]
    assert [memory.store(step) for step in (first, third, second)] == [False, False, True]


def test_neither_the_order_of_a_memory_nor_its_symbols_nor_padding_changes_the_policy():
    trainer, steps = Trainer(2, 16, 0, "cpu"), list(ring("abcde"))
    policies = []
    for order in (steps, steps[::-1]):
        memory, _ = memory_of(order)
        logits = trainer.logits(memory.slots(), 5, iterations=4)
        policies.append(logits[[memory.code(symbol) for symbol in "abcde"]])
    assert np.ptp(policies[0]) > 0.01
    np.testing.assert_allclose(*policies, atol=1e-4)

    small, large = (memory_of(ring(symbols))[0].slots() for symbols in ("abc", "abcdefg"))
    alone, padded = (
        trainer.network.values(trainer._batch(b), 4) for b in ([small], [small, large])
    )
    torch.testing.assert_close(alone[0], padded[0, :6], atol=1e-4, rtol=0)


def test_within_a_cell_only_the_memory_changes_and_a_new_world_empties_it():
    agent = Episodic(Discrete(5), Discrete(2), 0)
    weights = [parameter.clone() for parameter in agent.trainer.network.parameters()]
    for step in ring(range(5)):
        agent.act(step.observation)
        agent.observe(step)
    assert all(map(torch.equal, weights, agent.trainer.network.parameters()))
    assert len(agent.memory.transitions) == 10
    agent.begin(0, Context("practice", True, 1))
    assert {agent.act(1) for _ in range(20)} == {0, 1}
    assert not agent.memory.transitions


@pytest.mark.slow
def test_pretraining_teaches_it_to_use_its_memory_in_new_mazes():
    test, family = configured("t1_latent", "landmark_grid", None, "profile=short")

    def build(*arguments):
        return Episodic(*arguments, updates_per_step=0.1, iterations=16)

    def score(factory):
        cells = [
            run_cell(test, family, factory, Seeds("dev", s, 0), curves=False) for s in range(5)
        ]
        return np.mean([cell.scores[0].measures["score"] for cell in cells])

    record, checkpoint = run_stretch(test, family, build, seed=0, number=0, steps=6000)
    assert record.solver_actions
    assert score(AgentFactory(build)) < 0.4
    assert score(checkpoints.restoring(checkpoint, Episodic, "copy")) > 0.8
