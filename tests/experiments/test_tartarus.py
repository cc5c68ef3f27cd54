"""The authors' files are read the right way round, or refused; and agents learn across trials."""

import numpy as np
import pytest
from scipy.io import savemat

import tartarus_files
from tolman import Agent, InputError
from tolman.planning.request import make_plan
from tolman_envs.tartarus.family import Tartarus
from tolman_experiments.phases import Trial
from tolman_experiments.runner.cell import run_cell
from tolman_experiments.runner.handle import AgentFactory
from tolman_experiments.runner.retraining import retrain
from tolman_experiments.seeds import Seeds
from tolman_experiments.tartarus import OTHER_FILES, ChangingGaps

TEST = ChangingGaps(training=200, moves=45)
WORDS = ["experiment=tartarus", "profile=smoke", "agents=[]"]


@pytest.fixture
def folder(home):
    return tartarus_files.write(home / "tartarus_data")


def trials(folder, split="test", seed=0):
    phases = TEST.arms(Tartarus(str(folder)), Seeds(split, seed, 0))["main"].phases
    return [phase for phase in phases if isinstance(phase, Trial)]


def test_layouts_starts_and_order_are_the_files(folder):
    found = trials(folder)
    order = [(layout, trial) for layout in range(1, 5) for trial in range(1, 5)]
    assert [(each.labels["layout"], each.labels["trial"]) for each in found] == order
    for each, (layout, trial) in zip(found, order, strict=True):
        task, positions = each.task, each.task.world.layout.positions
        assert positions[[task.start, task.goal]].tolist() == [[trial - 1, 9], [3, 3]]
        assert positions[~task.world.in_use].tolist() == [[row, 5] for row in range(layout + 3)]
        assert task.distances[task.start] == (layout + 4 - trial) + 6 + layout


def test_development_has_other_layouts_and_goals_with_a_way_from_every_start(folder):
    tested = {each.task.fingerprint for each in trials(folder)}
    for seed in range(5):
        found = [each.task for each in trials(folder, "dev", seed)]
        assert len(found) == 16
        assert not tested & {task.fingerprint for task in found}
        assert all(task.goal != 33 and task.distances[task.start] > 2 for task in found)


def test_an_agent_keeps_what_each_trial_shows_and_is_not_told_of_a_new_layout(folder):
    begun = []

    class Counter(Agent):
        steps = 0

        def begin(self, observation, context):
            begun.append((context, self.steps))

        def observe(self, step):
            self.steps += 1

        def act(self, observation):
            return 1

    family, seeds = Tartarus(str(folder)), Seeds("test", 0, 1)
    arm = run_cell(TEST, family, AgentFactory(Counter), seeds).arms
    told = [(c.new_world, c.practice_left, steps) for c, steps in begun if c.mode == "practice"]
    assert told == [(False, 45 * (16 - n), 200 + 45 * n) for n in range(16)]
    assert arm["main"].steps == 200 + 16 * 45

    trained, _ = retrain(TEST.arms(family, seeds)["main"], AgentFactory(Counter), seeds, ["main"])
    assert trained.steps == 200, "study.agent gives it as it was before its first probe"


def test_other_files_are_not_credited_to_the_authors(folder):
    assert {each.source for each in TEST.animals(Tartarus(str(folder)))} == {OTHER_FILES}


def _walled_in():
    grids = tartarus_files.mazes()
    grids[2, :, 5] = -1
    return grids


def _flags(folder, tracks, flags):
    empty = tartarus_files.cells([np.zeros(0)] * int(np.prod(tracks)), tracks)
    savemat(folder / "rat.mat", {"rat": empty, "rat_succ": flags})


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda f: f.rename("elsewhere"), "there is no file .*tartarus_data/mazes.mat"),
        (lambda f: (f / "rat.mat").unlink(), "there is no file .*rat.mat"),
        (lambda f: (f / "rat.mat").write_text("<html>"), "rat.mat .* no MATLAB file.* raw file"),
        (lambda f: savemat(f / "humans.mat", {"humans": 1}), "no variable 'human_succ'"),
        (lambda f: savemat(f / "mazes.mat", {"mazes": np.eye(10)}), "a cell array of 10 × 10"),
        (lambda f: tartarus_files.write(f, tartarus_files.mazes().mT), "tracks are no walks"),
        (lambda f: tartarus_files.write(f, tartarus_files.mazes()[:3]), "subjects × 3 layouts"),
        (lambda f: tartarus_files.write(f, tartarus_files.mazes() * 2), "mark each start"),
        (lambda f: tartarus_files.write(f, _walled_in()), "in maze 3, state 34 must be free"),
        (lambda f: _flags(f, (1, 4, 4), np.full((1, 4, 4), 2)), "flags must be 0, 1 or NaN"),
    ],
)
def test_a_missing_or_wrong_file_is_refused_with_where_the_data_are(folder, spoil, reason):
    spoil(folder)
    with pytest.raises(InputError, match=rf"{reason}.*github.com/willdecothi.*settings\.path"):
        make_plan(WORDS)


def test_the_files_content_is_in_the_key_of_a_cell(folder):
    def key():
        plan = make_plan(WORDS)
        return plan.test_jobs(plan.pairings[0], "oracle", 0, {})[0].cell.key

    before, grids = key(), tartarus_files.mazes()
    assert key() == before
    grids[0, 0, 0] = -1
    tartarus_files.write(folder, grids)
    assert key() != before
