"""What an off-policy network takes from its pre-training into a new maze."""

import pytest

from cells import configured
from tolman_agents.dqn import DQN
from tolman_agents.recurrent import Recurrent
from tolman_agents.transformer import Transformer
from tolman_experiments.runner import checkpoints
from tolman_experiments.runner.pretraining import run_stretch


@pytest.mark.parametrize("cls", [DQN, Recurrent, Transformer])
def test_it_keeps_its_training_and_replays_no_step_of_another_maze(cls):
    test, family = configured("t1_latent", "landmark_grid", None, "profile=short")

    def brief(*handed):
        return cls(*handed, min_steps=1, updates_per_step=0.01)

    _, first = run_stretch(test, family, brief, 0, 0, 400)
    _, second = run_stretch(test, family, (first, cls), 0, 1, 400)
    before, after = (checkpoints.loads(checkpoint, cls) for checkpoint in (first, second))
    assert 0 < before.updates < after.updates
    assert before.buffer.size == after.buffer.size == 0
    assert not getattr(after, "start_states", None)
