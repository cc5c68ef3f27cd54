"""The stages of a study: tune on development worlds, then test the best, each once pre-trained."""

from operator import attrgetter

from tolman.core.cell import Finished, Job, Outcome
from tolman.planning.plan import Plan
from tolman.study.pretraining import Stretches
from tolman.study.published import Published
from tolman.study.scheduler import Progress, Scheduler
from tolman.study.tuning import Tuning, replayed, tunings


def run_stages(plan: Plan, progress: Progress, scheduler: Scheduler) -> Finished:
    """Return every job of the study with its outcome, in an order that the plan alone decides.

    An agent is tested as soon as its own search ends, so that workers neither wait nor start again.
    Only a pre-trained agent waits for all tuning, as do all in a registered study.
    """
    searches = {(t.pairing.experiment, t.pairing.env, t.agent): t for t in tunings(plan)}
    stretches, postponed = Stretches(), []

    def tests_of(tuning: Tuning) -> list[Job]:
        jobs = tuning.test_jobs()
        if plan.registration or any(job.previous for job in jobs):
            postponed.extend(jobs)
            return []
        if all(search.is_complete for search in searches.values()):
            progress.stage("Testing")
        return jobs

    def next_round(job: Job, outcome: Outcome) -> list[Job]:
        if job.stage != "search":
            return []
        further = (tuning := searches[job.experiment, job.env, job.agent]).after(job, outcome)
        return tests_of(tuning) if tuning.is_complete else stretches.add(further) + further

    with scheduler:
        progress.stage("Tuning")
        first = [job for tuning in searches.values() for job in tuning.jobs or tests_of(tuning)]
        first.sort(key=attrgetter("candidate"))  # The cost of every agent is soon known.
        first += (homes := plan.home_jobs())
        scheduler.run(stretches.add(first) + first, next_round)
        if pretraining := stretches.add(postponed):
            progress.stage("Pre-training")
            scheduler.run(pretraining)
        progress.stage("Testing")
        scheduler.run(postponed)
    tests = [job for tuning in searches.values() for job in tuning.test_jobs()]
    jobs = [*(job for tuning in searches.values() for job in tuning.jobs), *homes, *tests]
    jobs = Stretches().add(jobs) + jobs
    reused = sum(job.cell.key in scheduler.reused for job in jobs)
    progress.note(f"Reused {reused:,} stored cells of {len(jobs):,}.")
    if plan.takes_published:
        progress.note(scheduler.published.summary(jobs))
    return [(job, scheduler.outcomes[job.cell.key]) for job in jobs]


def planned_jobs(plan: Plan, published: Published | None = None) -> list[Job]:
    """The same jobs, as far as the stored cells tell which candidates are tried and which win."""
    searches = replayed(plan, published)
    tests = [job for tuning in searches for job in tuning.test_jobs()]
    jobs = [*(job for tuning in searches for job in tuning.jobs), *plan.home_jobs(), *tests]
    return Stretches().add(jobs) + jobs
