from dataclasses import replace

import pytest

from tolman.core.cell import DiagnosticCell
from tolman.core.constructors import class_of
from tolman.execution.worker import run_here
from tolman.planning.request import make_plan


@pytest.mark.parametrize(
    "experiment",
    ["t2_detour", *(pytest.param(name, marks=pytest.mark.slow) for name in ("halma", "conan"))],
)
def test_a_kept_script_gives_the_scores_of_a_new_one(home, monkeypatch, experiment):
    plan = make_plan([f"experiment={experiment}", "profile=smoke", "split=dev", "agents=[]"])
    jobs = [plan.test_jobs(plan.pairings[0], name, 0, {}) for name in ("oracle", "random")]
    cells = [replace(job.cell, curves=False) for pair in zip(*jobs, strict=True) for job in pair]
    expected = [run_here(cell).scores for cell in cells]

    test, scripted = class_of(cells[0].test), []
    arms = test.arms
    monkeypatch.setattr(test, "arms", lambda *given: scripted.append(given[-1]) or arms(*given))
    assert [run_here(DiagnosticCell(**vars(cell))).scores for cell in cells] == expected
    assert scripted == [job.cell.seeds for job in jobs[0]]
