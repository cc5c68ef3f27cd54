"""What spares a study its waits: one round of the workers, and a head start for the exports."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from tolman.execution.inline import Inline
from tolman.planning.request import make_plan
from tolman.storage.films import FILMS
from tolman.study.export_process import exporting_alongside
from tolman.study.exports import EXPLORATION, export
from tolman.study.scheduler import Scheduler
from tolman.study.stages import run_stages

STUDY = ["experiment=t2_detour", "profile=smoke", "envs=[landmark_grid]", "agents=[q_learning]"]


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    """A study's jobs with their outcomes, and the number of times that the workers were started."""
    folder, starts, run = tmp_path_factory.mktemp("runs"), [], Inline.run
    plan = make_plan([*STUDY, "seeds=1", "cluster=inline", f"output_dir={folder}"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Inline, "run", lambda *given: starts.append(run(*given)))
        return run_stages(plan, Mock(), Scheduler(plan, Mock())), len(starts)


def test_tuning_and_testing_share_one_start_of_the_workers(ran):
    finished, starts = ran
    assert [job.stage for job, outcome in finished if outcome.record] == ["search"] * 2 + [
        "test"
    ] * 3
    assert starts == 1


def test_the_process_writes_the_exports_that_the_driver_would(ran, tmp_path):
    with exporting_alongside(ran[0], tmp_path / "process"):
        export(ran[0], tmp_path / "driver")
    for name in (FILMS, EXPLORATION):
        assert (tmp_path / "process" / name).read_bytes() == (
            tmp_path / "driver" / name
        ).read_bytes()


def test_it_writes_nothing_from_a_test_that_has_been_edited_since(ran, tmp_path):
    job, outcome = ran[0][-1]
    earlier = replace(job.cell, test=replace(job.cell.test, source="before the edit"))
    with exporting_alongside([(replace(job, cell=earlier), outcome)], tmp_path):
        pass
    assert not list(tmp_path.iterdir())
