"""The impostors that pass the first versions of T2 and T3 fail the present ones."""

from functools import partial
from statistics import fmean

import pytest

from cells import configured
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.headings import TwoHeadings
from tolman_experiments.validation.side_routes import Bypass, LongBranch, RunLengths

ATTACKS = [
    (RunLengths, "t2_detour", "aliased_grid"),
    (LongBranch, "t2_detour", "landmark_grid"),
    (Bypass, "t2_detour", "landmark_grid"),
    (TwoHeadings, "t3_shortcut", "aliased_grid"),
]


def scores(agent, experiment, env, cells, version):
    """The mean score in each condition that has a verdict."""
    test, family = configured(experiment, env, None, f"protocol={experiment}-{version}")
    run = partial(run_cell, test, family, AgentFactory(agent), curves=False)
    rows = [run(Seeds("dev", seed, 0), ["main", "repeated"]).scores for seed in range(cells)]
    return [fmean(score.measures["score"] for score in own) for own in zip(*rows, strict=True)]


@pytest.mark.parametrize("attack", ATTACKS)
def test_it_passes_the_first_version(attack):
    assert min(scores(*attack, 8, "v1")) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("attack", ATTACKS)
def test_it_fails_the_second_even_if_the_block_is_repeated(attack):
    assert max(scores(*attack, 12, "v2")) < 0.45
