"""The two stages of a study: tune hyperparameters on development worlds, then test the best."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tolman.core.cell import Finished, Job
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman.search.candidates import candidates
from tolman.search.selection import winner
from tolman.study.scheduler import Progress, Scheduler


def run_stages(plan: Plan, progress: Progress, scheduler: Scheduler) -> Finished:
    """Return every job of the study, with its outcome."""
    with scheduler:
        progress.stage("Tuning")
        finished = scheduler.run(tuning_and_home_jobs(plan))
        progress.stage("Testing")
        finished += scheduler.run(jobs_of_winners(plan, finished))
    reused = sum(job.cell.key in scheduler.reused for job, _ in finished)
    progress.note(f"Reused {reused:,} stored cells of {len(finished):,}.")
    return finished


def tuning_and_home_jobs(plan: Plan) -> list[Job]:
    tuning = [job for entry in agent_candidates(plan) for job in plan.search_jobs(*entry)]
    return tuning + plan.home_jobs()


def jobs_of_winners(plan: Plan, finished: Finished) -> list[Job]:
    """The test jobs of each agent's best candidate, given the tuning results so far."""
    searched = defaultdict(list)
    for job, outcome in finished:
        if job.stage == "search":
            searched[job.experiment, job.env, job.agent].append((job, outcome))
    jobs = []
    for pairing, name, tried in agent_candidates(plan):
        own = searched[pairing.experiment, pairing.env, name]
        best = winner(own, plan.config.search.rule, pairing.mastery)
        jobs += plan.test_jobs(pairing, name, best, tried[best] if tried else {})
    return jobs


def agent_candidates(plan: Plan) -> Iterator[tuple[Pairing, str, list[dict[str, Any]]]]:
    """Each pairing with each agent, and that agent's candidates."""
    for pairing in plan.pairings:
        for name, spec in plan.entered(pairing).items():
            yield pairing, name, candidates(spec, plan.config.search.candidates)
