"""The stages of a study: tune on development worlds, then test the best, each once pre-trained."""

from tolman.core.cell import Finished, Job, Outcome
from tolman.planning.plan import Plan
from tolman.study.pretraining import Stretches
from tolman.study.published import Published
from tolman.study.scheduler import Progress, Scheduler
from tolman.study.tuning import replayed, tunings


def run_stages(plan: Plan, progress: Progress, scheduler: Scheduler) -> Finished:
    """Return every job of the study with its outcome, in an order that the plan alone decides."""
    searches = {(t.pairing.experiment, t.pairing.env, t.agent): t for t in tunings(plan)}
    stretches = Stretches()

    def next_round(job: Job, outcome: Outcome) -> list[Job]:
        if job.stage != "search":
            return []
        further = searches[job.experiment, job.env, job.agent].after(job, outcome)
        return stretches.add(further) + further

    with scheduler:
        progress.stage("Tuning")
        homes, first_rounds = plan.home_jobs(), [j for t in searches.values() for j in t.jobs]
        scheduler.run(stretches.add(first_rounds + homes) + first_rounds + homes, next_round)
        tests = [job for tuning in searches.values() for job in tuning.test_jobs()]
        if pretraining := stretches.add(tests):
            progress.stage("Pre-training")
            scheduler.run(pretraining)
        progress.stage("Testing")
        scheduler.run(tests)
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
