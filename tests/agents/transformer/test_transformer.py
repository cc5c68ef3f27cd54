"""The transformer: its attention, its targets, and what it learns."""

import copy
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import torch
from gymnasium import spaces

from places import place, practise
from tolman_agents.base import Context, Episode, Step
from tolman_agents.neural.returns import lambda_returns
from tolman_agents.transformer import Transformer
from tolman_agents.transformer.trainer import prediction_loss

PLACES = spaces.Dict(symbol=spaces.Discrete(4), exits=spaces.MultiBinary(2))


def build(seed=0, space=PLACES, **settings):
    small = {
        "updates_per_step": 0.12,
        "learning_rate": 0.01,
        "discount": 0.5,
        "hidden_size": 16,
        "batch_size": 8,
    }
    return Transformer(space, spaces.Discrete(2), seed, **small | settings)


def episode(symbols, actions, reward, *, terminated=True, exits=(1, 1)):
    """A recording whose last step brings `reward`."""
    seen = {"symbol": symbols, "exits": np.array([exits] * len(symbols), dtype=np.int8)}
    rewards = [0.0] * (len(actions) - 1) + [reward]
    return Episode(seen, actions, rewards, np.ones(len(actions)), terminated, new_world=False)


def values_after(agent, symbols, exits=(1, 1)):
    """The values at the end of a lead-in along these symbols."""
    clone, places = agent.fork(1), [place(symbol, exits) for symbol in symbols]
    clone.begin(places[0], Context("probe", False, 1))
    for here, there in pairwise(places):
        clone.observe(Step(here, 0, 0.0, there, False, False))
    return clone.values(places[-1])


def weights(agent):
    return torch.nn.utils.parameters_to_vector(agent.trainer.network.parameters()).tolist()


def cued_trials():
    """The first symbol says which action pays three steps later."""
    return [
        episode([cue, 2, 2, 3, 3], [0, 0, 0, action], float(action == cue))
        for cue in (0, 1)
        for action in (0, 1)
    ]


@pytest.fixture(scope="module")
def cued():
    agent = build(
        updates_per_step=0.25, prediction_weight=0.1, self_imitation_coef=0, rewarded_share=0
    )
    agent.learn(cued_trials())
    return agent


def test_importing_it_does_not_load_torch():
    code = "import sys, tolman_agents.transformer; print(*sys.modules)"
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_a_state_depends_on_every_earlier_token_and_on_no_later_one():
    agent = build()
    tokens = torch.zeros(2, 6, agent.inputs.width)
    tokens[1, 3, 0] = 1
    plain, marked = agent.trainer.network(tokens)
    assert (plain != marked).any(dim=-1).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize(
    ("terminated", "td_lambda", "expected"),
    [(False, 0, [5, 5]), (False, 1, [3.5, 5]), (False, 0.5, [4.25, 5]), (True, 1, [2, 2])],
)
def test_returns_blend_by_lambda_and_bootstrap_only_after_truncation(
    terminated, td_lambda, expected
):
    fields = [("reward", np.float32), ("acted", bool), ("terminated", bool)]
    padding = [(0, False, False)] * 2
    rows = np.array([[(1, True, False), (2, True, terminated), *padding]], dtype=fields)
    returns = lambda_returns(rows, np.array([[0.0, 8, 6, 99]]), 0.5, td_lambda)
    assert returns[0, :2].tolist() == expected


def test_the_prediction_loss_is_cross_entropy_for_symbols_and_squared_error_for_numbers():
    predicted, actual = torch.tensor([0.0, 0, 0, 0, 0, 3]), torch.tensor([0.0, 1, 0, 0, 1, 1])
    assert prediction_loss(predicted, actual, [2, 3]).item() == pytest.approx(np.log(6) + 4)


def test_it_values_a_choice_by_a_cue(cued):
    assert values_after(cued, [0, 2, 2, 3]) == pytest.approx([1, 0], abs=0.1)
    assert values_after(cued, [1, 2, 2, 3]) == pytest.approx([0, 1], abs=0.1)


def test_it_predicts_symbols_and_rewards(cued):
    packed = np.stack([cued.encoding.pack(place(symbol)) for symbol in (1, 2, 2, 3)])
    tokens = torch.tensor(cued.inputs.expand(packed, [-1, 0, 0, 0], [0] * 4))
    network = cued.trainer.network
    outcomes = network.outcomes(network(tokens[None])[0], torch.tensor([0, 0, 0, 1]))
    assert outcomes[:, :4].argmax(dim=-1).tolist() == [2, 2, 3, 3]
    assert outcomes[:, -1].tolist() == pytest.approx([0, 0, 0, 1], abs=0.2)


def test_it_sees_exactly_its_context():
    agent = build(context_length=3, updates_per_step=0.01)
    agent.learn(cued_trials())
    assert (values_after(agent, [0, 2, 3]) != values_after(agent, [1, 2, 3])).all()
    assert (values_after(agent, [0, 2, 2, 3]) == values_after(agent, [1, 2, 2, 3])).all()


def test_a_context_that_recurs_is_valued_anew_after_an_update():
    agent = build(update_every=100)
    agent.begin(place(0), Context("practice", False, 1))
    agent.observe(Step(place(0), 1, 1.0, place(3), True, False))
    agent.begin(place(0), Context("practice", False, 1))
    assert agent.values(place(0))[1] == 0
    agent.update(0.01)
    assert agent.values(place(0))[1] > 0


def test_a_target_counts_only_the_exits_shown():
    agent = build(td_lambda=0, context_length=1)
    runs = [([0, 1, 3], [0, 0], 0.4), ([1, 3], [1], 1.0)]
    agent.learn([episode(*run, exits=(1, 0)) for run in runs])
    assert values_after(agent, [0], (1, 0))[0] == pytest.approx(0.5 * 0.4, abs=0.03)


def test_untrained_it_picks_among_the_exits_shown():
    agent = build()
    assert {agent.act(place(0, (0, 1))) for _ in range(20)} == {1}
    assert {agent.act(place(0)) for _ in range(20)} == {0, 1}


def test_it_learns_from_practice_alone():
    agent = build(update_every=2, live_share=1, epsilon=0.5)
    practise(agent, 80)
    assert agent.updates == 40
    assert [values_after(agent, [symbol]).argmax() for symbol in (0, 1)] == [0, 1]


def test_a_copy_trains_on_as_the_original_and_leaves_it_untouched():
    agent = build(update_every=1)
    practise(agent, 5)
    before, clone = weights(agent), copy.deepcopy(agent)
    actions = practise(clone, 5)
    assert weights(agent) == before != weights(clone)
    assert (practise(agent, 5), weights(agent)) == (actions, weights(clone))


def test_the_seed_alone_decides():
    def run(seed, noise):
        torch.manual_seed(noise)
        agent = build(seed, update_every=2)
        return practise(agent, 6), weights(agent)

    assert run(1, noise=0) == run(1, noise=1) != run(2, noise=0)


def test_divergence_is_raised():
    with pytest.raises(FloatingPointError, match="diverged"):
        build(learning_rate=1e30).learn(cued_trials())
