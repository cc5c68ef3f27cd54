"""The impostors that pass a version of T2 or T3 fail the next."""

from functools import partial
from statistics import fmean

import pytest

from cells import configured
from tolman_envs.mazes import crossroads
from tolman_experiments import t2_detour
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.dead_ends import MissingEnd
from tolman_experiments.validation.headings import TwoHeadings
from tolman_experiments.validation.side_routes import Bypass, LongBranch, OddBranch, RunLengths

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
    cells = 40 if attack[0] is TwoHeadings else 12  # Its mean is the nearest to the bound.
    assert max(scores(*attack, cells, "v2")) < 0.45


@pytest.mark.slow
def test_counting_directions_finds_the_junction_of_the_crossroads_maze_but_not_of_a_ladder():
    attack = MissingEnd, "t2_detour", "landmark_grid", 30
    assert min(scores(*attack, "v2")) > 0.5
    assert max(scores(*attack, "v3")) < 0.45


@pytest.mark.slow
@pytest.mark.parametrize(("shown", "least", "most"), [(True, 1, 1), (False, 0, 0.45)])
def test_elimination_works_only_if_one_recording_shows_a_whole_dead_end(
    shown, least, most, monkeypatch
):
    def with_whole_branches(series, rng):
        return [first + second[2:] for first, second in series[:5]] + interleaved(series[5:], rng)

    interleaved = crossroads._interleaved
    if shown:
        monkeypatch.setattr(crossroads, "_interleaved", with_whole_branches)
        monkeypatch.setattr(t2_detour, "_kept_world", t2_detour._world)
    for score in scores(OddBranch, "t2_detour", "landmark_grid", 12, "v2"):
        assert least <= score <= most
