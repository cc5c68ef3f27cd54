from collections import deque

from tolman.core.cell import Outcome
from tolman.execution.on_ray.trials import Trials
from tolman.execution.shipping import Shipment
from tolman.planning.request import make_plan


def test_on_many_cpus_cells_share_trials_once_they_are_known_to_be_quick(home):
    plan = make_plan(["experiment=c1_habit", "agents=[q_learning]", "audited=false"])
    pairing = plan.pairings[0]
    tested = plan.test_jobs(pairing, "random", 0, {})

    def sizes(jobs, seconds):
        trials = Trials(deque(jobs), 100, Shipment())
        if seconds:
            trials.time(jobs[0], Outcome(seconds=seconds))
        while trials.suggest(str(len(trials.waiting))):
            pass
        assert [job for own in trials.waiting.values() for job in own.values()] == jobs
        return {len(own) for own in trials.waiting.values()}

    assert sizes(tested, None) == sizes(tested, 60) == {1}
    assert sizes(tested, 0.9) == {5}
    candidates = [plan.search_jobs(pairing, "q_learning", n, {"epsilon": n / 4}) for n in (0, 1)]
    assert sizes(candidates[0] + candidates[1], 0.001) == {3}
