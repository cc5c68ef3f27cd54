"""The spiking agent: its kernels against clock-driven NumPy, its map, and its behaviour."""

import numpy as np
import pytest

from cells import arms, phases
from tolman_agents.spiking import Spiking, kernels
from tolman_agents.spiking.places import FAMILIAR, PlaceCells
from tolman_agents.spiking.synapses import Rule, Synapses
from tolman_agents.spiking.wave import spread
from tolman_agents.tabular.states import TRUSTED_AFTER
from tolman_envs.families import Grids
from tolman_experiments.phases import Probe, Replay
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.seeds import Seeds
from tolman_experiments.t2_detour import Detour


def test_first_spikes_match_a_clock_driven_simulation():
    rng, cells, tick = np.random.default_rng(0), 12, 0.002
    weights = rng.uniform(0.1, 0.6, (cells, cells)) * (rng.random((cells, cells)) < 0.25)
    weights[:, -1] = 0
    drive = np.array([1.0, 0.5, 0.2, *[0] * (cells - 3)])
    expected, voltage = np.full(cells, np.inf), np.zeros(cells)
    for now in np.arange(tick, 20, tick):
        voltage += tick * (drive + np.isfinite(expected) @ weights - voltage) / 2
        expected[np.isinf(expected) & (voltage >= 0.3)] = now

    sources, targets = weights.nonzero()
    span = np.searchsorted(sources, np.arange(cells + 1))
    spikes = kernels.first_spikes(span, targets, weights[sources, targets], drive, 0.3, 2.0)
    assert 6 < np.isfinite(spikes).sum() < cells
    assert spikes == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("weight", "teaching"), [(1.5, 0.0), (0.0, 0.5)])
def test_evoked_spikes_match_the_integral_of_their_rate(weight, teaching):
    rule, rng, inputs = Rule(), np.random.default_rng(0), np.array([5.0, 40.0, 41.0, 79.0])
    times, tick = np.linspace(0, 150, 30_000, retstep=True)
    lags = np.where(times[:, None] > inputs, times[:, None] - inputs, np.inf)
    rate = weight * np.exp(-lags / rule.epsp).sum(axis=1)
    rate += teaching * ((rule.burst < times) & (times < rule.dwell))
    traces = np.array([np.exp(-lags / rule.window).sum(axis=1), np.exp(-times / rule.window)])
    drawn = [kernels.evoke(inputs, weight, teaching, rule, rng) for _ in range(3000)]
    assert np.mean(drawn, axis=0) == pytest.approx(traces @ rate * tick, rel=0.02)


@pytest.mark.parametrize("dwell", [100.0, 250.0])
def test_weights_approach_the_successor_representation(dwell):
    rule, rng, rows = Rule(dwell=dwell), np.random.default_rng(0), []
    synapses = Synapses(rule, 3)
    for _ in range(4000):
        synapses.visit([(0, 0), (1, 1), (2, 2)], rng)
        synapses.rest()
        rows.append([synapses.row(cell, 3) for cell in range(3)])
    successors = np.linalg.inv(np.eye(3) - rule.discount * np.eye(3, k=1))
    assert np.mean(rows[100:], axis=0) == pytest.approx(successors, abs=0.09)


def test_a_new_synapse_replaces_the_weakest_only_if_it_is_stronger():
    targets, weights = np.array([4, 7]), np.array([0.5, 0.25])
    for target, gain in (4, 0.25), (8, 0.125), (9, 0.5):
        kernels.potentiate(targets, weights, target, gain)
    assert (targets.tolist(), weights.tolist()) == ([4, 9], [0.75, 0.5])


def test_the_wiring_matches_a_dense_matrix():
    rng, places, actions = np.random.default_rng(0), 5, 2
    predicted = rng.random((places * actions, places)).argsort()[:, :3].copy()
    learned = rng.random(predicted.shape)
    learned[::2, 1] = 0
    moves = np.array([0, 1, 3, 6, 9])
    totals = learned[moves].sum(axis=1)
    span, targets, weights = kernels.wire(predicted, learned, moves, totals, places, actions)
    found, expected = np.zeros((2, len(span) - 1, len(span) - 1))
    found[np.arange(len(found)).repeat(np.diff(span)), targets] = weights
    expected[predicted[moves], places + moves[:, None]] = learned[moves] / totals[:, None]
    expected[places + moves, moves // actions] = 1
    np.testing.assert_array_equal(found, expected)


def test_a_wave_goes_backwards_along_a_track_and_stops_at_a_shut_exit():
    synapses, rng = Synapses(Rule(dwell=250.0), 4), np.random.default_rng(0)
    for _ in range(50):
        synapses.visit([(0, 1), (1, 2), (2, 3)], rng)
        synapses.rest()
    exits, drives = np.ones((4, 1), bool), (np.eye(4)[3], np.zeros((4, 1)))
    assert spread(synapses, exits, *drives, 0.3).places.argsort().tolist() == [3, 2, 1, 0]
    exits[1] = False
    assert np.isinf(spread(synapses, exits, *drives, 0.3).places).tolist() == [1, 1, 0, 0]


def test_only_a_landmark_keeps_its_cell_when_its_exits_change():
    def see(symbol, *exits):
        return cells.see({"symbol": symbol, "exits": np.array(exits)})

    cells = PlaceCells()
    for _ in range(FAMILIAR):
        assert [see(0, 1, 1), see(1, 1, 1), see(1, 0, 1)] == [0, 1, 2]
    assert [see(0, 1, 0), see(1, 1, 0)] == [0, 3]


def test_it_takes_the_right_detour_among_landmarks():
    cell = run_cell(
        Detour(60, 30, 2, 0), Grids(symbols=None), AgentFactory(Spiking), Seeds("dev", 0, 0)
    )
    assert set(cell.scores[0].measures.values()) == {1}


def test_without_its_synapses_no_wave_reaches_the_start():
    arm = arms("t2_detour", "landmark_grid", 0)["main"]
    task = phases(arm, Probe)[0].task
    agent = Spiking(task.observation_space, task.action_space, 0)
    agent.learn([recording.episode for recording in phases(arm, Replay)[0].recordings])
    start = agent.cells.see(task.reset()[0])
    assert np.isfinite(agent.plan().places[start])
    agent.synapses.weights[:] = 0
    assert np.isinf(agent.plan().places[start])


def test_one_visit_makes_a_landmark_where_no_symbol_is_shared():
    cells = PlaceCells()
    for symbol in range(TRUSTED_AFTER + 1):
        cells.see({"symbol": symbol, "exits": np.array([1, 1])})
    assert cells.see({"symbol": 7, "exits": np.array([1, 0])}) == 7
