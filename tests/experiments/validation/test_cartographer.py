"""The solver under senses, and the front end through which impostors take a view."""

from dataclasses import replace

import numpy as np
import pytest

from cells import configured, episodes, phases
from tolman.planning.validation import FRONT_END
from tolman_experiments.phases import Probe
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.rollout import as_bytes
from tolman_experiments.seeds import Seeds
from tolman_experiments.validation.cartographer import Cartographer

SEEDS = Seeds("dev", 2, 0)


def main_arm(**senses):
    test, family = configured("t1_latent", "aliased_grid")
    return test.arms(replace(family, **senses), SEEDS)["main"]


@pytest.mark.parametrize("experiment", ["t1_latent", "t2_detour", "t3_shortcut", "t4_transfer"])
@pytest.mark.parametrize(
    "senses", [{"noise": 0.1, "view": "pixels"}, {"slip": 0.1}, {"view": "egocentric"}], ids=str
)
def test_it_solves_an_aliased_cell(experiment, senses):
    test, family = configured(experiment, "aliased_grid")
    record = run_cell(
        test, replace(family, **senses), AgentFactory(Cartographer), SEEDS, curves=False
    )
    assert record.scores[0].measures["score"] >= 0.9


@pytest.mark.parametrize(("noise", "slip"), [(0.2, 0), (0, 0.25), (0.05, 0.05)])
def test_it_estimates_the_rates(noise, slip):
    arm = main_arm(noise=noise, slip=slip)
    task = phases(arm, Probe)[0].task
    solver = Cartographer(task.observation_space, task.action_space, 0)
    solver.learn(episodes(arm))
    errors = solver.errors
    found = errors.misreads / errors.steps, errors.slips / errors.steps
    assert found == pytest.approx((noise, slip), abs=0.03)


def test_the_front_end_gives_back_exactly_what_the_pictures_show():
    plain, decoded = main_arm(), main_arm(view="pixels", wrapper=FRONT_END)
    assert [as_bytes(vars(e)) for e in episodes(decoded)] == [
        as_bytes(vars(e)) for e in episodes(plain)
    ]
    for ours, theirs in zip(phases(decoded, Probe), phases(plain, Probe), strict=True):
        assert (ours.lead_in, ours.limit) == (theirs.lead_in, theirs.limit)


def test_the_front_end_turns_each_egocentric_episode_as_a_whole_but_finds_no_north():
    plain, decoded = main_arm(slip=0.1), main_arm(slip=0.1, view="egocentric", wrapper=FRONT_END)
    turns = set()
    for ours, theirs in zip(episodes(decoded), episodes(plain), strict=True):
        (turn,) = set((ours.actions - theirs.actions) % 4)
        exits = np.roll(theirs.observations["exits"], turn, axis=1)
        assert (ours.observations["exits"] == exits).all()
        turns.add(turn)
    assert len(turns) > 1
