"""One agent's search in one test and family: its jobs, round by round, and those of its winner."""

from collections import defaultdict

from tolman.core.cell import Finished, Job, Outcome
from tolman.core.garbage import seldom_collected
from tolman.planning.pairings import Pairing
from tolman.planning.plan import Plan
from tolman.search.candidates import Search
from tolman.search.selection import merit, winner
from tolman.storage.cells import Store
from tolman.study.published import Published


class Tuning:
    """A round starts only when the last is complete, so the order of outcomes changes nothing.

    `jobs` holds the search's jobs so far, at first those of its first round.
    """

    def __init__(self, plan: Plan, pairing: Pairing, agent: str) -> None:
        self.plan, self.pairing, self.agent = plan, pairing, agent
        spec, how = plan.spec(pairing.experiment, agent), plan.config.search
        tunable = spec.config.search
        self.search = Search(spec, how.candidates, how.algorithm, how.seed) if tunable else None
        self.jobs: list[Job] = []
        self.outcomes: dict[str, Outcome] = {}
        self._next_round()

    @property
    def finished(self) -> Finished:
        return [(job, self.outcomes[job.id]) for job in self.jobs]

    @property
    def is_complete(self) -> bool:
        return len(self.outcomes) == len(self.jobs)

    def after(self, job: Job, outcome: Outcome) -> list[Job]:
        """Take a job's outcome. If that completes a round, return the jobs of the next."""
        self.outcomes[job.id] = outcome
        if not self.search or not self.is_complete:
            return []
        by_candidate = defaultdict(list)
        for done, result in self.finished:
            by_candidate[done.candidate].append(result)
        rule, mastery = self.plan.config.search.rule, self.pairing.mastery
        self.search.tell([merit(outcomes, rule, mastery) for outcomes in by_candidate.values()])
        return self._next_round()

    def test_jobs(self, number: int | None = None) -> list[Job]:
        """Those of one candidate: by default the winner, once the search is complete."""
        if number is None:
            number = winner(self.finished, self.plan.config.search.rule, self.pairing.mastery)
        candidate = self.search.candidates[number] if self.search else {}
        return self.plan.test_jobs(self.pairing, self.agent, number, candidate)

    def _next_round(self) -> list[Job]:
        if not self.search:
            return []
        jobs = []
        for number in self.search.ask():
            candidate = self.search.candidates[number]
            jobs += self.plan.search_jobs(self.pairing, self.agent, number, candidate)
        self.jobs += jobs
        return jobs


@seldom_collected()  # The first search loads Ray and SciPy.
def tunings(plan: Plan) -> list[Tuning]:
    """One for each agent in each pairing, whether or not it has anything to tune."""
    return [Tuning(plan, p, agent) for p in plan.pairings for agent in plan.entered(p)]


def replayed(plan: Plan, published: Published | None = None) -> list[Tuning]:
    """Each search, completed without running a cell. One neither published nor stored failed."""
    published, store, found = published or Published(plan), Store(plan.output_dir), tunings(plan)
    for tuning in found:
        for job in tuning.jobs:  # The list grows as rounds are completed.
            tuning.after(job, published.get(job) or store.get(job.cell) or Outcome())
    return found
