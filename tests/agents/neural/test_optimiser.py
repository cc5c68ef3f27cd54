import copy
import subprocess
import sys

import pytest
import torch

from tolman_agents.neural.networks import seeded
from tolman_agents.neural.optimiser import AdamW


@pytest.mark.parametrize("max_norm", [None, 0.05])
def test_it_takes_the_steps_of_torchs_own(max_norm):
    with seeded(0):
        ours, inputs = torch.nn.LSTM(3, 4), torch.randn(6, 2, 3)
    theirs = copy.deepcopy(ours)
    optimiser = AdamW(ours.parameters(), weight_decay=0.3, beta2=0.99, max_norm=max_norm)
    reference = torch.optim.AdamW(theirs.parameters(), betas=(0.9, 0.99), weight_decay=0.3)
    for step in range(1, 20):
        # The losses differ in size, or Adam would undo a fault in clipping.
        learning_rate, size = 0.1 / step, step % 3 + 0.01
        optimiser.minimise(size * ours(inputs)[0].square().sum(), learning_rate)
        reference.param_groups[0]["lr"] = learning_rate
        reference.zero_grad()
        (size * theirs(inputs)[0].square().sum()).backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), max_norm or torch.inf)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


def test_a_gradient_in_another_memory_order_moves_the_right_weights():
    weights = torch.zeros(2, 3, requires_grad=True)
    gradient = torch.tensor([[1.0, 0], [0, -1], [0, 0]]).T
    AdamW([weights]).step([gradient], lr=1)
    torch.testing.assert_close(weights, -gradient)


def test_a_step_loads_no_more_of_torch_such_as_its_compiler():
    code = (
        "import sys, torch; before = set(sys.modules)\n"
        "from tolman_agents.neural.optimiser import AdamW\n"
        "w = torch.ones(2, requires_grad=True); AdamW([w]).minimise(w.sum(), 0.1)\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tolman_agents.neural.optimiser" in loaded
    assert not [name for name in loaded if name.startswith("torch")]
