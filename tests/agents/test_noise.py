"""Comparators notice misreadings and slips from their recordings, and withstand them."""

from functools import cache, partial

import pytest

from cells import arms, configured, episodes
from tolman_agents.base import Step
from tolman_agents.cml import CognitiveMapLearner
from tolman_agents.cscg import CSCG
from tolman_agents.spiking import Spiking
from tolman_agents.tabular.faults import Slips, misreading
from tolman_agents.tem_t import TEMt
from tolman_agents.vector_hash import VectorHaSH
from tolman_envs.families import Grids
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds

SEEDS = Seeds("dev", 0, 0)


@cache
def recorded(experiment, symbols, **senses):
    test, _ = configured(experiment, "aliased_grid")
    return episodes(test.arms(Grids(symbols=symbols, **senses), SEEDS)["main"])


@pytest.mark.parametrize("symbols", [2, None])
@pytest.mark.parametrize("experiment", ["t2_detour", "t4_transfer"])
def test_perfect_senses_raise_no_suspicion(experiment, symbols):
    assert misreading(recorded(experiment, symbols)) == 0
    assert not Slips(recorded(experiment, symbols)).noticed


def test_nor_do_relations_that_undo_each_other_only_sometimes():
    assert misreading(episodes(arms("t1_latent", "relational", 0, "family")["main"])) == 0


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_the_rate_of_misreading_is_estimated(noise):
    assert misreading(recorded("t2_detour", 2, noise=noise)) == pytest.approx(noise, rel=0.5)


def test_slips_are_noticed_only_where_an_unchanged_symbol_means_one():
    assert Slips(recorded("t2_detour", None, slip=0.02)).noticed
    assert not Slips(recorded("t2_detour", 2, slip=0.1)).noticed


def test_a_move_of_its_own_that_fails_twice_has_met_a_hidden_wall():
    walks = recorded("t4_transfer", None, slip=0.1)
    slips, seen = Slips(walks), next(walks[0].steps()).observation
    stay = Step(seen, 0, 0.0, seen, False, False)
    failed = [slips.failed(stay, chosen=chosen) for chosen in (False, False, True, True)]
    assert failed == [True, True, True, False]


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("agent", "experiment", "senses"),
    [
        (VectorHaSH, "t2_detour", {"symbols": None, "slip": 0.1}),
        (partial(VectorHaSH, doubt=0.002), "t2_detour", {"noise": 0.1}),
        (Spiking, "t2_detour", {"symbols": None, "noise": 0.02}),
        (CognitiveMapLearner, "t1_latent", {"symbols": None, "slip": 0.1}),
        (partial(TEMt, updates_per_step=0), "t4_transfer", {"symbols": None, "slip": 0.1}),
        slow(TEMt, "t4_transfer", {"symbols": None, "noise": 0.1}),
        slow(CSCG, "t2_detour", {"symbols": None, "noise": 0.1, "slip": 0.1}),
        slow(CSCG, "t4_transfer", {"symbols": None, "slip": 0.1}),
    ],
)
def test_a_model_solves_a_development_cell_despite_them(agent, experiment, senses):
    test, _ = configured(experiment, "aliased_grid")
    record = run_cell(test, Grids(**senses), AgentFactory(agent), SEEDS, curves=False)
    assert record.scores[0].measures["score"] > 0.8
